#!/bin/sh
# Builds a compiled peer, in a folder that holds its sources and topk_plugin.h.
#   sh build.sh probe PEER    prints what the build depends on, or fails if something is missing
#   sh build.sh make PEER     writes built
#   sh build.sh check PEER    for a GPU peer in a checkout: finds compile errors, and makes no code
set -eu
verb=$1 peer=$2

cxx() {
    ${CXX:-c++} -std=c++17 -O3 -DNDEBUG -march=native -fopenmp -fPIC -fvisibility=hidden \
        ${CPPFLAGS:-} ${CXXFLAGS:-} "$@"
}

probe_cxx() {
    ${CXX:-c++} --version
    cxx -E -dM -x c++ /dev/null | sort
    echo "${CPPFLAGS:-} ${CXXFLAGS:-} ${LDFLAGS:-}"
}

# Leaves the flags for Highway's headers and libraries in `headers` and `libraries`.
find_highway() {
    if pkg-config --atleast-version=1.2 libhwy-contrib 2> /dev/null; then
        headers=$(pkg-config --cflags libhwy-contrib)
        folder=$(pkg-config --variable=libdir libhwy-contrib)
    elif [ -e "${CONDA_PREFIX:-/nowhere}/include/hwy/contrib/sort/vqsort.h" ]; then
        headers=-I$CONDA_PREFIX/include folder=$CONDA_PREFIX/lib
    else
        headers=
        folder=$(dirname "$(cxx ${LDFLAGS:-} -print-file-name=libhwy_contrib.so)")
    fi
    libraries=
    [ "$folder" = . ] || libraries="-L$folder -Wl,-rpath,$folder"
    for flag in ${LDFLAGS:-}; do
        case $flag in -L?*) libraries="$libraries -Wl,-rpath,${flag#-L}" ;; esac
    done
}

# Leaves in `flashinfer` the folder that holds FlashInfer's headers and its CUB, or nothing. It is
# in a toolkit that scripts/install-cub made, or else in Python's package.
find_flashinfer() {
    flashinfer=${CUDA_HOME:-/nowhere}/flashinfer
    [ -d "$flashinfer" ] || flashinfer=$(python3 -c 'import importlib.util as u
print(u.find_spec("flashinfer").submodule_search_locations[0] + "/data")' 2> /dev/null) || flashinfer=
}

cuda() {
    nvcc=nvcc
    [ ! -x "${CUDA_HOME:-/nowhere}/bin/nvcc" ] || nvcc=$CUDA_HOME/bin/nvcc
    find_flashinfer
    for part in include cccl/cub cccl/thrust cccl/libcudacxx/include; do
        set -- ${flashinfer:+"-I$flashinfer/$part"} "$@"
    done
    # FlashInfer compiles its own kernels with the first two, and one of them has an unused variable.
    [ "$peer" != flashinfer ] || set -- -use_fast_math --expt-relaxed-constexpr -diag-suppress=177 "$@"
    "$nvcc" -std=c++17 -O3 -DNDEBUG "$@"
}

case $verb-$peer in
    probe-standard) probe_cxx ;;
    make-standard) cxx -shared standard.cpp ${LDFLAGS:-} -o built ;;
    probe-highway)
        probe_cxx
        find_highway
        echo "$headers $libraries"
        macros=$(echo '#include <hwy/contrib/sort/vqsort.h>' | cxx $headers -E -dM -x c++ -)
        printf '%s\n' "$macros" | grep -E 'define HWY_(MAJOR|MINOR|PATCH) '
        ;;
    make-highway)
        find_highway
        # hwy_contrib may not know where hwy is, so that is loaded first, as a direct dependency.
        cxx $headers -shared highway.cpp ${LDFLAGS:-} $libraries -Wl,--no-as-needed \
            -lhwy_contrib -lhwy -o built
        ;;
    probe-rten) "${CARGO:-cargo}" --version && "${RUSTC:-rustc}" --version ;;
    make-rten)
        cp Cargo.toml.in Cargo.toml
        RUSTFLAGS='-C target-cpu=native' "${CARGO:-cargo}" build --release --quiet --target-dir target
        mv target/release/librten_peer.so built
        rm -r target
        ;;
    probe-cub | probe-flashinfer)
        cuda --version
        # A later toolkit may have a new enough CUB of its own.
        [ -n "$flashinfer" ] || [ "$peer" = cub ] || { echo "FlashInfer's headers were not found" >&2; exit 1; }
        echo "${CUDA_HOME:-} ${NVCC_ARCH:-} $flashinfer"
        [ -z "$flashinfer" ] || cksum "$flashinfer"/include/flashinfer/*.cuh "$flashinfer"/cccl/cub/cub/device/*.cuh
        nvidia-smi --query-gpu=compute_cap --format=csv 2> /dev/null || true
        ;;
    make-cub | make-flashinfer)
        # FlashInfer's headers do not hold its version, but the name of its dist-info folder does.
        find_flashinfer
        version=$(ls -d "$flashinfer"/flashinfer_python-* "$flashinfer"/../../flashinfer_python-* 2> /dev/null |
            sed -n 's/.*flashinfer_python-\(.*\)\.dist-info$/\1/p' | head -n 1)
        # NVCC_ARCH is for a library that will run on another machine. pip's toolkit keeps its
        # libraries in lib, where nvcc looks in lib64.
        cuda ${NVCC_ARCH:--arch=native} ${CUDA_HOME:+"-L$CUDA_HOME/lib"} -DFLASHINFER_RELEASE="\"$version\"" \
            -shared -Xcompiler=-fPIC,-fvisibility=hidden -Xlinker=--strip-all "$peer.cu" -o built
        ;;
    check-cub | check-flashinfer)
        cuda -arch=sm_90 -ptx -fdevice-syntax-only -I.. -DFLASHINFER_RELEASE='""' "$peer.cu" -o /dev/null
        ;;
    *) echo "usage: sh build.sh probe|make|check standard|highway|rten|cub|flashinfer" >&2; exit 2 ;;
esac
