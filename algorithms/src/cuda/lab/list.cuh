// Lists of candidates, one for each row, and how they are dealt out to blocks and warps.

constexpr Mirrored THREADS = 256;
// Loads that a thread has in flight at once, to hide their latency.
constexpr Mirrored ITEMS = 8;

// Takes from[rank], from[rank + ranks] and so on, and WORST once past `size`.
template <u32 N, class T>
__device__ __forceinline__ void fetch(Entry (&items)[N], const T* from, u32 size, u32 rank, u32 ranks) {
#pragma unroll
    for (u32 j = 0; j < N; j++) items[j] = rank + j * ranks < size ? Entry(from[rank + j * ranks]) : WORST;
}

// Some consecutive places of a list.
struct Span {
    u32 begin, size;

    // At most `most` of them, from the `skipped`-th on.
    __device__ __forceinline__ Span cut(u64 skipped, u32 most) const {
        u32 first = u32(min(skipped, u64(size)));
        return {begin + first, min(most, size - first)};
    }
};

struct List : Candidates {
    u32 length;

    __device__ __forceinline__ Span all() const { return {0, length}; }

    // `fetch` from a span. The branches are outside the loops, so that no load waits for another.
    template <u32 N> __device__ __forceinline__ void load(Entry (&items)[N], Span span, u32 rank, u32 ranks) const {
        if (entries) return fetch(items, entries + span.begin, span.size, rank, ranks);
        const void* values = row.bytes;
        if (row.order.is_wide()) fetch(items, static_cast<const u32*>(values) + span.begin, span.size, rank, ranks);
        else fetch(items, static_cast<const u16*>(values) + span.begin, span.size, rank, ranks);
#pragma unroll
        for (u32 j = 0; j < N; j++) {
            u32 i = rank + j * ranks;
            items[j] = i < span.size ? pack(row.order.key(u32(items[j])), span.begin + i) : WORST;
        }
    }

    // Calls visit(entry) for each entry of a span, on the terms of `Row::for_each`.
    template <class Visit> __device__ __forceinline__ void for_each(Span span, u32 rank, u32 ranks, Visit visit) const {
        for_each_in(span.begin, span.begin + span.size, rank, ranks, [&](Entry entry, u32) { visit(entry); });
    }
};

// Mirrors `Lists` in list.rs.
struct Lists {
    Entry* entries;  // null for the input, or for an output that is not wanted
    u32* lengths;    // null if every list has `length` entries, which is otherwise a bound
    u32 stride, length;

    __device__ __forceinline__ Entry* start(u32 row) const { return entries ? entries + u64(row) * stride : nullptr; }
    __device__ __forceinline__ List of(const Rows& rows, u32 row) const {
        return {{rows[row], start(row)}, lengths ? lengths[row] : length};
    }
};

// Each list is cut into `count` parts of `size` entries, and a team (a block or a warp) takes each.
// Mirrors `Parts` in list.rs.
struct Parts {
    u32 count, size;

    __device__ __forceinline__ u32 row(u32 team) const { return team / count; }
    __device__ __forceinline__ Span span(u32 team, u32 length) const {
        return Span{0, length}.cut(u64(team % count) * size, size);
    }
};

// The team's number, where teams are warps.
__device__ __forceinline__ u32 warp_of_grid() { return blockIdx.x * (blockDim.x / WARP) + warp_id(); }

// Calls put(place, next()) for `count` places, where the whole warp makes each entry. Lanes take
// turns to hold one, so that 32 are written at once.
template <class Next, class Put> __device__ __forceinline__ void warp_emit(u32 count, Next next, Put put) {
    for (u64 first = 0; first < count; first += WARP) {
        u32 batch = min(WARP, u32(count - first));
        Entry held = WORST;
        for (u32 turn = 0; turn < batch; turn++) {
            Entry entry = next();
            if (turn == lane_id()) held = entry;
        }
        if (lane_id() < batch) put(u32(first) + lane_id(), held);
    }
}
