// The last candidates of a row, in shared memory, and how a block puts them in order.
//
// Candidates are the tail of a distribution, so they thin out away from the worst of them. Bins whose
// width grows with that distance then hold a few entries each, whatever outliers there are. One
// counting sort by bin leaves each entry to be ranked among its few neighbours.
#pragma once
#include "narrow.cuh"
#include "pool.cuh"

// The list has this many entries for each thread of the block.
constexpr Mirrored ITEMS = 4;
// Up to this many entries, counting the better ones takes fewer instructions than the bins do.
constexpr u32 MAX_COUNTED = 160;
// A bin with more entries than this would take more instructions to rank than a merge sort of the whole list.
constexpr u32 MAX_IN_BIN = 128;

// A number of entries that is enough for a cheap guess at the best k, and still quick to rank.
__device__ __forceinline__ u32 room_for(u32 k) { return min(k + k / 2 + WARP, ITEMS * blockDim.x); }

#ifndef LONG_KEYS
// Gives each entry of a list one of four bins a thread. A better entry never has a later one.
//
// Three quarters of the bins cover 24 octaves of distance. The ties at the best key and at the worst,
// such as infinities and masked values, each have an eighth, which covers 16 octaves of their indices.
struct TailBins {
    u32 best_key, worst_key, last_index, key_shift, index_bits, thread_bits, longest;

    // `own` has WORST where a thread has no entry, and `any` is some entry of the list. It holds a barrier.
    __device__ __forceinline__ TailBins(const Entry (&own)[ITEMS], Entry any) {
        SHARED(of_warp, uint4[WARP]);
        uint4 seen = {key_of(any), key_of(any), 0, 0};
#pragma unroll
        for (Entry entry : own) {
            u32 key = key_of(entry);
            if (entry != WORST) seen = {min(seen.x, key), max(seen.y, key), max(seen.z, index_of(entry)), seen.w | (key ^ key_of(any))};
        }
        seen = of_lanes(seen);
        if (lane_id() == 0) of_warp[warp_id()] = seen;
        __syncthreads();
        seen = of_lanes(of_warp[lane_id() & (blockDim.x / WARP - 1)]);
        best_key = seen.x, worst_key = seen.y, last_index = seen.z, index_bits = bit_width(last_index);
        // Low bits that all keys share are dropped. Values that were widened from 16 bits have many
        // ties, which their indices can then spread over the bins.
        key_shift = seen.w ? __ffs(seen.w) - 1 : 0;
        thread_bits = bit_width(blockDim.x - 1);
        longest = logarithm(distance(pack(best_key, 0)));
    }

    __device__ __forceinline__ u32 of(Entry entry) const {
        u32 key = key_of(entry), half = blockDim.x / 2;
        bool ties = key == best_key || key == worst_key;
        u32 own = logarithm(ties ? index_of(entry) : distance(entry));
        if (!ties) return half + min((longest - own) >> (OCTAVE_BITS + 3 - thread_bits), 6 * half - 1);
        u32 from_last = (logarithm(last_index) - own) >> (OCTAVE_BITS + 5 - thread_bits);
        return (key == best_key ? half : 8 * half) - 1 - min(from_last, half - 1);
    }

  private:
    // The least key, the greatest key, the greatest index, and the bits in which keys differ.
    static __device__ __forceinline__ uint4 of_lanes(uint4 own) {
        return {__reduce_min_sync(ALL_LANES, own.x), __reduce_max_sync(ALL_LANES, own.y), __reduce_max_sync(ALL_LANES, own.z),
                __reduce_or_sync(ALL_LANES, own.w)};
    }

    __device__ __forceinline__ u64 distance(Entry entry) const {
        return u64((worst_key - key_of(entry)) >> key_shift) << index_bits | (last_index - index_of(entry));
    }

    // The bits of a float grow as its logarithm, by 2^OCTAVE_BITS for each doubling.
    static constexpr u32 OCTAVE_BITS = 23;
    static __device__ __forceinline__ u32 logarithm(u64 x) { return __float_as_uint(__ull2float_rz(x)); }
};
#endif

// It lies at the start of dynamic shared memory, which has ITEMS + 1 entries and 16 bytes for each thread.
struct Shortlist {
    uint4* bins;
    Entry* entries;

    __device__ __forceinline__ Shortlist() {
        SHARED_DYNAMIC(start, uint4);
        bins = start, entries = reinterpret_cast<Entry*>(start + blockDim.x);
    }

    __device__ __forceinline__ u32 capacity() const { return ITEMS * blockDim.x; }

