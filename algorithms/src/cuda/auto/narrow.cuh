// Closes in on the entry of a given rank, with a histogram that has four bins for each thread.
// Every thread of a block makes each call, and the block's size is a power of two.
#pragma once
#include "workspace.cuh"

constexpr u32 MAX_THREADS = 1024;

// A thread's own bins, and the entries in all earlier ones.
struct OwnBins {
    u32 counts[4], before;
};

// It waits for the additions, and holds one more barrier. Another must come before the next call.
__device__ __forceinline__ OwnBins scan_bins(const uint4* bins) {
    SHARED(sums, u32[WARP]);
    __syncthreads();
    uint4 own = bins[threadIdx.x];
    u32 sum = own.x + own.y + own.z + own.w, through = warp_inclusive_sum(sum);
    if (lane_id() == WARP - 1) sums[warp_id()] = through;
    __syncthreads();
    return {{own.x, own.y, own.z, own.w}, warp_sum(lane_id() < warp_id() ? sums[lane_id()] : 0) + through - sum};
}

// The ranks at which a bracket may start and end, where the best entry has rank 1.
struct Ranks {
    u32 first, wanted, last;
};

// A bracket that holds the entry of the wanted rank, and none outside the given ranks. for_each(visit)
// shares calls of visit(entry) among the block, for `size` entries. `bins` is in shared memory, and
// a barrier must have followed its last use.
//
// A round costs four barriers. It starts from the extremes of what is left, so that a shared prefix
// or a run of ties costs no round of its own.
template <class ForEach> __device__ __forceinline__ Bracket narrow(uint4* bins, u32 size, Ranks ranks, ForEach for_each) {
    SHARED(extremes, Range[WARP]);
    SHARED(found, Bracket);
    Bracket bracket = {0, WORST - 1, 0, size};
    while (bracket.through > ranks.last || bracket.below + 1 < ranks.first) {
        Range range = {bracket.low, bracket.high}, seen = {WORST, 0};
        for_each([&](Entry entry) {
            if (range.holds(entry)) seen = {min(seen.low, entry), max(seen.high, entry)};
        });
        seen = {warp_min(seen.low), warp_max(seen.high)};
        if (lane_id() == 0) extremes[warp_id()] = seen;
        bins[threadIdx.x] = uint4{};
        __syncthreads();
        seen = extremes[lane_id() & (blockDim.x / WARP - 1)];
        range = {warp_min(seen.low), warp_max(seen.high)};

        u32 shift = bit_width((range.high - range.low) >> bit_width(4 * blockDim.x - 1));
        for_each([&](Entry entry) {
            if (range.holds(entry)) atomicAdd(reinterpret_cast<u32*>(bins) + u32((entry - range.low) >> shift), 1u);
        });
        OwnBins own = scan_bins(bins);
        u32 below = bracket.below + own.before, bin = 4 * threadIdx.x, within = own.counts[0];
#pragma unroll
        for (u32 i = 1; i < 4; i++) {
            if (below + within < ranks.wanted) below += within, bin++, within = own.counts[i];
        }
        if (below < ranks.wanted && ranks.wanted <= below + within) {
            Entry low = range.low + (Entry(bin) << shift);
            found = {low, low + min(range.high - low, (Entry(1) << shift) - 1), below, below + within};
        }
        __syncthreads();
        bracket = found;
    }
    return bracket;
}

// A limit that lets from k to `room` of the entries through.
template <class ForEach> __device__ __forceinline__ Bracket narrow(uint4* bins, u32 size, u32 k, u32 room, ForEach for_each) {
    return narrow(bins, size, Ranks{1, k, room}, for_each);
}

// Calls put(entry, place) for those entries of for_each that are in the range, with places in any
// order. There are barriers before and after.
template <class ForEach, class Put> __device__ __forceinline__ void take(Range range, ForEach for_each, Put put) {
    SHARED(taken, u32);
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();
    for_each([&](Entry entry) {
        if (range.holds(entry)) put(entry, atomicAdd(&taken, 1u));
    });
    __syncthreads();
}
