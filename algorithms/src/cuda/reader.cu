// Kernels that read memory and select nothing.

constexpr Mirrored THREADS = 512;
// Loads that a thread has in flight. One each would leave DRAM's bandwidth partly unused.
constexpr u32 LOADS = 4;

// Calls visit(bits, position) for each 16 aligned bytes, and for each 2 bytes before and after them.
template <class Visit>
__device__ __forceinline__ void read_all(const u16* halves, u64 count, Visit visit) {
    u64 rank = u64(blockIdx.x) * THREADS + threadIdx.x, ranks = u64(gridDim.x) * THREADS;
    u64 head = min(count, (0 - u64(halves)) % 16 / 2), vectors = (count - head) / 8;
    if (rank < count - 8 * vectors) {
        u64 at = rank < head ? rank : rank + 8 * vectors;
        visit(make_uint4(halves[at], 0, 0, 0), at);
    }
    const uint4* body = reinterpret_cast<const uint4*>(halves + head);
    u64 i = rank;
    for (; i + (LOADS - 1) * ranks < vectors; i += LOADS * ranks) {
        uint4 loaded[LOADS];
#pragma unroll
        for (u32 j = 0; j < LOADS; j++) loaded[j] = __ldg(body + i + j * ranks);
#pragma unroll
        for (u32 j = 0; j < LOADS; j++) visit(loaded[j], head + 8 * (i + j * ranks));
    }
    for (; i < vectors; i += ranks) visit(__ldg(body + i), head + 8 * i);
}

// The compiler must keep the loads, since it cannot know that `rare` is all but never met.
KERNEL(reader_read, THREADS, const u16* halves, u64 count, u32 rare, u32* sink) {
    u32 folded = 0;
    read_all(halves, count, [&](uint4 bits, u64) { folded ^= bits.x ^ bits.y ^ bits.z ^ bits.w; });
    if (folded == rare) atomicAdd(sink, 1u);
}

// One to one, so a change of any one word changes the result.
__device__ __forceinline__ u32 mix(u32 state, u32 word) {
    state = (state ^ word) * 0x9e3779b1u;
    return state ^ state >> 15;
}

// A sum needs no order among threads, and mixing in the position exposes values that were moved.
KERNEL(reader_digest, THREADS, const u16* halves, u64 count, u32* digest) {
    u32 sum = 0;
    read_all(halves, count, [&](uint4 bits, u64 at) {
        sum += mix(mix(mix(mix(mix(u32(at >> 32), u32(at)), bits.x), bits.y), bits.z), bits.w);
    });
    sum = warp_sum(sum);
    if (lane_id() == 0) atomicAdd(digest, sum);
}
