//! The text of a `.cu` file, embedded in the crate.

use super::arguments::{Order, has_long_keys};
use super::edited::Edited;
use crate::{Error, Problem};

/// How the line of a constant that the host reads starts.
pub(super) const MIRRORED: &str = "constexpr Mirrored ";

/// A file's name and text.
pub(super) type File<'a> = (&'a str, &'a str);

/// What every `.cu` file starts with. The emulator's build script has the same list.
const PRELUDE: [File<'static>; 6] = [
    ("prelude/kernel.cuh", include_str!("prelude/kernel.cuh")),
    ("prelude/order.cuh", include_str!("prelude/order.cuh")),
    ("prelude/warp.cuh", include_str!("prelude/warp.cuh")),
    ("prelude/block.cuh", include_str!("prelude/block.cuh")),
    ("prelude/candidates.cuh", include_str!("prelude/candidates.cuh")),
    ("prelude/histogram.cuh", include_str!("prelude/histogram.cuh")),
];

/// A `.cu` file, and the headers beside it that it includes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source<'a> {
    pub file: File<'a>,
    pub headers: &'a [File<'a>],
    /// The Rust module that embeds it, whose folder it shares.
    pub module: &'a str,
    pub variant: Variant,
}

/// What a source is compiled for. The prelude explains each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variant {
    pub long_keys: bool,
    order: Option<Order>,
    size: Option<usize>,
}

impl Variant {
    pub(crate) const PLAIN: Self = Self { long_keys: false, order: None, size: None };

    /// The variant that does the same work with nothing fixed at compile time.
    pub(super) fn unfixed(self) -> Self {
        Self { long_keys: self.long_keys, ..Self::PLAIN }
    }
}

/// All that NVRTC is given.
#[derive(Debug)]
pub(super) struct Unit<'a> {
    pub name: &'a str,
    pub text: String,
    pub headers: Vec<File<'a>>,
}

/// `source!("heap.cu")`, or `source!("heap.cu", "sift.cuh")` if it has `#include "sift.cuh"`.
macro_rules! source {
    ($file:literal $(, $header:literal)*) => {
        $crate::cuda::source::Source {
            file: ($file, include_str!($file)),
            headers: &[$(($header, include_str!($header))),*],
            module: module_path!(),
            variant: $crate::cuda::source::Variant::PLAIN,
        }
    };
}
pub(crate) use source;

impl<'a> Source<'a> {
    /// The variant whose keys are wide enough for the problem's type.
    pub(crate) fn with_keys_of(self, problem: &Problem) -> Self {
        Self { variant: Variant { long_keys: has_long_keys(problem), ..self.variant }, ..self }
    }

    /// The variant for the problem's type and direction alone. Only the kernels that see every value
    /// repay a compilation for each.
    pub(crate) fn fixed_for(self, problem: &Problem) -> Self {
        let variant = Variant { order: Some(Order::of(problem)), ..self.variant };
        Self { variant, ..self }.with_keys_of(problem)
    }

    /// The variant in which `fixed_size` gives this size.
    pub(crate) fn with_size(self, size: usize) -> Self {
        Self { variant: Variant { size: Some(size), ..self.variant }, ..self }
    }

    /// The variant's macros, the prelude and the file, with any edits from `TOPK_KERNELS`.
    pub(super) fn unit(&self) -> Result<Unit<'a>, Error> {
        let (edited, Variant { long_keys, order, size }) = (Edited::get()?, self.variant);
        let folder = ["auto", "decoding", "lab"]
            .into_iter()
            .find(|folder| self.module.contains(&format!("::cuda::{folder}")))
            .map_or(String::new(), |folder| format!("{folder}/"));
        let in_force = |folder: &str, &(name, embedded): &File<'a>| -> Result<File<'a>, Error> {
            Ok((name, edited.text(&format!("{folder}{name}"), embedded)?))
        };
        let macros = [
            long_keys.then(|| "LONG_KEYS".to_owned()),
            order.map(|order| format!("FIXED_ORDER {order}")),
            size.map(|size| format!("FIXED_SIZE {size}")),
        ];
        let mut text: String =
            macros.iter().flatten().map(|line| format!("#define {line}\n")).collect();
        for file in
            PRELUDE.iter().map(|file| in_force("", file)).chain([in_force(&folder, &self.file)])
        {
            let (name, own) = file?;
            text += &format!("#line 1 \"{name}\"\n{own}\n");
        }
        let headers = self.headers.iter().map(|header| in_force(&folder, header));
        Ok(Unit { name: self.file.0, text, headers: headers.collect::<Result<_, _>>()? })
    }

    /// The number in the line `constexpr Mirrored NAME = 123;` of the file or a header, so that the host
    /// and the kernel cannot differ. In a `const`, a missing line is a compile error.
    pub(crate) const fn constant(&self, name: &str) -> usize {
        let (mut text, mut next_header) = (self.file.1, 0);
        loop {
            if let Some(value) = find_constant(text.as_bytes(), name.as_bytes()) {
                return value;
            }
            assert!(
                next_header < self.headers.len(),
                "no line `constexpr Mirrored NAME = DIGITS;`"
            );
            text = self.headers[next_header].1;
            next_header += 1;
        }
    }
}

const fn find_constant(mut text: &[u8], name: &[u8]) -> Option<usize> {
    while let [first, rest @ ..] = text {
        text = rest;
        if *first == b'\n'
            && let Some(rest) = after(rest, MIRRORED.as_bytes())
            && let Some(rest) = after(rest, name)
            && let Some(mut rest) = after(rest, b" = ")
        {
            let mut value = 0;
            while let [digit @ b'0'..=b'9', more @ ..] = rest {
                (value, rest) = (10 * value + (*digit - b'0') as usize, more);
            }
            return if let [b';', ..] = rest { Some(value) } else { None };
        }
    }
    None
}

const fn after<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    match (text, prefix) {
        (_, []) => Some(text),
        ([a, text @ ..], [b, prefix @ ..]) if *a == *b => after(text, prefix),
        _ => None,
    }
}
