// Histograms that close in on the entry of a given rank. No two entries are equal, so ties in the
// values need no code of their own. `threads` is the block's size, as a constant where it is one so
// that the loops unroll, and every thread of the block makes each call that takes it.

// The entries from `low` to `high`.
struct Range {
    Entry low, high;

    __device__ __forceinline__ bool holds(Entry entry) const { return low <= entry && entry <= high; }

    // Once one key is left only indices differ, and no step should be spent on those past n.
    __device__ __forceinline__ Range trimmed(u32 n) const {
        return {low, key_of(low) == key_of(high) ? min(high, pack(key_of(low), n - 1)) : high};
    }
};

// A bin, with the counts of the entries in earlier bins and in itself.
struct Bin {
    u32 number, before, within;
};

// A range, cut into at most COUNT bins whose width is a power of two.
template <u32 COUNT> struct Bins {
    Range range;
    u32 shift;

    __device__ __forceinline__ explicit Bins(Range range)
        : range(range), shift(bit_width((range.high - range.low) / COUNT)) {}

    __device__ __forceinline__ u32 of(Entry entry) const { return u32((entry - range.low) >> shift); }

    __device__ __forceinline__ Range operator[](u32 bin) const {
        Entry low = range.low + (Entry(bin) << shift);
        return {low, low + min(range.high - low, (Entry(1) << shift) - 1)};
    }

    // Fills `counts`, in shared memory, and ends with a barrier. for_each(add) shares calls of
    // add(entry) among the block, for entries in the range.
    template <class ForEach> __device__ __forceinline__ void count(u32* counts, u32 threads, ForEach for_each) const {
        for (u32 bin = threadIdx.x; bin < COUNT; bin += threads) counts[bin] = 0;
        __syncthreads();
        for_each([&](Entry entry) { atomicAdd(&counts[of(entry)], 1u); });
        __syncthreads();
    }

    // Adds a block's counts to those of the other blocks of its row.
    static __device__ __forceinline__ void add_counts(u32* totals, const u32* counts, u32 threads) {
        for (u32 bin = threadIdx.x; bin < COUNT; bin += threads) {
            if (counts[bin]) atomicAdd(&totals[bin], counts[bin]);
        }
    }

    // The bin of the entry of this rank, where the best has rank 1. A thread must have from one to
    // eight bins. It needs a barrier before, and after it `counts` is free.
    static __device__ __forceinline__ Bin find(const u32* counts, u32 rank, u32 threads) {
        constexpr u32 MOST_OWN = 8;
        SHARED(found, Bin);
        u32 each = COUNT / threads, first = threadIdx.x * each, own[MOST_OWN], sum = 0;
#pragma unroll
        for (u32 i = 0; i < MOST_OWN; i++) sum += own[i] = i < each ? counts[first + i] : 0;
        u32 before = block_scan(sum).before;
#pragma unroll
        for (u32 i = 0; i < MOST_OWN; i++) {
            if (i < each && before < rank && rank <= before + own[i]) found = {first + i, before, own[i]};
            before += own[i];
        }
        __syncthreads();
        return found;
    }
};
