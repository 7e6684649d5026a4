// The usual step, which has a small top-k. A cheap bound on the k-th best group leaves a few candidates,
// and they are ranked by counting. Every thread of the block makes the call.
#pragma once
#include "survivors.cuh"

// The bound lets under 2 k candidates through as a rule, and the lists have a place for each thread.
constexpr u32 MAX_FEW_K = THREADS / 4;

struct FewLists {
    Entry candidates[THREADS], ranked[THREADS];
    ulonglong2 survivors[THREADS];  // a token, and its weight in units
    u32 groups[THREADS];
};
static_assert(sizeof(FewLists) <= STAGED_BYTES);

// Lists the allowed tokens whose entries are at most `limit`, and returns their number, which is over
// THREADS if they do not fit. `counts` has two zeros in shared memory.
__device__ __forceinline__ u32 list_candidates(const Survivors& all, Entry limit, FewLists& lists, u32* counts) {
    for_each_group(all.bests, 0, all.end, [&](Entry best) {
        if (best > limit) return;
        u32 place = atomicAdd(&counts[0], 1u);
        if (place < THREADS) lists.groups[place] = index_of(best) / GROUP;
    });
    __syncthreads();
    u32 groups = counts[0];
    if (groups > THREADS) return groups;
    for (u32 first = warp_id(); first < groups; first += LOADS * WARPS) {
        u32 bits[LOADS], allowed[LOADS];
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            if (first + i * WARPS >= groups) break;
            u32 group = lists.groups[first + i * WARPS];
            bits[i] = all.scores.logits.bits(min(group * GROUP + lane_id(), all.scores.logits.n - 1));
            allowed[i] = all.scores.allowed(group);
        }
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            if (first + i * WARPS >= groups) break;
            u32 token = lists.groups[first + i * WARPS] * GROUP + lane_id();
            Entry entry = allowed[i] >> lane_id() & 1 ? pack(all.scores.key(token, bits[i]), token) : WORST;
            if (entry > limit) continue;
            u32 place = atomicAdd(&counts[1], 1u);
            if (place < THREADS) lists.candidates[place] = entry;
        }
    }
    __syncthreads();
    return counts[1];
}

// The first of `count` survivors, in order of id, at which the running weight exceeds this share of the
// whole. Up to eight threads share the sum before each. It ends with a barrier.
__device__ __forceinline__ Drawn draw_by_counting(const ulonglong2* survivors, u32 count, double share) {
    SHARED(drawn, Drawn);
    u32 shift = min(bit_width(THREADS - 1) - bit_width(count - 1), 3u), sharers = 1u << shift, own = threadIdx.x >> shift;
    if (warp_id() * WARP >> shift < count) {
        ulonglong2 mine = survivors[min(own, count - 1)];
        u64 before = 0, mass = 0;
#pragma unroll 4
        for (u32 i = threadIdx.x & (sharers - 1); i < count; i += sharers) {
            ulonglong2 other = survivors[i];
            mass += other.y, before += u32(other.x) < u32(mine.x) ? other.y : 0;
        }
        for (u32 distance = 1; distance < sharers; distance *= 2)
            before += __shfl_xor_sync(ALL_LANES, before, distance), mass += __shfl_xor_sync(ALL_LANES, mass, distance);
        if (threadIdx.x == own << shift && own < count && Sums{before, mine.y, mass}.reach(target_of(share, mass))) drawn = {u32(mine.x), mass};
    }
    __syncthreads();
    return drawn;
}

// Draws what the general path would, or returns false if k is large or too many candidates pass.
// `own_best` is the best of the groups that for_each_group gives this thread.
__device__ __forceinline__ bool draw_among_few(const Survivors& all, const Recipe& recipe, Entry own_best, Entry best_group, Units units,
                                               double share, Drawn& drawn) {
    SHARED_DYNAMIC(lists, FewLists);
    SHARED(counts, u32[2]);
    u32 k = recipe.top_k, ties = recipe.keep_ties ? ~0u : 0;
    if (k == 0 || k > MAX_FEW_K) return false;
    if (threadIdx.x < 2) counts[threadIdx.x] = 0;
    Entry bound = best_group;
    if (k > 1) bound = block_bound_of_best(own_best, k, lists->ranked);
    else __syncthreads();
    u32 count = list_candidates(all, min(all.limit, bound | (GROUP - 1) | ties), *lists, counts);
    if (count > THREADS) return false;

    rank_by_counting(lists->candidates, count, [&](Entry entry, u32 place) { lists->ranked[place] = entry; });
    __syncthreads();
    Entry mine = threadIdx.x < count ? lists->ranked[threadIdx.x] : WORST;
    bool survives = mine <= (lists->ranked[min(k, count) - 1] | ties);
    float weight = survives ? all.curve.weight(key_of(mine)) : 0;
    if (recipe.top_p < 1) {
        Sums sums = block_sums(units(weight));
        survives &= sums.before < top_p_target(recipe.top_p, sums.total);
    }
    // Rounding can make a worse token the heavier, so min-p takes weight away and leaves the prefix whole.
    if (survives) lists->survivors[threadIdx.x] = {index_of(mine), weight >= recipe.least_weight ? units(weight) : 0};
    drawn = draw_by_counting(lists->survivors, __syncthreads_count(survives), share);
    return true;
}
