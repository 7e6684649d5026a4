// A row's scores: each logit as a float, plus its bias. They are worked out where they are needed,
// so the row is never copied.
#pragma once
#include "table.cuh"

// A group is the tokens of one word of a mask, which a warp reads in one request.
constexpr Mirrored GROUP = 32;

// Scores have the keys of floats of which the largest is wanted. No float has the last key.
constexpr u32 NAN_KEY = 0, MINUS_INFINITY_KEY = 0xff7fffff, BARRED = ~0u;
constexpr u32 SIGN = 0x80000000, INFINITY_BITS = 0x7f800000;

__device__ __forceinline__ u32 key_of_score(float score) {
    return Order{SIGN, INFINITY_BITS, ~SIGN, NAN_KEY, 0, 1}.key(__float_as_uint(score));
}

__device__ __forceinline__ float score_of_key(u32 key) {
    u32 number = key ^ ~SIGN;
    return __uint_as_float(number & SIGN ? SIGN - number : number);
}

// A row's settings, and its number of draws. Mirrors `Recipe` in recipe.rs.
struct Recipe {
    const uint2* biased;  // for each group, its biased tokens and the place of their first amount; or null
    const float* amounts;
    u64 seed, draws;
    double top_p;
    float scale, least_weight;
    u32 top_k, keep_ties;  // a top_k of 0 is off
};

// Mirrors `Batch` in mod.rs.
struct Batch {
    Recipe* recipes;
    Cursor* cursors;
    const u32* masks;  // the caller's, or null
    u32* bests;        // the best key of each group
    u32 groups;        // of a row, in both of those
    float series[7];
};

struct Scores {
    Row logits;  // cut to the tokens that the table's mask covers
    const u32 *table_mask, *given_mask;
    const uint2* biased;
    const float* amounts;

    __device__ __forceinline__ u32 groups() const { return ceil_div(logits.n, GROUP); }

    // The tokens of a group that the masks allow.
    __device__ __forceinline__ u32 allowed(u32 group) const {
        u32 left = logits.n - group * GROUP, word = left < GROUP ? (1u << left) - 1 : ~0u;
        return word & (table_mask ? table_mask[group] : ~0u) & (given_mask ? given_mask[group] : ~0u);
    }

    // The logit with these bits. An f16's magnitude, moved to a float's place, is 2^112 too small.
    __device__ __forceinline__ float widen(u32 bits) const {
        if (logits.order.infinity == INFINITY_BITS) return __uint_as_float(bits << logits.order.shift);
        u32 magnitude = (bits & 0x7fff) << 13, finite = __float_as_uint(__uint_as_float(magnitude) * 0x1p112f);
        return __uint_as_float((magnitude < 0x7c00 << 13 ? finite : magnitude | INFINITY_BITS) | (bits << 16 & SIGN));
    }

    // The key of an allowed token whose logit has these bits.
    __device__ __forceinline__ u32 key(u32 token, u32 bits) const {
        uint2 group = biased ? biased[token / GROUP] : uint2{};
        u32 bit = 1u << token % GROUP;
        if (!(group.x & bit)) return key_of_score(widen(bits));
        float amount = amounts[group.y + __popc(group.x & (bit - 1))];
        return __float_as_uint(amount) == (SIGN | INFINITY_BITS) ? BARRED : key_of_score(widen(bits) + amount);
    }

    __device__ __forceinline__ u32 key(u32 token) const { return key(token, logits.bits(token)); }
};

// One thread follows the pointers for the block. Every thread makes the call, once. It holds a barrier.
__device__ __forceinline__ Scores scores_of(const Rows& rows, const Batch& batch, u32 row) {
    SHARED(found, Scores);
    if (threadIdx.x == 0) {
        const Table* table = batch.cursors[row].table;
        Row logits = rows[row];
        if (table && table->format.words < batch.groups) logits.n = table->format.words * GROUP;
        found = {logits, table ? table->draw_mask(batch.cursors[row]) : nullptr,
                 batch.masks ? batch.masks + u64(row) * batch.groups : nullptr, batch.recipes[row].biased,
                 batch.recipes[row].amounts};
    }
    __syncthreads();
    Scores scores = found;
    scores.logits.order = rows.order.fixed();
    return scores;
}
