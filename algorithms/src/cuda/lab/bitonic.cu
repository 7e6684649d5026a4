// A block sorts its tile into runs of k, and then folds it in half until one run is left.

#include "funnel.cuh"

// A gap after every 16 entries, which is once round the banks, spreads out strided accesses.
constexpr Mirrored GAP_EVERY = 16;

struct Network {
    Entry* padded;
    u32 size;

    __device__ __forceinline__ Entry& operator[](u32 i) const { return padded[i + i / GAP_EVERY]; }

    // Sorts each bitonic run of `run` entries: worst first if its place has the bit `reversed`, and
    // otherwise best first. It needs a barrier before, and leaves none to do.
    __device__ __forceinline__ void merge(u32 run, u32 reversed) const {
        for (; run >= 8; run /= 8) exchange<8>(run / 8, reversed);
        if (run == 4) exchange<4>(1, reversed);
        if (run == 2) exchange<2>(1, reversed);
    }

    // The lg N steps of a merge that end at `distance`. They connect groups of N entries, so a thread
    // does them in registers, for one trip to shared memory and one barrier.
    template <u32 N> __device__ __forceinline__ void exchange(u32 distance, u32 reversed) const {
        for (u32 group = threadIdx.x; group < size / N; group += blockDim.x) {
            u32 first = (group & ~(distance - 1)) * N + (group & (distance - 1));
            Entry items[N];
#pragma unroll
            for (u32 j = 0; j < N; j++) items[j] = (*this)[first + j * distance];
#pragma unroll
            for (u32 apart = N / 2; apart > 0; apart /= 2) {
#pragma unroll
                for (u32 j = 0; j < N; j++) {
                    if (j & apart) continue;
                    Entry a = items[j], b = items[j | apart];
                    bool swap = (b < a) != bool(first & reversed);
                    items[j] = swap ? b : a;
                    items[j | apart] = swap ? a : b;
                }
            }
#pragma unroll
            for (u32 j = 0; j < N; j++) (*this)[first + j * distance] = items[j];
        }
        __syncthreads();
    }
};

__device__ __forceinline__ u32 power_of_two_from(u32 count) { return 1u << (32 - __clz(count - 1)); }

KERNEL(bitonic_keep_best, THREADS, Rows rows, Answer answer, Level level) {
    SHARED_DYNAMIC(padded, Entry);
    List list = level.from.of(rows, level.parts.row(blockIdx.x));
    Span part = level.parts.span(blockIdx.x, list.length);
    u32 k = power_of_two_from(rows.k);
    Network tile{padded, max(k, power_of_two_from(part.size))};
    for (u32 done = 0; done < tile.size; done += ITEMS * blockDim.x) {
        Entry items[ITEMS];
        list.load(items, part.cut(done, ITEMS * blockDim.x), threadIdx.x, blockDim.x);
#pragma unroll
        for (u32 j = 0; j < ITEMS; j++) {
            u32 i = done + j * blockDim.x + threadIdx.x;
            if (i < tile.size) tile[i] = items[j];
        }
    }
    __syncthreads();

    // Runs shorter than k face each other in pairs. What an earlier level kept is in runs already.
    if (!list.entries) {
        for (u32 run = 2; run <= k; run *= 2) tile.merge(run, run & (k - 1));
    }
    // A fold lays each run against another, reversed. The better of each pair of entries are the
    // best k of both runs, and are bitonic.
    while (tile.size > k) {
        tile.size /= 2;
        for (u32 i = threadIdx.x; i < tile.size; i += blockDim.x) tile[i] = min(tile[i], tile[2 * tile.size - 1 - i]);
        __syncthreads();
        tile.merge(k, 0);
    }
    for (u32 i = threadIdx.x; i < k; i += blockDim.x) level.put(rows, answer, blockIdx.x, i, tile[i]);
}
