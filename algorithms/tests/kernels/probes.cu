// Kernels that show what the built-ins and the prelude compute.

constexpr Mirrored THREADS = 96;
constexpr Mirrored RESULTS = 18;

KERNEL(probe_builtins, THREADS, const u32* input, u32* output) {
    SHARED(total, u64);
    u32 value = input[threadIdx.x];
    Entry entry = pack(value, threadIdx.x);
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, u64(value) << 32);
    u32* out = output + RESULTS * threadIdx.x;
    *out++ = __shfl_sync(ALL_LANES, value, 11, 8);
    *out++ = __shfl_up_sync(ALL_LANES, value, 3, 16);
    *out++ = __shfl_down_sync(ALL_LANES, value, 3, 16);
    *out++ = key_of(__shfl_xor_sync(ALL_LANES, entry, 5));
    *out++ = __ballot_sync(ALL_LANES, value % 2);
    *out++ = __match_any_sync(ALL_LANES, value);
    *out++ = __reduce_min_sync(ALL_LANES, int(value) - 5);
    *out++ = __reduce_max_sync(ALL_LANES, value - 5);
    *out++ = __syncthreads_count(value > 4);
    *out++ = warp_inclusive_sum(value);
    *out++ = block_scan(value).before;
    *out++ = block_scan(value).total;
    *out++ = index_of(block_min(entry));
    *out++ = index_of(block_max(entry));
    *out++ = total >> 32;
    *out++ = __popc(value);
    *out++ = __clz(value);
    *out++ = __ffs(value);
}

// Blocks list their positions as they run, and the last one copies the list.
KERNEL(probe_order, 32, u32* counters, u32* list, u32* copy) {
    u32 blocks = gridDim.x * gridDim.y;
    u32 place = warp_append(counters, threadIdx.x == 5);
    if (threadIdx.x == 5) list[place] = blockIdx.y * gridDim.x + blockIdx.x;
    if (is_last_block(counters + 1, blocks) && threadIdx.x < blocks) copy[threadIdx.x] = list[threadIdx.x];
}

KERNEL_RESIDENT(probe_keys, 64, 2, Rows rows, u32* keys) {
    rows[0].for_each(0, rows.n, threadIdx.x, blockDim.x, [&](u32 key, u32 index) { keys[index] = key; });
}

// It has 4,096 bytes of static shared memory, and touches the last word of the dynamic.
KERNEL(probe_shared, 32, u32* output, u32 words) {
    SHARED(fixed, u32[1024]);
    SHARED_DYNAMIC(dynamic, u32);
    fixed[words % 7 + threadIdx.x] = dynamic[words - 1 - threadIdx.x] = threadIdx.x;
    __syncthreads();
    output[threadIdx.x] = fixed[words % 7 + 31 - threadIdx.x] + dynamic[words - 32 + threadIdx.x];
}

// Each thread reads `trips` words, at these steps from lane to lane and from trip to trip. Lane l
// of the first eight writes word l in trip l.
KERNEL(probe_sectors, 64, const u32* input, u32* output, u32 lane_step, u32 trip_step, u32 trips) {
    for (u32 trip = 0; trip < trips; trip++) {
        u32 word = __ldg(input + threadIdx.x * lane_step + trip * trip_step);
        if (threadIdx.x == trip && trip < 8) output[trip] = word;
    }
}

// Block b passes b + 1 barriers.
KERNEL(probe_barriers, 64, u32* output) {
    for (u32 i = 0; i <= blockIdx.x; i++) __syncthreads();
    output[blockIdx.x * 64 + threadIdx.x] = 0;
}
