// A warp selects from a short row, in a time that does not depend on the values.
//
// The keys go to shared memory as a table of 32 columns, and each lane holds the best entry of one
// column. A round takes the best of those, and then the whole warp finds that column's next best.

// Warps share nothing, so this only has to let a multiprocessor fill up within its limit on blocks.
constexpr Mirrored WARPS = 4;
// One spare word puts the keys of a column on different banks.
constexpr Mirrored PITCH = 33;

// The dynamic shared memory has `lines` lines of the table for each warp.
KERNEL(auto_short, WARPS * WARP, Rows rows, Answer answer, u32 lines) {
    SHARED_DYNAMIC(keys, u32);
    u32 row = blockIdx.x * WARPS + warp_id(), lane = lane_id();
    if (row >= rows.count) return;
    rows = rows.as_for(row);
    if (rows.k == 0) return;
    Row values = rows[row];
    u32 n = values.n, k = rows.k;
    keys += warp_id() * lines * PITCH;
    values.for_each(0, n, lane, WARP, [&](u32 key, u32 index) { keys[index + index / WARP] = key; });
    // Padding loses even to a value with the worst key, since it comes later.
    u32 last = (n - 1) / WARP;
    if (lane > (n - 1) % WARP) keys[last * PITCH + lane] = ~0u;
    __syncwarp();

    u32 best_key = keys[lane], best_line = 0;
#pragma unroll 4
    for (u32 line = 1; line <= last; line++) {
        u32 key = keys[line * PITCH + lane];
        if (key < best_key) best_key = key, best_line = line;
    }
    Entry mine = pack(best_key, best_line * WARP + lane);

    // Spare lanes read the last line again, which is cheaper than a branch.
    u32 own_line = min(lane, last);
    const u32* own_keys = keys + own_line * PITCH;
    for (u32 done = 0; done < k; done += WARP) {
        u32 rounds = min(k - done, WARP), chosen = 0;
        for (u32 round = 0; round < rounds; round++) {
            Entry best = warp_min(mine);
            if (lane == round) chosen = index_of(best);
            u32 column = index_of(best) % WARP;
            Entry entry = pack(own_keys[column], own_line * WARP + column);
            entry = warp_min(entry > best ? entry : WORST);
            if (lane == column) mine = entry;
        }
        if (lane < rounds) answer.write(rows, row, done + lane, chosen);
    }
}
