// Many blocks select a large k from a row's pool. A row has `parts` blocks in both kernels.
#include "pool.cuh"

constexpr u32 THREADS = 512;
// This allows 64 registers. Left to itself, ptxas spills a few to fit one more block.
constexpr u32 RESIDENT = sizeof(Key) == 4 ? 2 : 1;
// Six rounds cover a 32-bit key and its index, and the counts take 8 KiB.
constexpr Mirrored BIN_BITS = 11;
constexpr u32 BINS = 1 << BIN_BITS;

// The entries that a thread loads before it uses one. A block's batch makes one global atomic.
constexpr u32 ITEMS = 8;
constexpr Mirrored BATCH = 4096;
static_assert(BATCH == THREADS * ITEMS);

// One round of narrowing, or nothing if an earlier round was exact. `totals` has BINS zeros a row,
// before and after.
KERNEL_RESIDENT(auto_radix_round, THREADS, RESIDENT, Rows rows, Workspace workspace, u32* totals, u32 parts, u32 round) {
    SHARED(counts, u32[BINS]);
    u32 row = blockIdx.x / parts;
    rows = rows.as_for(row);
    if (rows.k == 0) return;
    RowState& state = workspace.states[row];
    Bracket bracket = {0, pack(WORST_KEY >> rows.order.shift, ~0u), 0, 0};
    if (round > 0) bracket = state.bracket;
    if (bracket.through == rows.k) return;

    totals += u64(row) * BINS;
    Pool pool = pool_of(rows, row, workspace).slice(blockIdx.x % parts, parts);
    Bins<BINS> bins(Range{bracket.low, bracket.high});
    bins.count(counts, THREADS, [&](auto add) {
        pool([&](Entry entry) {
            if (bins.range.holds(entry)) add(entry);
        });
    });
    Bins<BINS>::add_counts(totals, counts, THREADS);
    if (!is_last_block(&state.arrivals, parts)) return;
    Bin chosen = Bins<BINS>::find(totals, rows.k - bracket.below, THREADS);
    u32 below = bracket.below + chosen.before;
    bracket = {bins[chosen.number].low, bins[chosen.number].high, below, below + chosen.within};
    for (u32 bin = threadIdx.x; bin < BINS; bin += THREADS) totals[bin] = 0;
    if (threadIdx.x == 0) state.bracket = bracket, state.gathered = 0;
}

// Writes the k entries through the bracket's end: to `winners`, or as the answer if that is null.
KERNEL_RESIDENT(auto_radix_gather, THREADS, RESIDENT, Rows rows, Answer answer, Workspace workspace, Entry* winners,
                u32 parts) {
    SHARED(first_place, u32);
    u32 row = blockIdx.x / parts;
    rows = rows.as_for(row);
    if (rows.k == 0) return;
    RowState& state = workspace.states[row];
    Pool pool = pool_of(rows, row, workspace);
    Entry limit = state.bracket.high;
    for (u64 start = u64(blockIdx.x % parts) * BATCH; start < pool.end; start += u64(parts) * BATCH) {
        u32 size = u32(min(pool.end - start, u64(BATCH))), wins = 0;
        Entry mine[ITEMS];
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            u32 i = item * THREADS + threadIdx.x;
            mine[item] = i < size ? pool[u32(start) + i] : WORST;
        }
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) wins |= u32(mine[item] <= limit && mine[item] != WORST) << item;
        Scan scan = block_scan(__popc(wins));
        if (threadIdx.x == 0) first_place = atomicAdd(&state.gathered, scan.total);
        __syncthreads();

        // A warp fills its places item by item, so that its writes are coalesced.
        u32 next = first_place + __shfl_sync(ALL_LANES, scan.before, 0);
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            u32 winning = __ballot_sync(ALL_LANES, wins >> item & 1), place = next + __popc(winning & lanes_below());
            next += __popc(winning);
            if (!(wins >> item & 1)) continue;
            if (winners) winners[row * rows.places + place] = mine[item];
            else answer.write_entry(rows, row, place, mine[item]);
        }
    }
}