    // `*count` is in shared memory, and also counts the entries that found no room.
    __device__ __forceinline__ void add(u32* count, Entry entry) const {
        u32 place = atomicAdd(count, 1u);
        if (place < capacity()) entries[place] = entry;
    }

    // Lists the best k to `room` of the `size` entries that for_each(visit) shares among the block, or
    // all if they are fewer, and returns their number. It ends with a barrier.
    template <class ForEach> __device__ __forceinline__ u32 fill(u32 size, u32 k, u32 room, ForEach for_each) const {
        Bracket best = narrow(bins, size, k, room, for_each);
        take({0, best.high}, for_each, [&](Entry entry, u32 place) { entries[place] = entry; });
        return best.through;
    }

    // The same for a pool. Candidates are a tail already, which is what `finish` is quick on. A whole row is not.
    __device__ __forceinline__ u32 fill(const Pool& pool, u32 k) const {
        if (!pool.entries || pool.size() > capacity()) return fill(pool.size(), k, room_for(k), pool);
        pool.for_each_in(pool.begin, pool.end, threadIdx.x, blockDim.x, [&](Entry entry, u32 i) { entries[i - pool.begin] = entry; });
        __syncthreads();
        return pool.size();
    }

    // Calls put(entry, place) for each of the best k of `count` entries, with places from 0 to k - 1
    // that are in order if `sorted`. It needs a barrier before, and is the last thing that a block does.
    template <class Put> __device__ __forceinline__ void finish(u32 count, u32 k, bool sorted, Put put) const {
        if (count <= min(MAX_COUNTED, blockDim.x)) {
            return rank_by_counting(entries, count, [&](Entry entry, u32 place) {
                if (place < k) put(entry, place);
            });
        }
        Entry own[ITEMS];
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            u32 i = item * blockDim.x + threadIdx.x;
            own[item] = i < count ? entries[i] : WORST;
        }
#ifdef LONG_KEYS
        __syncthreads();
#else
        if (finish_by_bins(own, k, sorted, put)) return;
#endif
        auto& tile = *reinterpret_cast<Tile<MAX_THREADS, ITEMS>*>(entries);
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) tile[item * blockDim.x + threadIdx.x] = own[item];
        tile.sort(1u << bit_width(count - 1));
        for (u32 place = threadIdx.x; place < k; place += blockDim.x) put(tile[place], place);
    }

#ifndef LONG_KEYS
  private:
    // Returns false, having put nothing, if a bin that needs ranking is too full.
    template <class Put> __device__ __forceinline__ bool finish_by_bins(const Entry (&own)[ITEMS], u32 k, bool sorted, Put& put) const {
        SHARED(kept, u32);
        u32* counts = reinterpret_cast<u32*>(bins);
        bins[threadIdx.x] = uint4{};
        TailBins tail(own, entries[0]);
        u32 bin[ITEMS], slot[ITEMS];
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            if (own[item] != WORST) slot[item] = atomicAdd(&counts[bin[item] = tail.of(own[item])], 1u);
        }

        // Each count becomes the place at which its bin ends.
        OwnBins scanned = scan_bins(bins);
        u32 ends[4], end = scanned.before;
        bool crowded = false;
#pragma unroll
        for (u32 i = 0; i < 4; i++) {
            u32 start = end;
            ends[i] = end += scanned.counts[i];
            if (start < k && k <= end) kept = end;
            crowded |= start < k && end - start > MAX_IN_BIN && (sorted || end > k);
        }
        bins[threadIdx.x] = {ends[0], ends[1], ends[2], ends[3]};
        if (__syncthreads_or(crowded)) return false;

        const u32* end_of = counts;
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            if (own[item] != WORST) entries[end_of[bin[item]] - 1 - slot[item]] = own[item];
        }
        __syncthreads();
        // The answer is written in the order of its places, so that each sector is written once.
        u16* at_place = reinterpret_cast<u16*>(entries + capacity());
        for (u32 at = threadIdx.x, last = kept; at < last; at += blockDim.x) {
            Entry entry = entries[at];
            u32 its_bin = tail.of(entry), its_end = end_of[its_bin], place = at;
            if (sorted || its_end > k) {
                place = its_bin ? end_of[its_bin - 1] : 0;
#pragma unroll 2
                for (u32 i = place; i < its_end; i++) place += entries[i] < entry;
            }
            at_place[place] = u16(at);
        }
        __syncthreads();
        for (u32 place = threadIdx.x; place < k; place += blockDim.x) put(entries[at_place[place]], place);
        return true;
    }
#endif
};
