// A warp selects up to 8 of up to 256 values, as an expert router does.
//
// Each lane holds two groups of four values in registers. The k best values lie in the k best groups,
// which have a value for each lane at most. Both steps take k rounds of one reduction. Equal keys would
// win a round together, and the step is then made again with slower rounds that give a tie to the
// lowest lane. That is right because lanes hold their values in the order of their indices.
#include "vectors.cuh"

constexpr Mirrored WARPS = 8;
constexpr Mirrored MAX_N = 256;
constexpr Mirrored MAX_K = 8;
constexpr u32 GROUP = 4;
static_assert(MAX_N == 2 * GROUP * WARP && MAX_K * GROUP == WARP);

// The bits of a lane's values, one to a word. Those past the row's end repeat its last.
struct Groups {
    uint4 first, second;
};

__device__ __forceinline__ Groups load_groups(const Row& row, u32 start) {
    if ((u32(u64(row.bytes)) % 16 | row.n % (2 * GROUP)) != 0) {
        auto at = [&](u32 i) { return row.bits(min(start + i, row.n - 1)); };
        return {{at(0), at(1), at(2), at(3)}, {at(4), at(5), at(6), at(7)}};
    }
    auto vectors = reinterpret_cast<const uint4*>(row.bytes + min(start, row.n - 2 * GROUP) * (row.order.key_bits() / 8));
    uint4 v = __ldg(vectors);
    if (row.order.is_wide()) return {v, __ldg(vectors + 1)};
    return {{v.x, v.x >> 16, v.y, v.y >> 16}, {v.z, v.z >> 16, v.w, v.w >> 16}};
}

__device__ __forceinline__ u32 best_key(const Order& order, uint4 group) {
    if (order.sign) return order.key(better_floats(order, better_floats(order, group.x, group.y), better_floats(order, group.z, group.w)));
    return min(min(order.key(group.x), order.key(group.y)), min(order.key(group.z), order.key(group.w)));
}

// A 16-bit key has room for an index under it, and then never ties.
__device__ __forceinline__ u32 with_index(const Order& order, u32 key, u32 index) { return order.is_wide() ? key : key << 16 | index; }

// Whether this is the lowest lane that has the best key, of those that have one.
__device__ __forceinline__ bool wins(bool has, u32 key) {
    bool best = (key == __reduce_min_sync(ALL_LANES, key)) & has;
    return !(__ballot_sync(ALL_LANES, best) & lanes_below()) & best;
}

// How many of this lane's `own` groups, whose keys are `better` and `worse`, are taken. At most MAX_K are,
// and the k best among them. A group that is absent has the worst key.
__device__ __forceinline__ u32 groups_taken(u32 better, u32 worse, u32 own, u32 k) {
    u32 key = better, next = worse, cut = 0;
#pragma unroll
    for (u32 round = 0; round < MAX_K; round++) {
        if (round < k && key == (cut = __reduce_min_sync(ALL_LANES, key))) key = next, next = WORST_KEY;
    }
    u32 taken = min((better <= cut) + (worse <= cut), own);
    if (warp_sum(taken) <= MAX_K) return taken;
    taken = 0;
#pragma unroll 1
    for (u32 round = 0; round < k; round++) {
        if (wins(taken < own, better)) better = worse, worse = WORST_KEY, taken++;
    }
    return taken;
}

// The place of this lane's key among all, or k if that is later or it has none.
__device__ __forceinline__ u32 place_of(bool has, u32 key, u32 k) {
    u32 left = key, place = k;
#pragma unroll
    for (u32 round = 0; round < MAX_K; round++) {
        if (round < k && left == __reduce_min_sync(ALL_LANES, left)) left = WORST_KEY, place = round;
    }
    if (__popc(__ballot_sync(ALL_LANES, place < k)) == int(k)) return place;
    place = k;
#pragma unroll 1
    for (u32 round = 0; round < k; round++) {
        if (wins(has, key)) has = false, key = WORST_KEY, place = round;
    }
    return place;
}

KERNEL(auto_router, WARPS * WARP, Rows rows, Answer answer) {
    struct Chosen {
        uint4 groups[MAX_K];
        u32 starts[MAX_K];
    };
    SHARED(of_warp, Chosen[WARPS]);
    u32 row = blockIdx.x * WARPS + warp_id(), lane = lane_id(), start = 2 * GROUP * lane, rounds = fixed_size(rows.k);
    if (row >= rows.count) return;
    rows = rows.as_for(row);
    if (rows.k == 0) return;
    const Order& order = rows.order;
    Groups groups = load_groups(rows[row], start);
    // Repeats of the last value do not change its group's best. Groups past it are left out.
    u32 own = (start < rows.n) + (start + GROUP < rows.n);
    u32 first = own > 0 ? with_index(order, best_key(order, groups.first), start) : WORST_KEY;
    u32 second = own > 1 ? with_index(order, best_key(order, groups.second), start + GROUP) : WORST_KEY;
    u32 taken = groups_taken(min(first, second), max(first, second), own, rounds);

    Chosen& chosen = of_warp[warp_id()];
    u32 some = __ballot_sync(ALL_LANES, taken > 0), both = __ballot_sync(ALL_LANES, taken > 1);
    u32 slot = __popc(some & lanes_below()) + __popc(both & lanes_below());
    bool takes_first = taken > (second < first), takes_second = taken > takes_first;
    if (takes_first) chosen.groups[slot] = groups.first, chosen.starts[slot] = start;
    if (takes_second) chosen.groups[slot + takes_first] = groups.second, chosen.starts[slot + takes_first] = start + GROUP;
    __syncwarp();

    u32 bits = 0, index = ~0u;
    if (lane < GROUP * (__popc(some) + __popc(both))) {
        bits = reinterpret_cast<const u32*>(chosen.groups)[lane];
        index = chosen.starts[lane / GROUP] + lane % GROUP;
    }
    bool has = index < rows.n;
    u32 place = place_of(has, has ? with_index(order, order.key(bits), index) : WORST_KEY, rounds);
    if (place < rows.k) answer.store(rows, row, place, index, bits);
}
