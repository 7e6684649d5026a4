// What the partitioning plugins share. partition.rs has the outline.

#include "list.cuh"

// A block holds this many entries at once.
constexpr Mirrored TILE = 2048;
static_assert(TILE == THREADS * ITEMS);

// All entries before the range win, and all after it lose. It holds `candidates`, and the best
// `wanted` of them win too. It never holds WORST.
struct Window {
    Range range;
    u32 candidates, wanted;

    // Goes on in a part of the range that has `within` candidates, and `before` ahead of it.
    __device__ __forceinline__ void narrow(Range part, u32 before, u32 within, u32 n) {
        *this = {part.trimmed(n), within, wanted - before};
        // If they all win, the range is left empty, just after them.
        if (wanted == candidates) *this = {{range.high + 1, range.high}, 0, 0};
    }

    // The same, where `within` candidates are no worse than the pivot.
    __device__ __forceinline__ void split(Entry pivot, u32 within, u32 n) {
        if (wanted <= within) narrow({range.low, pivot}, 0, within, n);
        else narrow({pivot + 1, range.high}, within, candidates - within, n);
    }
};

// How far a row has got, between launches.
struct Progress {
    Window window;
    Range extremes;  // these three gather what a round's blocks find, and the last block resets them
    u32 count, arrivals;
    u32 won, lost;  // entries written so far
};
constexpr Mirrored PROGRESS_WORDS = 7;
static_assert(sizeof(Progress) == PROGRESS_WORDS * sizeof(u64));

// What to select, and where it goes. Any output may be null. Mirrors `Goal` in partition.rs.
struct Goal {
    Lists winners, losers;
    Entry* thresholds;  // no winner of a row is worse than its threshold, and every loser is
    u64 wanted;         // 0 stands for the better half of each list

    __device__ __forceinline__ Progress begin(const List& list) const {
        Range all{0, pack(~0u >> list.row.order.shift, list.row.n - 1)};
        Window window{all, list.length, wanted ? u32(wanted) : ceil_div(list.length, 2)};
        window.narrow(all, 0, list.length, list.row.n);
        return {window, {WORST, 0}, 0, 0, 0, 0};
    }
};

// A launch in which many blocks share each list. Mirrors `Round` in partition.rs.
struct Round {
    Lists lists;
    Progress* progress;
    u32* most_candidates;  // of any row, for the host
    Parts parts;
};

// One block's share of a round.
struct Share {
    const Round& round;
    u32 row;
    List list;
    Progress& progress;
    Window window;

    __device__ __forceinline__ Share(const Rows& rows, const Round& round)
        : round(round), row(round.parts.row(blockIdx.x)), list(round.lists.of(rows, row)),
          progress(round.progress[row]), window(progress.window) {}

    // Such a row waits for the others of its batch.
    __device__ __forceinline__ bool fits_a_block() const { return window.candidates <= TILE; }

    template <class Visit> __device__ __forceinline__ void for_each_candidate(Visit visit) const {
        list.for_each(round.parts.span(blockIdx.x, list.length), threadIdx.x, THREADS, [&](Entry entry) {
            if (window.range.holds(entry)) visit(entry);
        });
    }

    // The last block may change the row's window, since every other one has read it by then.
    __device__ __forceinline__ bool is_last() const { return is_last_block(&progress.arrivals, round.parts.count); }

    // For one thread of the last block.
    __device__ __forceinline__ void publish() const {
        progress.window = window;
        atomicMax(round.most_candidates, window.candidates);
    }

    // Counts the candidates on each side of a pivot, and goes on in the side that holds k.
    __device__ __forceinline__ void split(Entry pivot) {
        u32 count = 0;
        for_each_candidate([&](Entry entry) { count += entry <= pivot; });
        count = block_scan(count).total;
        if (threadIdx.x == 0) atomicAdd(&progress.count, count);
        if (is_last() && threadIdx.x == 0) {
            window.split(pivot, atomicExch(&progress.count, 0u), list.row.n);
            publish();
        }
    }
};

struct Sides {
    u32 before, within;
};

