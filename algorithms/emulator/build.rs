//! Compiles the stand-in driver and every `.cu` file into one shared library, and into a second
//! one that also holds the tests' kernels.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;

// These are links into topk-lab. `cargo package` copies the files behind them, since a published
// crate cannot read another's sources.
const PRODUCT: &str = "kernels";
const TESTS: &str = "test-kernels";

/// The files that are also built for 64-bit values.
const LONG_KEYED: [&str; 5] =
    ["auto/sample.cu", "auto/filter.cu", "auto/pick.cu", "auto/radix.cu", "finish.cu"];

const FLAGS: &str = "-std=c++17 -g1 -fPIC -fvisibility=hidden -fno-strict-aliasing -Wall";
const HOST_FLAGS: &str = "-O2 -Wextra -ftls-model=initial-exec";
/// The sanitizers only insert calls, which machine/ answers. A loop must not become a `memset`,
/// which they would not see, and a frame must fit a fiber's stack with room to spare.
const KERNEL_FLAGS: &str = "-O1 -fno-exceptions -fno-tree-loop-distribute-patterns \
    -fsanitize=thread,alignment,bounds,shift-exponent,integer-divide-by-zero \
    --param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0 \
    -Werror=stack-usage=16384 -Werror=return-type -Wno-unknown-pragmas -Wno-unused-function \
    -Wno-maybe-uninitialized";

fn main() {
    let target = env::var("TARGET").expect("cargo sets it");
    assert!(
        target.starts_with("x86_64") && target.contains("linux"),
        "the `emulator` feature needs x86-64 Linux"
    );
    for folder in [PRODUCT, TESTS, "machine", "driver"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    if cfg!(clippy) {
        // Linting runs nothing, so empty libraries serve.
        return ["stand-in", "stand-in-for-tests"]
            .iter()
            .for_each(|name| write(&out.join(name), b""));
    }
    let compiler = cc::Build::new().cpp(true).get_compiler().path().to_owned();
    let build = Build { compiler, out };

    let mut objects = build.objects("[dm]*/*.cpp", HOST_FLAGS, include);
    objects.extend(build.objects(&format!("{PRODUCT}/**/*.cu"), KERNEL_FLAGS, kernel_unit));
    objects.par_extend(LONG_KEYED.par_iter().map(|file| {
        let unit = format!("#define LONG_KEYS\n{}", kernel_unit(&format!("{PRODUCT}/{file}")));
        build.object(&format!("long_{}", file.replace(['/', '.'], "_")), &unit, KERNEL_FLAGS)
    }));
    build.link(&objects, "stand-in");
    objects.extend(build.objects(&format!("{TESTS}/*.cu"), KERNEL_FLAGS, kernel_unit));
    build.link(&objects, "stand-in-for-tests");
}

fn include(file: &str) -> String {
    format!("#include \"{file}\"\n")
}

/// The unnamed namespace keeps each file's helpers its own, as they are under NVRTC.
fn kernel_unit(file: &str) -> String {
    let prelude = ["kernel", "order", "warp", "block", "candidates", "histogram"]
        .map(|name| include(&format!("{PRODUCT}/prelude/{name}.cuh")))
        .concat();
    format!("{}namespace {{\n{prelude}{}}}\n", include("machine/builtins.h"), include(file))
}

struct Build {
    compiler: PathBuf,
    out: PathBuf,
}

impl Build {
    fn objects(&self, pattern: &str, flags: &str, unit: fn(&str) -> String) -> Vec<PathBuf> {
        let files: Vec<_> = glob::glob(pattern).expect("a valid pattern").flatten().collect();
        let object = |file: &PathBuf| {
            let file = file.to_str().expect("a file name in UTF-8");
            self.object(&file.replace(['/', '.'], "_"), &unit(file), flags)
        };
        files.par_iter().map(object).collect()
    }

    /// Compiles a unit, unless its flags and preprocessed text are what they were last time.
    fn object(&self, name: &str, unit: &str, flags: &str) -> PathBuf {
        let [source, seen, object] =
            ["cpp", "seen", "o"].map(|extension| self.out.join(name).with_extension(extension));
        write(&source, unit.as_bytes());
        let command = || {
            let mut command = Command::new(&self.compiler);
            command.args(FLAGS.split_whitespace()).args(flags.split_whitespace());
            command.arg("-I.").arg(&source);
            command
        };
        let text = [FLAGS.as_bytes(), flags.as_bytes(), &run(command().arg("-E"))].concat();
        if !fs::read(&seen).is_ok_and(|last| last == text) {
            write(&seen, b"");
            run(command().arg("-c").arg("-o").arg(&object));
            write(&seen, &text);
        }
        object
    }

    /// The SONAME is what cudarc asks the loader for. No file has that name, since cargo would put
    /// it on the library path, where it would hide a real driver.
    fn link(&self, objects: &[PathBuf], name: &str) {
        let mut command = Command::new(&self.compiler);
        command.args(["-shared", "-Wl,-soname,libcuda.so", "-Wl,-z,defs", "-Wl,-Bsymbolic", "-o"]);
        run(command.arg(self.out.join(name)).args(objects));
    }
}

fn write(path: &Path, bytes: &[u8]) {
    fs::write(path, bytes).expect("OUT_DIR is writable");
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().expect("the `emulator` feature needs g++");
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{messages}");
    for line in messages.lines() {
        println!("cargo::warning={line}");
    }
    output.stdout
}
