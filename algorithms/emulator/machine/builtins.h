// CUDA's built-ins, for g++. What is missing here is not modelled, and so does not compile.
#pragma once

#include "calls.h"

#define TOPK_EMULATED
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define UNWATCHED __attribute__((no_sanitize("thread", "undefined"), noipa))

#define threadIdx (emulator::thread_index())
#define blockIdx (emulator::block_index())
#define blockDim (emulator::block_size())
#define gridDim (emulator::grid_size())
constexpr int warpSize = 32;

namespace emulator {

template <class T> struct Identity { using Type = T; };
template <class T> using Exactly = typename Identity<T>::Type;
template <unsigned... I> struct Positions {};

template <class... A, unsigned... I>
UNWATCHED void call_with(void (*kernel)(A...), void* const* arguments, Positions<I...>) {
    kernel(*static_cast<A*>(arguments[I])...);
}

template <class... A> inline void call(void (*kernel)(A...), void* const* arguments) {
    call_with(kernel, arguments, Positions<__integer_pack(sizeof...(A))...>{});
}

template <class T> __forceinline__ u64 to_bits(T value) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "warp operations take 32 or 64 bits");
    if constexpr (sizeof(T) == 4) return __builtin_bit_cast(u32, value);
    else return __builtin_bit_cast(u64, value);
}

template <class T> __forceinline__ T shuffle(u32 mask, T value, u32 source, int line) {
    u64 bits = meet(WarpOp::Shuffle, mask, to_bits(value), source, line);
    if constexpr (sizeof(T) == 4) return __builtin_bit_cast(T, u32(bits));
    else return __builtin_bit_cast(T, bits);
}

__forceinline__ u32 lane() {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

}  // namespace emulator

// Two kernels of one name are a link error, which lets the stand-in find a kernel by name alone.
#define KERNEL_RESIDENT(name, threads, blocks, ...) KERNEL_EXPANDED(KERNEL_NAME(name), threads, __VA_ARGS__)
#define KERNEL_EXPANDED(...) KERNEL_NAMED(__VA_ARGS__)
#define KERNEL_NAMED(name, threads, ...)                                                  \
    extern "C" __attribute__((noipa)) void kernel_##name(__VA_ARGS__);                    \
    constexpr Signature name##_signature = SignatureOf<void(__VA_ARGS__)>::with(threads); \
    const emulator::Kernel name##_listing(#name, &name##_signature, [](void* const* arguments) { \
        emulator::call(kernel_##name, arguments);                                         \
    });                                                                                   \
    extern "C" void kernel_##name(__VA_ARGS__)
#define KERNEL(name, threads, ...) KERNEL_RESIDENT(name, threads, 1, __VA_ARGS__)

