// Partitions around the median of the medians of groups of five, which is found the same way.

#include "partition.cuh"

constexpr Mirrored GROUP = 5;

// A group's members lie `groups` apart, so that neighbouring threads read neighbouring entries. The
// best and the worst of any four cannot be the median of five.
template <class Entries> __device__ __forceinline__ Entry median_of_group(const Entries& list, u32 group, u32 groups) {
    Entry a = list[group], b = list[group + groups], c = list[group + 2 * groups], d = list[group + 3 * groups];
    return median_of_3(max(min(a, b), min(c, d)), min(max(a, b), max(c, d)), list[group + 4 * groups]);
}

KERNEL(median_of_medians_gather, THREADS, Rows rows, Round round, Lists medians) {
    Share share(rows, round);
    u32 groups = share.fits_a_block() ? 0 : share.list.length / GROUP, part = blockIdx.x % round.parts.count;
    if (part == 0 && threadIdx.x == 0) medians.lengths[share.row] = groups;
    for (u32 group = part * THREADS + threadIdx.x; group < groups; group += round.parts.count * THREADS)
        medians.start(share.row)[group] = median_of_group(share.list, group, groups);
}

KERNEL(median_of_medians_count, THREADS, Rows rows, Round round, const Entry* pivots) {
    Share share(rows, round);
    if (!share.fits_a_block()) share.split(pivots[share.row]);
}

// `block_select` for up to MOST entries. The recursion unfolds when compiled, so it needs no stack.
// `spare` has room for a quarter of `size`, which is a fifth, a fifth of that, and so on.
template <u32 MOST> __device__ __forceinline__ void select(Entry* tile, u32 size, u32 wanted, Entry* spare) {
    if constexpr (MOST <= WARP) {
        sort_few(tile, size);
    } else {
        block_select(tile, size, wanted, [&](const Entry* list, u32 left, u32) {
            u32 groups = left / GROUP, half = ceil_div(groups, 2);
            for (u32 group = threadIdx.x; group < groups; group += blockDim.x)
                spare[group] = median_of_group(list, group, groups);
            __syncthreads();
            select<MOST / GROUP>(spare, groups, half, spare + groups);
            return Range{spare[half - 1], spare[half - 1]};
        });
    }
}

KERNEL(median_of_medians_settle, THREADS, Rows rows, Rest rest) {
    rest.settle(rows, [](Entry* tile, Window window) {
        select<TILE>(tile, window.candidates, window.wanted, tile + window.candidates);
    });
}
