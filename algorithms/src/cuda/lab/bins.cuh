// The steps of the rules that cut a range of entries into many equal pieces.

#include "partition.cuh"

// A round's histogram takes 8 KiB of shared memory, which costs no occupancy.
constexpr Mirrored ROUND_BINS = 2048;
// A block that settles a row has few candidates, and at least one bin for each thread.
constexpr u32 TILE_BINS = THREADS;

// One round: blocks count their candidates and add to the row's totals, and the last narrows the
// window to one bin. The totals start at 0, and are 0 again afterwards.
__device__ __forceinline__ void count_bins(const Rows& rows, const Round& round, u32* totals) {
    SHARED(counts, u32[ROUND_BINS]);
    Share share(rows, round);
    if (share.fits_a_block()) return;
    Bins<ROUND_BINS> bins(share.window.range);
    totals += u64(share.row) * ROUND_BINS;
    bins.count(counts, THREADS, [&](auto add) { share.for_each_candidate(add); });
    bins.add_counts(totals, counts, THREADS);
    if (!share.is_last()) return;

    for (u32 bin = threadIdx.x; bin < ROUND_BINS; bin += THREADS) counts[bin] = atomicExch(&totals[bin], 0u);
    __syncthreads();
    Bin bin = bins.find(counts, share.window.wanted, THREADS);
    if (threadIdx.x == 0) {
        share.window.narrow(bins[bin.number], bin.before, bin.within, rows.n);
        share.publish();
    }
}

// The same for a list in shared memory, all of which is in the range. It returns the bin's range.
__device__ __forceinline__ Range choose_bin(const Entry* list, u32 size, u32 wanted, Range range) {
    SHARED(counts, u32[TILE_BINS]);
    Bins<TILE_BINS> bins(range);
    bins.count(counts, blockDim.x, [&](auto add) {
        for (u32 i = threadIdx.x; i < size; i += blockDim.x) add(list[i]);
    });
    return bins[bins.find(counts, wanted, blockDim.x).number];
}
