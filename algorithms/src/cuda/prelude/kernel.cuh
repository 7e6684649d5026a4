// How kernels and shared memory are declared. Every .cu file starts with the prelude: this file,
// then order.cuh, warp.cuh, block.cuh, candidates.cuh and histogram.cuh.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

// A constant that the host's code was compiled with too, so that TOPK_KERNELS cannot change it.
using Mirrored = u32;

// A kernel that is compiled for 64-bit values has a name of its own.
#ifdef LONG_KEYS
#define KERNEL_NAME(name) name##_long
#else
#define KERNEL_NAME(name) name
#endif

// What the launch wrapper reads back from a module, since the driver's `void**` has no sizes.
struct Signature {
    u32 threads, arguments, sizes[30];
};

template <class Function> struct SignatureOf;
template <class... Arguments> struct SignatureOf<void(Arguments...)> {
    static constexpr Signature with(u32 threads) {
        return {threads, sizeof...(Arguments), {sizeof(Arguments)...}};
    }
};

// The emulator has its own versions of these macros.
#ifndef TOPK_EMULATED

// KERNEL(name, threads, parameters...) { body }. `threads` is the launch bound, and the size of a
// block unless the host asks for less. A name is unique over all files.
#define KERNEL(name, threads, ...) KERNEL_BOUNDED(KERNEL_NAME(name), threads, __launch_bounds__(threads), __VA_ARGS__)

// The same, with registers limited so that `blocks` blocks fit one multiprocessor.
#define KERNEL_RESIDENT(name, threads, blocks, ...) \
    KERNEL_BOUNDED(KERNEL_NAME(name), threads, __launch_bounds__(threads, blocks), __VA_ARGS__)

// This step expands the name before it is pasted.
#define KERNEL_BOUNDED(...) KERNEL_NAMED(__VA_ARGS__)
#define KERNEL_NAMED(name, threads, bounds, ...)                                           \
    extern "C" {                                                                           \
    __device__ Signature name##_signature = SignatureOf<void(__VA_ARGS__)>::with(threads); \
    }                                                                                      \
    extern "C" __global__ void bounds name(__VA_ARGS__)

// SHARED(counts, u32[256]) declares `__shared__ u32 counts[256]`. Any plain type will do.
template <class T> using Exactly = T;
#define SHARED(name, ...) __shared__ Exactly<__VA_ARGS__> name

// SHARED_DYNAMIC(heap, Entry) points `heap` at the bytes that the host gave the launch.
extern __shared__ __align__(16) u8 dynamic_shared_bytes[];
#define SHARED_DYNAMIC(name, ...) auto* name = reinterpret_cast<__VA_ARGS__*>(dynamic_shared_bytes)

#endif

constexpr u32 ceil_div(u32 a, u32 b) { return a / b + (a % b != 0); }

// The bits that it takes to write a number.
__device__ __forceinline__ u32 bit_width(u32 x) { return 32 - __clz(x); }
__device__ __forceinline__ u32 bit_width(u64 x) { return 64 - __clzll(x); }

// A size that a kernel is given as an argument, and that the host may also fix at compile time so
// that loops over it unroll. The emulator runs the same code with the argument.
__device__ __forceinline__ u32 fixed_size(u32 given) {
#ifdef FIXED_SIZE
    given = FIXED_SIZE;
#endif
    return given;
}
