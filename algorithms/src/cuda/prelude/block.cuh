// What the threads of a block do together. All of them must make each call, in a block of one
// dimension and whole warps. Each call holds barriers, and may follow another at once.

struct Scan {
    u32 before, total;
};

// The sum of `value` over the threads before this one, and over all.
__device__ inline Scan block_scan(u32 value) {
    SHARED(sums, u32[WARP]);
    u32 through = warp_inclusive_sum(value);
    if (lane_id() == WARP - 1) sums[warp_id()] = through;
    __syncthreads();
    u32 sum = lane_id() < blockDim.x / WARP ? sums[lane_id()] : 0;
    __syncthreads();
    return {warp_sum(lane_id() < warp_id() ? sum : 0) + through - value, warp_sum(sum)};
}

__device__ inline Entry block_min(Entry entry) {
    SHARED(least, Entry[WARP]);
    entry = warp_min(entry);
    if (lane_id() == 0) least[warp_id()] = entry;
    __syncthreads();
    entry = lane_id() < blockDim.x / WARP ? least[lane_id()] : WORST;
    __syncthreads();
    return warp_min(entry);
}

__device__ inline Entry block_max(Entry entry) { return ~block_min(~entry); }

// An entry that at least k of the threads' own are no worse than, and as a rule under 2 k. It takes
// three barriers, where the k-th best itself would take a histogram. The block has a power of two of
// threads, at least 2 k, and `exchange` has an entry for each in shared memory.
//
// Each warp finds its j-th best, and the m-th best of those has m j entries at or before it.
__device__ inline Entry block_bound_of_best(Entry own, u32 k, Entry* exchange) {
    SHARED(of_warp, Entry[WARP]);
    SHARED(bound, Entry);
    u32 warps = blockDim.x / WARP, j = min((7 * k - 1) >> bit_width(warps) >> 1, WARP - 1) + 1;
    // Neighbours go to different warps, since the best of sorted data are neighbours.
    exchange[threadIdx.x] = own;
    __syncthreads();
    own = exchange[lane_id() * warps + ((warp_id() + lane_id()) & (warps - 1))];
    Entry jth = 0;
    for (u32 round = 0; round < j; round++) {
        jth = warp_min(own);
        if (own == jth) own = WORST;
    }
    if (lane_id() == 0) of_warp[warp_id()] = jth;
    __syncthreads();
    Entry other = lane_id() < warps ? of_warp[lane_id()] : WORST;
    u32 before = j * __popc(__ballot_sync(ALL_LANES, other < jth || (other == jth && lane_id() < warp_id())));
    if (lane_id() == 0 && before < k && k <= before + j) bound = jth;
    __syncthreads();
    return bound;
}

// True in the last of `blocks` blocks to get here, which then sees all that the others wrote
// before. `*arrivals` starts at 0, and is 0 again afterwards.
__device__ inline bool is_last_block(u32* arrivals, u32 blocks) {
    __syncthreads();
    u32 earlier = 0;
    if (threadIdx.x == 0) {
#ifdef TOPK_EMULATED
        __threadfence();
        earlier = atomicInc(arrivals, blocks - 1);
        __threadfence();
#else
        // The same, without the total order among fences that __threadfence pays for.
        asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;" : "=r"(earlier) : "l"(arrivals), "r"(blocks - 1) : "memory");
#endif
    }
    return __syncthreads_or(threadIdx.x == 0 && earlier == blocks - 1);
}

// Calls visit(entry, place) once for each of `count` entries in shared memory, with its place in their
// order. Up to eight threads share the count of the better ones, so there is no barrier. The work
// is quadratic, and `count` is from 1 to the block's size, which is a power of two.
template <class Visit> __device__ __forceinline__ void rank_by_counting(const Entry* entries, u32 count, Visit visit) {
    u32 shift = min(bit_width(blockDim.x - 1) - bit_width(count - 1), 3u), sharers = 1u << shift;
    u32 own = threadIdx.x >> shift, turn = threadIdx.x & (sharers - 1), place = 0;
    if (warp_id() * WARP >> shift >= count) return;
    Entry mine = entries[min(own, count - 1)];
#pragma unroll 4
    for (u32 i = turn; i < count; i += sharers) place += entries[i] < mine;
    for (u32 distance = 1; distance < sharers; distance *= 2) place += __shfl_xor_sync(ALL_LANES, place, distance);
    if (own < count && turn == 0) visit(mine, place);
}

// How many of the least `taken` entries of two sorted runs come from the first. Threads that
// search for their own `taken` can then merge with no more talk: this is Merge Path.
template <class First, class Second>
__device__ __forceinline__ u32 merge_split(First first, u32 first_length, Second second, u32 second_length, u32 taken) {
    u32 low = taken > second_length ? taken - second_length : 0, high = min(taken, first_length);
    while (low < high) {
        u32 middle = low + (high - low) / 2;
        if (first(middle) <= second(taken - 1 - middle)) low = middle + 1;
        else high = middle;
    }
    return low;
}

// THREADS * ITEMS entries in shared memory, of which thread t owns ITEMS in a row from t * ITEMS.
// ITEMS is a power of two. A gap after each thread's entries keeps threads on different banks.
template <u32 THREADS, u32 ITEMS> struct Tile {
    Entry padded[THREADS * (ITEMS + 1)];

    __device__ __forceinline__ Entry& operator[](u32 i) { return padded[i + i / ITEMS]; }

    // Sorts each aligned group of `span` entries, where `span` is a power of two from ITEMS to the
    // whole tile. There are barriers before and after.
    __device__ __forceinline__ void sort(u32 span) {
        u32 own = threadIdx.x * ITEMS;
        Entry mine[ITEMS];
        __syncthreads();
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) mine[i] = (*this)[own + i];
        // Odd-even transposition has fixed indices, which keeps `mine` in registers.
#pragma unroll
        for (u32 round = 0; round < ITEMS; round++) {
#pragma unroll
            for (u32 i = round % 2; i + 1 < ITEMS; i += 2) {
                Entry a = mine[i], b = mine[i + 1];
                mine[i] = min(a, b);
                mine[i + 1] = max(a, b);
            }
        }
        store(mine);
        for (u32 run = ITEMS; run < span; run *= 2) {
            u32 begin = own & ~(2 * run - 1);
            merge(begin, begin + run, begin + 2 * run);
        }
    }

    // Merges the sorted runs [begin, middle) and [middle, end), which hold the caller's own
    // entries. It needs a barrier before, and ends with one.
    __device__ __forceinline__ void merge(u32 begin, u32 middle, u32 end) {
        Tile& tile = *this;
        u32 taken = threadIdx.x * ITEMS - begin;
        u32 split = merge_split([&](u32 i) { return tile[begin + i]; }, middle - begin,
                                [&](u32 i) { return tile[middle + i]; }, end - middle, taken);
        u32 a = begin + split, b = middle + taken - split;
        Entry at_a = a < middle ? tile[a] : WORST, at_b = b < end ? tile[b] : WORST;
        Entry mine[ITEMS];
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            bool from_a = at_a <= at_b;
            mine[i] = from_a ? at_a : at_b;
            u32 next = from_a ? ++a : ++b;
            Entry following = next < (from_a ? middle : end) ? tile[next] : WORST;
            at_a = from_a ? following : at_a;
            at_b = from_a ? at_b : following;
        }
        __syncthreads();
        store(mine);
    }

  private:
    __device__ __forceinline__ void store(const Entry (&mine)[ITEMS]) {
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) (*this)[threadIdx.x * ITEMS + i] = mine[i];
        __syncthreads();
    }
};
