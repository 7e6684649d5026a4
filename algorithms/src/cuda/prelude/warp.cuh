// What the 32 lanes of a warp do together. All of them must make each call, in a block of one
// dimension.

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = ~0u;

__device__ __forceinline__ u32 lane_id() { return threadIdx.x % WARP; }
__device__ __forceinline__ u32 warp_id() { return threadIdx.x / WARP; }
__device__ __forceinline__ u32 lanes_below() { return (1u << lane_id()) - 1; }

__device__ __forceinline__ u32 warp_sum(u32 value) { return __reduce_add_sync(ALL_LANES, value); }

// The hardware reduces 32 bits, so this finds the least key, then the least index that has it.
__device__ __forceinline__ Entry warp_min(Entry entry) {
    Entry least = 0;
#pragma unroll
    for (int shift = 8 * sizeof(Entry) - 32; shift >= 0; shift -= 32) {
        bool ties = entry >> shift >> 32 == least;
        least = least << 32 | __reduce_min_sync(ALL_LANES, ties ? u32(entry >> shift) : ~0u);
    }
    return least;
}

__device__ __forceinline__ Entry warp_max(Entry entry) { return ~warp_min(~entry); }

__device__ __forceinline__ u32 warp_inclusive_sum(u32 value) {
#pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        u32 below = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_id() >= distance) value += below;
    }
    return value;
}

// Gives each lane that wants one a place in a list whose length is `*count`, for one atomic.
__device__ __forceinline__ u32 warp_append(u32* count, bool wanted) {
    u32 wanting = __ballot_sync(ALL_LANES, wanted), first = 0;
    if (wanting == 0) return 0;
    if (lane_id() == 0) first = atomicAdd(count, u32(__popc(wanting)));
    return __shfl_sync(ALL_LANES, first, 0) + __popc(wanting & lanes_below());
}
