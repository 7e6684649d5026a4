// The entries that a kernel selects from: a row itself, or a list of what an earlier stage kept of it.
// One kernel can then serve as the first stage or a later one.

struct Candidates {
    Row row;
    const Entry* entries;  // in global or shared memory, or null for the row itself

    __device__ __forceinline__ Entry operator[](u32 i) const { return entries ? entries[i] : row.entry(i); }

    // Calls visit(entry, position) for each position in [begin, end), on the terms of `Row::for_each`.
    template <class Visit>
    __device__ __forceinline__ void for_each_in(u32 begin, u32 end, u32 rank, u32 ranks, Visit visit) const {
        // The loads that a thread has in flight. Most lists then take one or two trips to L2.
        constexpr u32 LOADS = 4;
        if (!entries) return row.for_each(begin, end, rank, ranks, [&](Key key, u32 i) { visit(pack(key, i), i); });

        // The loop counts what is left, since a position past `end` may not fit 32 bits.
        for (u32 left = end - begin - min(rank, end - begin); left > 0; left -= min(left, LOADS * ranks)) {
            // The compiler cannot move a load past what `visit` stores, so the loads come first.
            u32 first = end - left;
            Entry loaded[LOADS];
#pragma unroll
            for (u32 i = 0; i < LOADS; i++) loaded[i] = i * ranks < left ? entries[first + i * ranks] : 0;
#pragma unroll
            for (u32 i = 0; i < LOADS; i++) {
                if (i * ranks < left) visit(loaded[i], first + i * ranks);
            }
        }
    }
};
