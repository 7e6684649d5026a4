// The tokens of a row that no filter has dropped yet. Every thread of a block makes each call.
#pragma once
#include "crossing.cuh"
#include "scores.cuh"

// The most survivors that are copied to shared memory. With the rest that is 91 KiB, which is within
// every supported GPU's limit.
constexpr u32 MAX_STAGED = 8192;
// Groups are listed this many at a time: all those of a vocabulary of 2^17.
constexpr u32 SPAN = 4096;
// The loads that a thread has in flight. The groups that a k of 128 needs then take one trip to L2.
constexpr u32 LOADS = 8;
// Rounding can make a worse token the heavier by a few parts in 10^7, which is far less than this.
constexpr float SLACK = 0.99f;

// A token's weight, with the very bits that sampler/weight.rs gives it.
struct Curve {
    float best, scale, series[7];

    __device__ __forceinline__ float weight(u32 key) const {
        constexpr float LEAST_EXPONENT = -125.0f, ROUNDER = 12582912.0f;
        float score = score_of_key(key), exponent = score == best ? 0.0f : __fmul_rn(score - best, scale);
        float rounded = exponent + ROUNDER, fraction = exponent - (rounded - ROUNDER), power = series[0];
#pragma unroll
        for (u32 i = 1; i < 7; i++) power = __fmul_rn(power, fraction) + series[i];
        float weight = __uint_as_float(__float_as_uint(power) + (__float_as_uint(rounded) << 23));
        return exponent >= LEAST_EXPONENT ? weight : 0.0f;
    }
};

// Weights are summed in fixed point, where 1 is the greatest power of two that n times is under 2^63.
struct Units {
    float one;

    __device__ __forceinline__ explicit Units(u32 n) : one(float(u64(1) << (31 + __clz(n)))) {}
    __device__ __forceinline__ u64 operator()(float weight) const { return u64(weight * one); }
};

// The running sums, in units, at which top-p stops and at which a draw stops.
__device__ __forceinline__ u64 top_p_target(double top_p, u64 mass) { return max(__double2ull_ru(top_p * double(mass)), u64(1)); }
__device__ __forceinline__ u64 target_of(double share, u64 mass) { return min(u64(share * double(mass)) + 1, mass); }

// A token, and the weight of all survivors in units.
struct Drawn {
    u32 token;
    u64 mass;
};

// Calls visit(entry) for each group in [begin, end) that allows a token. The entry has the group's
// best key and its first token, so no token of the group has a lesser one.
template <class Visit> __device__ __forceinline__ void for_each_group(const u32* bests, u32 begin, u32 end, Visit visit) {
    for (u32 first = begin + threadIdx.x; first < end; first += LOADS * THREADS) {
        u32 keys[LOADS];
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) keys[i] = first + i * THREADS < end ? __ldg(bests + first + i * THREADS) : BARRED;
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            if (keys[i] != BARRED) visit(pack(keys[i], (first + i * THREADS) * GROUP));
        }
    }
}

using Staged = List<Entry, MAX_STAGED>;
using Groups = List<u16, SPAN>;
// The kernel's dynamic shared memory.
constexpr Mirrored STAGED_BYTES = 65544;
static_assert(sizeof(Staged) == STAGED_BYTES);

// A survivor is an allowed token in the groups [begin, end), whose entry is at most `limit` and whose
// weight is at least `least`. A filter only ever tightens these.
struct Survivors {
    Scores scores;
    Curve curve;
    const u32* bests;
    u32 begin, end;
    Entry limit = pack(BARRED, 0) - 1;
    float least = 0x1p-126f;
    u32 staged = ~0u;  // over MAX_STAGED until they are

    // Shares calls of visit(entry, weight) among the block. `visit` holds no barrier or warp operation.
    template <class Visit> __device__ __forceinline__ void for_each(Visit visit) const {
        auto offer = [&](Entry entry) {
            if (entry > limit) return;
            float weight = curve.weight(key_of(entry));
            if (weight >= least) visit(entry, weight);
        };
        if (staged > MAX_STAGED) return read_row(offer);
        SHARED_DYNAMIC(list, Staged);
        for (u32 i = threadIdx.x; i < staged; i += THREADS) {
            Entry entry = list->items[i];
            if (index_of(entry) / GROUP - begin < end - begin) offer(entry);
        }
    }

    // Copies them to shared memory if they fit, and the row is then read no more.
    __device__ __forceinline__ void stage() {
        if (staged <= MAX_STAGED) return;
        SHARED_DYNAMIC(list, Staged);
        list->clear();
        bool room = true;
        for_each([&](Entry entry, float) { room = room && list->add(entry); });
        staged = list->count();
    }

    // The groups from `start` whose best score shows that they may hold a survivor.
    __device__ __forceinline__ const Groups& list_groups(u32 start) const {
        SHARED(groups, Groups);
        groups.clear();
        for_each_group(bests, start, min(end, start + SPAN), [&](Entry best) {
            if (best <= limit && curve.weight(key_of(best)) >= SLACK * least) groups.add(u16(index_of(best) / GROUP));
        });
        return groups;
    }

    template <class Offer> __device__ __forceinline__ void read_row(Offer& offer) const {
        for (u32 start = begin; start < end; start += SPAN) {
            const Groups& groups = list_groups(start);
            for (u32 first = warp_id(), count = groups.count(); first < count; first += LOADS * WARPS) {
                u32 tokens[LOADS], bits[LOADS];
#pragma unroll
                for (u32 i = 0; i < LOADS; i++) {
                    tokens[i] = first + i * WARPS < count ? groups.items[first + i * WARPS] * GROUP + lane_id() : ~0u;
                    bool present = tokens[i] < scores.logits.n;
                    bits[i] = present ? scores.logits.bits(tokens[i]) : 0;
                    if (!present || !(scores.allowed(tokens[i] / GROUP) >> lane_id() & 1)) tokens[i] = ~0u;
                }
                // Unrolled, this loop makes the kernel slow to compile. Moving the arrays down at each
                // turn keeps their indices fixed, and so keeps them in registers.
#pragma unroll 1
                for (u32 turn = 0; turn < LOADS; turn++) {
                    if (tokens[0] != ~0u) offer(pack(scores.key(tokens[0], bits[0]), tokens[0]));
#pragma unroll
                    for (u32 i = 0; i + 1 < LOADS; i++) tokens[i] = tokens[i + 1], bits[i] = bits[i + 1];
                }
            }
        }
    }
};