// Writes the `size` entries that a block has fetched to `tile`: those before the range, then those
// in it, then the rest. They may have come from `tile`. It ends with a barrier.
__device__ __forceinline__ Sides partition(const Entry (&items)[ITEMS], u32 size, Range range, Entry* tile) {
    // Both counts fit 16 bits, so one scan serves.
    u32 counts = 0;
#pragma unroll
    for (u32 j = 0; j < ITEMS; j++) counts += items[j] < range.low ? 1 : items[j] <= range.high ? 1 << 16 : 0;
    Scan scan = block_scan(counts);
    Sides all{scan.total & 0xffff, scan.total >> 16}, ahead{scan.before & 0xffff, scan.before >> 16};
    u32 fetched_ahead = threadIdx.x * (size / blockDim.x) + min(threadIdx.x, size % blockDim.x);
    u32 first = ahead.before, second = all.before + ahead.within;
    u32 third = all.before + all.within + (fetched_ahead - ahead.before - ahead.within);
#pragma unroll
    for (u32 j = 0; j < ITEMS; j++) {
        if (items[j] == WORST) continue;
        tile[items[j] < range.low ? first++ : items[j] <= range.high ? second++ : third++] = items[j];
    }
    __syncthreads();
    return all;
}

// Sorts up to 32 entries in shared memory, each by counting those that beat it. It plays the part
// that insertion sort does on a CPU, and ends with a barrier.
__device__ __forceinline__ void sort_few(Entry* list, u32 size) {
    Entry mine = WORST;
    u32 place = 0;
    if (threadIdx.x < size) {
        mine = list[threadIdx.x];
        for (u32 i = 0; i < size; i++) place += list[i] < mine;
    }
    __syncthreads();
    if (threadIdx.x < size) list[place] = mine;
    __syncthreads();
}

// Rearranges a list in shared memory so that its best `wanted` come first, and the worst of them
// last. choose(list, size, wanted) gives the range to partition around, the same in every thread.
// It needs a barrier before, and ends with one.
template <class Choose> __device__ __forceinline__ void block_select(Entry* list, u32 size, u32 wanted, Choose choose) {
    while (size > WARP) {
        Range range = choose(list, size, wanted);
        Entry items[ITEMS];
        fetch(items, list, size, threadIdx.x, blockDim.x);
        Sides sides = partition(items, size, range, list);
        u32 through = sides.before + sides.within;
        u32 begin = wanted <= sides.before ? 0 : wanted <= through ? sides.before : through;
        u32 end = wanted <= sides.before ? sides.before : wanted <= through ? through : size;
        list += begin;
        wanted -= begin;
        size = end - begin;
    }
    sort_few(list, size);
}

// The last launch, in which a block has all the candidates of a row. Mirrors `Rest` in partition.rs.
struct Rest {
    Lists lists;
    const Progress* progress;  // null if there were no rounds
    Goal goal;

    __device__ __forceinline__ Progress progress_of(const List& list) const {
        return progress ? progress[blockIdx.x] : goal.begin(list);
    }

    // Loads the candidates, and writes them out once select(tile, window) has done as `block_select`.
    template <class Select> __device__ __forceinline__ void settle(const Rows& rows, Select select) const {
        SHARED_DYNAMIC(tile, Entry);
        u32 row = blockIdx.x;
        List list = lists.of(rows, row);
        Progress so_far = progress_of(list);
        Window window = so_far.window;
        Entry items[ITEMS];
        list.load(items, list.all(), threadIdx.x, blockDim.x);
#pragma unroll
        for (u32 j = 0; j < ITEMS; j++) {
            if (items[j] != WORST) tile[j * blockDim.x + threadIdx.x] = items[j];
        }
        __syncthreads();
        // With no candidates, whatever is still listed wins.
        u32 won = window.candidates ? window.wanted : list.length;
        if (window.candidates) select(tile, window);

        Entry *winners = goal.winners.start(row), *losers = goal.losers.start(row);
        for (u32 i = threadIdx.x; i < list.length; i += blockDim.x) {
            if (i < won && winners) winners[so_far.won + i] = tile[i];
            if (i >= won && losers) losers[so_far.lost + (i - won)] = tile[i];
        }
        if (goal.thresholds && threadIdx.x == 0)
            goal.thresholds[row] = window.candidates ? tile[won - 1] : window.range.high;
    }
};

__device__ __forceinline__ Entry median_of_3(Entry a, Entry b, Entry c) { return max(min(a, b), min(max(a, b), c)); }
