// A warp keeps its best k in registers. An array of N registers in each lane is one list of 32 N
// entries, in which register r of lane l has the place 32 r + l. Every index into such an array is
// a constant once its loop is unrolled, or the array would go to local memory.

#include "funnel.cuh"

constexpr Mirrored WARPS = 4;

// The steps of a bitonic merge that pair lanes, for runs of `run` places. A run whose place has the
// bit `reversed` comes out worst first.
template <u32 N> __device__ __forceinline__ void exchange_lanes(Entry (&list)[N], u32 run, u32 reversed) {
#pragma unroll 1
    for (u32 apart = min(run, WARP) / 2; apart > 0; apart /= 2) {
#pragma unroll
        for (u32 r = 0; r < N; r++) {
            Entry other = __shfl_xor_sync(ALL_LANES, list[r], apart);
            bool wants_worse = bool(lane_id() & apart) != bool((r * WARP + lane_id()) & reversed);
            if ((other < list[r]) != wants_worse) list[r] = other;
        }
    }
}

// The steps before those, which pair registers that are APART or less from each other.
template <u32 APART, u32 N>
__device__ __forceinline__ void exchange_registers(Entry (&list)[N], u32 run, u32 reversed) {
    if constexpr (APART > 0) {
        if (APART * WARP < run) {
#pragma unroll
            for (u32 r = 0; r < N; r++) {
                if (r & APART) continue;
                Entry a = list[r], b = list[r | APART];
                bool swap = (b < a) != bool(r * WARP & reversed);
                list[r] = swap ? b : a;
                list[r | APART] = swap ? a : b;
            }
        }
        exchange_registers<APART / 2>(list, run, reversed);
    }
}

template <u32 N> __device__ __forceinline__ void merge_runs(Entry (&list)[N], u32 run, u32 reversed) {
    exchange_registers<N / 2>(list, run, reversed);
    exchange_lanes(list, run, reversed);
}

// KEPT registers hold the warp queue, and WAITING more each lane's own.
template <u32 KEPT, u32 WAITING> struct Queues {
    Entry kept[KEPT];        // sorted, and the last k are the best so far
    Entry waiting[WAITING];  // in no order
    Entry threshold;
    u32 count;

    // The spare places come first and hold 0, which nothing beats. So the k-th best is always last.
    __device__ __forceinline__ explicit Queues(u32 spare) : threshold(WORST) {
#pragma unroll
        for (u32 r = 0; r < KEPT; r++) kept[r] = r * WARP + lane_id() < spare ? 0 : WORST;
        clear_waiting();
    }

    __device__ __forceinline__ void clear_waiting() {
#pragma unroll
        for (u32 r = 0; r < WAITING; r++) waiting[r] = WORST;
        count = 0;
    }

    __device__ __forceinline__ void offer(Entry entry) {
        if (entry >= threshold) return;
#pragma unroll
        for (u32 r = WAITING - 1; r > 0; r--) waiting[r] = waiting[r - 1];
        waiting[0] = entry;
        count++;
    }

    // Sorts the lanes' queues, of which only the first `used` places can hold anything, and lays them
    // reversed against the end of the warp's. The better of each pair make a bitonic list.
    __device__ __forceinline__ void merge(u32 used) {
#pragma unroll 1
        for (u32 run = 2; run <= WAITING * WARP && run / 2 < used; run *= 2) merge_runs(waiting, run, run);
#pragma unroll
        for (u32 r = 0; r < (KEPT < WAITING ? KEPT : WAITING); r++)
            kept[KEPT - 1 - r] = min(kept[KEPT - 1 - r], __shfl_xor_sync(ALL_LANES, waiting[r], WARP - 1));
        merge_runs(kept, KEPT * WARP, 0);
        threshold = __shfl_sync(ALL_LANES, kept[KEPT - 1], WARP - 1);
        clear_waiting();
    }
};

template <u32 KEPT, u32 WAITING>
__device__ __forceinline__ void keep_best(const Rows& rows, const Answer& answer, const Level& level) {
    constexpr u32 LOADS = 4;
    u32 team = warp_of_grid(), row = level.parts.row(team), spare = KEPT * WARP - rows.k;
    if (row >= rows.count) return;
    List list = level.from.of(rows, row);
    Span part = level.parts.span(team, list.length);

    Queues<KEPT, WAITING> queues(spare);
    for (u64 done = 0; done < part.size; done += LOADS * WARP) {
        Entry items[LOADS];
        Span batch = part.cut(done, LOADS * WARP);
        list.load(items, batch, lane_id(), WARP);
        // The merge is long, so it is compiled once: this loop stays rolled, and the items move.
#pragma unroll 1
        for (u32 offered = 0; offered < batch.size; offered += WARP) {
            queues.offer(items[0]);
#pragma unroll
            for (u32 j = 1; j < LOADS; j++) items[j - 1] = items[j];
            bool is_last = done + offered + WARP >= part.size;
            if (is_last || __any_sync(ALL_LANES, queues.count == WAITING)) queues.merge(part.size);
        }
    }

    // This loop stays rolled too. It indexes a copy, so that the queue itself can stay in registers.
    Entry best[KEPT];
#pragma unroll
    for (u32 r = 0; r < KEPT; r++) best[r] = queues.kept[r];
#pragma unroll 1
    for (u32 place = lane_id(); place < KEPT * WARP; place += WARP) {
        if (place >= spare) level.put(rows, answer, team, place - spare, best[place / WARP]);
    }
}

// A longer warp queue is dearer to merge into, so more entries wait for each merge.
// Asking for just one resident block lets the compiler take all the registers that it needs.
#define WARP_SELECT(k, waiting)                                                                \
    KERNEL_RESIDENT(warp_select_##k, WARPS * WARP, 1, Rows rows, Answer answer, Level level) { \
        keep_best<k / WARP, waiting>(rows, answer, level);                                     \
    }
WARP_SELECT(32, 2)
WARP_SELECT(64, 2)
WARP_SELECT(128, 4)
WARP_SELECT(256, 4)
WARP_SELECT(512, 8)
WARP_SELECT(1024, 8)
WARP_SELECT(2048, 8)