#define SHARED(name, ...)                                                                 \
    static char name##_site;                                                              \
    auto& name = *static_cast<emulator::Exactly<__VA_ARGS__>*>(                           \
        emulator::static_shared(&name##_site, #name, sizeof(__VA_ARGS__), alignof(__VA_ARGS__)))
#define SHARED_DYNAMIC(name, ...) auto* name = static_cast<__VA_ARGS__*>(emulator::dynamic_shared())

#define VECTOR2(name, T)                                   \
    struct alignas(2 * sizeof(T)) name { T x, y; };        \
    inline name make_##name(T x, T y) { return {x, y}; }
#define VECTOR4(name, T)                                   \
    struct alignas(4 * sizeof(T)) name { T x, y, z, w; };  \
    inline name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTOR2(uint2, unsigned)
VECTOR2(int2, int)
VECTOR2(float2, float)
VECTOR2(ushort2, unsigned short)
VECTOR2(ulonglong2, unsigned long long)
VECTOR4(uint4, unsigned)
VECTOR4(int4, int)
VECTOR4(float4, float)
VECTOR4(ushort4, unsigned short)

#define LINE int line = __builtin_LINE()

inline void __syncthreads(LINE) { emulator::barrier(false, line); }
inline int __syncthreads_count(int vote, LINE) { return emulator::barrier(vote, line); }
inline int __syncthreads_or(int vote, LINE) { return emulator::barrier(vote, line) != 0; }
inline int __syncthreads_and(int vote, LINE) { return emulator::barrier(!vote, line) == 0; }
inline void __threadfence() { emulator::fence(); }
[[noreturn]] inline void __trap() { emulator::trap(); }

inline void __syncwarp(unsigned mask = ~0u, LINE) {
    emulator::meet(emulator::WarpOp::Sync, mask, 0, 0, line);
}
inline unsigned __ballot_sync(unsigned mask, int vote, LINE) {
    return emulator::meet(emulator::WarpOp::Ballot, mask, vote != 0, 0, line);
}
inline int __any_sync(unsigned mask, int vote, LINE) { return __ballot_sync(mask, vote, line) != 0; }
inline int __all_sync(unsigned mask, int vote, LINE) { return __ballot_sync(mask, !vote, line) == 0; }
template <class T> inline unsigned __match_any_sync(unsigned mask, T value, LINE) {
    return emulator::meet(emulator::WarpOp::MatchAny, mask, emulator::to_bits(+value), 0, line);
}

// The warp is cut into groups of `width` lanes, and `first` starts the caller's group.
#define SHUFFLE(name, source)                                                                 \
    template <class T> inline auto name(unsigned mask, T value, unsigned by, unsigned width = 32, LINE) { \
        unsigned lane = emulator::lane(), first = lane & ~(width - 1);                        \
        by %= 32;                                                                             \
        return emulator::shuffle(mask, +value, source, line);                                 \
    }
SHUFFLE(__shfl_sync, first + by % width)
SHUFFLE(__shfl_up_sync, lane >= first + by ? lane - by : lane)
SHUFFLE(__shfl_down_sync, lane + by < first + width ? lane + by : lane)
SHUFFLE(__shfl_xor_sync, (lane ^ by) < first + width ? lane ^ by : lane)

// Values are widened by their own sign, so one signed comparison serves both types.
#define REDUCE(name, op, T)                                                         \
    inline T name(unsigned mask, T value, LINE) {                                   \
        return T(emulator::meet(emulator::WarpOp::op, mask, (long long)value, 0, line)); \
    }
REDUCE(__reduce_add_sync, Add, unsigned)
REDUCE(__reduce_min_sync, Min, unsigned)
REDUCE(__reduce_max_sync, Max, unsigned)
REDUCE(__reduce_add_sync, Add, int)
REDUCE(__reduce_min_sync, Min, int)
REDUCE(__reduce_max_sync, Max, int)
REDUCE(__reduce_and_sync, And, unsigned)
REDUCE(__reduce_or_sync, Or, unsigned)
REDUCE(__reduce_xor_sync, Xor, unsigned)

#define ANNOUNCE(access) \
    emulator::announce(emulator::Access::access, at, sizeof(T), __builtin_return_address(0))
#define ATOMIC(name, updated)                                                 \
    template <class T> UNWATCHED T name(T* at, emulator::Exactly<T> value) {  \
        ANNOUNCE(Atomic);                                                     \
        T old = *at;                                                          \
        *at = updated;                                                        \
        return old;                                                           \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicAnd, old & value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
template <class T>
UNWATCHED T atomicCAS(T* at, emulator::Exactly<T> expected, emulator::Exactly<T> value) {
    ANNOUNCE(Atomic);
    T old = *at;
    if (old == expected) *at = value;
    return old;
}

#define LOAD(name, access) \
    template <class T> UNWATCHED T name(const T* at) { ANNOUNCE(access); return *at; }
LOAD(__ldg, ReadOnlyCache)
LOAD(__ldcg, ReadPastL1)
LOAD(__ldcs, Read)
#define STORE(name) \
    template <class T> UNWATCHED void name(T* at, emulator::Exactly<T> value) { ANNOUNCE(Write); *at = value; }
STORE(__stcg)
STORE(__stcs)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
inline unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++) reversed |= (x >> bit & 1) << (31 - bit);
    return reversed;
}
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float fminf(float a, float b) { return a < b || b != b ? a : b; }
inline float fmaxf(float a, float b) { return a > b || b != b ? a : b; }
// A product that is never fused with a sum. Kernels are built for an x86-64 that has no fused form.
inline float __fmul_rn(float a, float b) { return a * b; }
inline unsigned long long __double2ull_ru(double x) { return (unsigned long long)__builtin_ceil(x); }
inline float __ull2float_rz(unsigned long long x) {
    int dropped = x >> 24 ? 40 - __builtin_clzll(x) : 0;
    return float(x >> dropped << dropped);
}
inline float fabsf(float x) { return __builtin_fabsf(x); }
inline float sqrtf(float x) { return __builtin_sqrtf(x); }

#define EXTREME(name, beats)                                                        \
    template <class A, class B> __forceinline__ auto name(A a, B b) {               \
        using Both = decltype(a + b);                                               \
        static_assert(Both(0.5) == 0, "use fminf and fmaxf on floats");             \
        return Both(a) beats Both(b) ? Both(a) : Both(b);                           \
    }
EXTREME(min, <)
EXTREME(max, >)

#undef VECTOR2
#undef VECTOR4
#undef LINE
#undef SHUFFLE
#undef REDUCE
#undef ANNOUNCE
#undef ATOMIC
#undef LOAD
#undef STORE
#undef EXTREME
#undef UNWATCHED
