// The one pass over a long row: it lists the values that are no worse than the threshold. That is an
// entry, so a tie passes only if it is no later in the row, and even a row of equal values lists few.
#include "vectors.cuh"
#include "workspace.cuh"

constexpr u32 THREADS = 256;
// Five blocks then have 80 KiB in flight on a multiprocessor. An H100's share of 3 TB/s, over a
// latency of 1 us, needs 23 KB.
constexpr u32 LOADS = 4;
constexpr u32 RESIDENT = sizeof(Key) == 4 ? 5 : 4;
constexpr Mirrored TILE_BYTES = 16384;
constexpr u32 TILE_VECTORS = THREADS * LOADS;
static_assert(TILE_BYTES == TILE_VECTORS * sizeof(uint4));

// Makes the compiler treat a vector as new, so that it works its keys out again and keeps none.
__device__ __forceinline__ void forget(uint4& vector) { asm volatile("" : "+r"(vector.x), "+r"(vector.y), "+r"(vector.z), "+r"(vector.w)); }

// A block takes one of a row's `tiles`.
KERNEL_RESIDENT(auto_filter, THREADS, RESIDENT, Rows rows, Workspace workspace, u32 tiles) {
    SHARED(passed, u32);
    SHARED(first_place, u32);
    u32 row = blockIdx.x / tiles, tile = blockIdx.x % tiles, capacity = u32(workspace.capacity);
    rows = rows.as_for(row);
    Vectors vectors(rows[row]);
    if (!workspace.filters(rows) || tile * TILE_VECTORS >= vectors.count) return;
    RowState& state = workspace.states[row];
    Entry* candidates = workspace.candidates_of(row);

    u32 first = tile * TILE_VECTORS + threadIdx.x, flags = 0;
    uint4 loaded[LOADS];
#pragma unroll
    for (u32 i = 0; i < LOADS; i++) loaded[i] = vectors.load_present(min(first + i * THREADS, vectors.count - 1));
    Entry threshold = warp_min(lane_id() == 0 ? state.threshold : WORST);
#pragma unroll
    for (u32 i = 0; i < LOADS; i++) {
        u32 number = first + i * THREADS;
        flags |= u32((number < vectors.count) & (vectors.bound(loaded[i], number) <= threshold)) << i;
    }
    Entry stray = tile == 0 && threadIdx.x < vectors.strays() ? vectors.row.entry(vectors.stray_index(threadIdx.x)) : WORST;
    if (threadIdx.x == 0) passed = 0;
    if (!__syncthreads_or(flags || stray <= threshold)) return;

    auto for_each_passing = [&](auto visit) {
        if (stray <= threshold) visit(stray);
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            if (!(flags >> i & 1)) continue;
            vectors.for_each(loaded[i], first + i * THREADS, [&](Entry entry) {
                if (entry <= threshold) visit(entry);
            });
        }
    };
    // A tile makes one global atomic. So sorted data, whose candidates all lie in a few tiles, costs
    // little more than any other.
    u32 own = 0;
    for_each_passing([&](Entry) { own++; });
    u32 place = own ? atomicAdd(&passed, own) : 0;
    __syncthreads();
    if (threadIdx.x == 0) first_place = atomicAdd(&state.found, passed);
    __syncthreads();
    if (first_place + passed > capacity) return;
    candidates += first_place + place;
    // The compiler would otherwise keep every key of the first visit in a register.
#pragma unroll
    for (uint4& vector : loaded) forget(vector);
    for_each_passing([&](Entry entry) { *candidates++ = entry; });
}
