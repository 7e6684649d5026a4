// A block filters one row, draws its token, and advances its state. The rules are those of
// decoding/sampler/mod.rs.
#include "few.cuh"

// What a row that cannot be drawn from has in place of a token.
constexpr Mirrored NOTHING_ALLOWED = 4294967295;
constexpr Mirrored ALL_MINUS_INFINITY = 4294967294;
constexpr Mirrored HAS_NAN = 4294967293;
constexpr Mirrored UNMARKABLE = 4294967292;

// The draw first chooses among this many ranges of tokens.
constexpr u32 RANGE_BITS = 6;
static_assert(BINS == GROUP << RANGE_BITS);

// Mirrors sampler/random.rs.
__device__ __forceinline__ u64 mix(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
    return bits ^ bits >> 31;
}

__device__ __forceinline__ double uniform(u64 seed, u64 draws) {
    return double(mix(mix(seed) + (draws + 1) * 0x9e3779b97f4a7c15ull) >> 11) * 0x1p-53;
}

// The k best groups hold k tokens that are no worse than the best of the k-th, and so hold the top k.
__device__ __forceinline__ void keep_top_k(Survivors& survivors, Entry best_group, u32 k, bool keep_ties) {
    u32 ties = keep_ties ? ~0u : 0;
    Entry kth_group = k == 1 ? best_group : k >= survivors.end ? WORST : crossing(k, [&](auto visit) {
        for_each_group(survivors.bests, 0, survivors.end, [&](Entry best) { visit(best, 1); });
    });
    survivors.limit = min(survivors.limit, kth_group | (GROUP - 1) | ties);
    survivors.stage();
    Entry kth = crossing(k, [&](auto visit) { survivors.for_each([&](Entry entry, float) { visit(entry, 1); }); });
    survivors.limit = min(survivors.limit, kth | ties);
}

__device__ __forceinline__ void keep_top_p(Survivors& survivors, Units units, double top_p, float least_weight) {
    u64 own = 0;
    survivors.for_each([&](Entry, float weight) { own += units(weight); });
    u64 total = block_sums(own).total;
    double mass = double(total);
    // Even n tokens lighter than this weigh less than top-p drops. The best weighs 1.
    float negligible = fminf(float((1 - top_p) * mass) / units.one / float(survivors.scores.logits.n), 1.0f);
    survivors.least = SLACK * fmaxf(negligible, least_weight);
    survivors.stage();
    Entry last = crossing(top_p_target(top_p, total), [&](auto visit) {
        survivors.for_each([&](Entry entry, float weight) { visit(entry, units(weight)); });
    });
    survivors.limit = min(survivors.limit, last);
}

// The first survivor, in order of id, at which the running weight exceeds this share of the whole.
// One pass weighs the ranges. Each has a bin for each lane, so that a warp's additions never collide.
__device__ __forceinline__ Drawn draw(Survivors& survivors, Units units, double share) {
    u32 shift = max(32 - __clz(survivors.end - 1), int(RANGE_BITS)) - RANGE_BITS;
    Histogram& histogram = empty_histogram();
    survivors.for_each([&](Entry entry, float weight) {
        histogram.add((index_of(entry) / GROUP >> shift) * GROUP + index_of(entry) % GROUP, units(weight));
    });
    Sums sums = histogram.sums();
    u64 target = target_of(share, sums.total);

    constexpr u32 THREADS_A_RANGE = GROUP / OWN_BINS;
    u64 before_range = __shfl_sync(ALL_LANES, sums.before, lane_id() / THREADS_A_RANGE * THREADS_A_RANGE);
    u64 rest = block_min(sums.reach(target) ? target - before_range : WORST);
    survivors.begin = u32(block_min(sums.reach(target) ? threadIdx.x / THREADS_A_RANGE : WORST)) << shift;
    survivors.end = min(survivors.end, survivors.begin + (1u << shift));
    u64 token = crossing(rest, [&](auto visit) {
        survivors.for_each([&](Entry entry, float weight) { visit(index_of(entry), units(weight)); });
    });
    return {u32(token), sums.total};
}

// The sign is extended, so that what stands in for a token is negative as a signed number of either width.
__device__ __forceinline__ void store_token(const Answer& answer, u32 row, u32 token) {
    if (answer.wide_indices) static_cast<long long*>(answer.indices)[row] = int(token);
    else static_cast<u32*>(answer.indices)[row] = token;
}

// The dynamic shared memory has STAGED_BYTES. Left to itself, ptxas may spill to fit a second block.
KERNEL_RESIDENT(decoding_draw, THREADS, 1, Rows rows, Batch batch, Answer answer) {
    SHARED(recipe, Recipe);
    u32 row = blockIdx.x;
    if (threadIdx.x == WARP) recipe = batch.recipes[row];
    Scores scores = scores_of(rows, batch, row);
    const u32* bests = batch.bests + u64(row) * batch.groups;
    float* probabilities = static_cast<float*>(answer.values);

    // NaN ranks first, so the best score shows everything that can be wrong with a row.
    Entry own_best = WORST;
    for_each_group(bests, 0, scores.groups(), [&](Entry best) { own_best = min(own_best, best); });
    Entry best_group = block_min(own_best);
    u32 best = key_of(best_group);
    if (best == NAN_KEY || best >= MINUS_INFINITY_KEY) {
        if (threadIdx.x > 0) return;
        store_token(answer, row, best == NAN_KEY ? HAS_NAN : best == BARRED ? NOTHING_ALLOWED : ALL_MINUS_INFINITY);
        probabilities[row] = 0;
        return;
    }

    Curve curve = {score_of_key(best), recipe.scale, {}};
#pragma unroll
    for (u32 i = 0; i < 7; i++) curve.series[i] = batch.series[i];
    Survivors survivors = {scores, curve, bests, 0, scores.groups()};
    Units units(rows.n);
    double share = uniform(recipe.seed, recipe.draws);
    Drawn drawn;
    if (!draw_among_few(survivors, recipe, own_best, best_group, units, share, drawn)) {
        if (recipe.top_k) keep_top_k(survivors, best_group, recipe.top_k, recipe.keep_ties);
        if (recipe.top_p < 1) keep_top_p(survivors, units, recipe.top_p, recipe.least_weight);
        survivors.least = fmaxf(survivors.least, recipe.least_weight);
        drawn = draw(survivors, units, share);
    }

    if (threadIdx.x > 0) return;
    Cursor& cursor = batch.cursors[row];
    u32 written = drawn.token;
    if (const Table* table = cursor.table) {
        if (!table->allows(cursor, written)) written = table->allows(cursor, table->marker) ? table->marker : UNMARKABLE;
        if (written != UNMARKABLE) table->advance(cursor, written);
    }
    store_token(answer, row, written);
    probabilities[row] = written == UNMARKABLE ? 0 : curve.weight(scores.key(drawn.token)) * units.one / float(drawn.mass);
    batch.recipes[row].draws = recipe.draws + 1;
}
