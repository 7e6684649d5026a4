// A segmented merge sort. Each row has `length` entries, and rows follow one another with no gap.
// A ragged row has its own k entries in that room, and never shares a block.

constexpr Mirrored THREADS = 256;
constexpr Mirrored ITEMS = 8;
constexpr Mirrored TILE = 2048;
static_assert(TILE == THREADS * ITEMS);

// The last pass has no `to`, and writes the first k as the answer.
__device__ __forceinline__ void put(const Rows& rows, const Answer& answer, Entry* to, u32 length, u32 row,
                                    u32 place, Entry entry) {
    if (to) to[u64(row) * length + place] = entry;
    else if (place < rows.k) answer.write(rows, row, place, index_of(entry));
}

// Sorts runs of 2^span_bits entries. A block takes one tile of a long row, or many short rows.
KERNEL(finish_sort_tiles, THREADS, Rows rows, Answer answer, const Entry* from, Entry* to, u32 length, u32 span_bits) {
    SHARED(tile, Tile<THREADS, ITEMS>);
    u32 span = 1u << span_bits, tiles = ceil_div(length, TILE);
    u32 first_row = blockIdx.x / tiles * (TILE / span), first_place = blockIdx.x % tiles * TILE;
    rows = rows.as_for(first_row);
    u32 filled = rows.is_ragged() ? rows.k : length;
    if (first_place >= filled) return;
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        u32 i = item * THREADS + threadIdx.x;
        u32 row = first_row + (i >> span_bits), place = first_place + (i & (span - 1));
        tile[i] = row < rows.count && place < filled ? from[u64(row) * length + place] : WORST;
    }
    tile.sort(span);
    for (u32 i = threadIdx.x; i < TILE; i += THREADS) {
        u32 row = first_row + (i >> span_bits), place = first_place + (i & (span - 1));
        if (row < rows.count && place < filled) put(rows, answer, to, length, row, place, tile[i]);
    }
}

// Merges pairs of sorted runs. A block makes one of the first `tiles` tiles of a row's output.
KERNEL(finish_merge_runs, THREADS, Rows rows, Answer answer, const Entry* from, Entry* to, u32 length, u32 run, u32 tiles) {
    SHARED(tile, Tile<THREADS, ITEMS>);
    SHARED(splits, u32[2]);
    u32 row = blockIdx.x / tiles, start = blockIdx.x % tiles * TILE;
    rows = rows.as_for(row);
    u32 filled = rows.is_ragged() ? rows.k : length;
    if (start >= filled) return;
    u32 size = min(TILE, filled - start), pair = start & ~(run | (run - 1)), taken = start - pair;
    u32 a_length = min(run, filled - pair), b_length = min(run, filled - pair - a_length);
    const Entry* a = from + u64(row) * length + pair;
    const Entry* b = a + a_length;
    if (threadIdx.x < 2) {
        splits[threadIdx.x] = merge_split([&](u32 i) { return a[i]; }, a_length, [&](u32 i) { return b[i]; },
                                          b_length, taken + threadIdx.x * size);
    }
    __syncthreads();
    u32 of_a = splits[1] - splits[0];
    a += splits[0];
    b += taken - splits[0];
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        u32 i = item * THREADS + threadIdx.x;
        tile[i] = i < of_a ? a[i] : i < size ? b[i - of_a] : WORST;
    }
    __syncthreads();
    tile.merge(0, of_a, TILE);
    for (u32 i = threadIdx.x; i < size; i += THREADS) put(rows, answer, to, length, row, start + i, tile[i]);
}

// Writes k entries a row as the answer, in the order that they have.
KERNEL(finish_copy, THREADS, Rows rows, Answer answer, const Entry* from) {
    u64 i = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (i < u64(rows.count) * rows.k) answer.write(rows, i / rows.k, i % rows.k, index_of(from[i]));
}
