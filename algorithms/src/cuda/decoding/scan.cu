// The one pass that the whole GPU makes over the logits: it notes the best allowed score of each
// group. The mask decides what is loaded, so a masked logit is not read.
#include "scores.cuh"

constexpr Mirrored WARPS = 4;

// A warp reads its `span` groups, with every load in flight before one is used. `words` has the
// tokens to read in each group, and `first` is this lane's token in the first.
template <class Bits> __device__ __forceinline__ u32 best_of_group(const Scores& scores, const u32* words, u32 first, u32 span) {
    const Bits* logits = reinterpret_cast<const Bits*>(scores.logits.bytes) + first;
    u32 wanted = 0, bits[WARP], best = BARRED;
#pragma unroll
    for (u32 i = 0; i < WARP; i++) wanted |= i < span ? (words[i] >> lane_id() & 1) << i : 0;
#pragma unroll
    for (u32 i = 0; i < WARP; i++) bits[i] = wanted >> i & 1 ? __ldg(logits + i * GROUP) : 0;
#pragma unroll
    for (u32 i = 0; i < WARP; i++) {
        if (i >= span) break;
        u32 key = __reduce_min_sync(ALL_LANES, wanted >> i & 1 ? key_of_score(scores.widen(bits[i])) : BARRED);
        if (i == lane_id()) best = key;
    }
    return best;
}

// A block takes one of a row's `tiles`, and a warp `span` groups of that, one for each of its first lanes.
// A small span spreads a few rows over more multiprocessors.
KERNEL(decoding_scan, WARPS * WARP, Rows rows, Batch batch, u32 tiles, u32 span) {
    SHARED(unbiased, u32[WARPS * WARP]);
    span = fixed_size(span);
    u32 row = blockIdx.x / tiles, first_group = (blockIdx.x % tiles * WARPS + warp_id()) * span, group = first_group + lane_id();
    Scores scores = scores_of(rows, batch, row);
    bool present = lane_id() < span && group < scores.groups();
    u32 allowed = present ? scores.allowed(group) : 0;
    u32 biased = allowed && scores.biased ? allowed & scores.biased[group].x : 0;
    unbiased[threadIdx.x] = allowed & ~biased;
    __syncwarp();

    u32 best = BARRED;
    if (__any_sync(ALL_LANES, allowed != biased)) {
        const u32* words = unbiased + warp_id() * WARP;
        u32 first = first_group * GROUP + lane_id();
        best = scores.logits.order.is_wide() ? best_of_group<u32>(scores, words, first, span) : best_of_group<u16>(scores, words, first, span);
    }
    // Biased tokens are few as a rule, so a group's own thread takes them.
    for (; biased; biased &= biased - 1) best = min(best, scores.key(group * GROUP + __ffs(biased) - 1));
    if (present) batch.bests[u64(row) * batch.groups + group] = best;
}
