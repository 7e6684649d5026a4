// Makes an entry of every value. finish.cu sorts them.

constexpr Mirrored THREADS = 256;

// Threads are dealt out over the whole batch, so short rows fill blocks as well as long ones do.
KERNEL(sort_pack, THREADS, Rows rows, Entry* entries) {
    u64 i = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (i < u64(rows.count) * rows.n) entries[i] = rows[i / rows.n].entry(i % rows.n);
}
