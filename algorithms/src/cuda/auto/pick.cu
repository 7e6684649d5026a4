// Blocks select the k best of a row's pool, and put them in order.
#include "shortlist.cuh"

// The most threads that a block's shortlist has shared memory for, on every supported GPU.
constexpr u32 THREADS = sizeof(Key) == 4 ? MAX_THREADS : MAX_THREADS / 2;
// A larger pool should take one block longer than the hand-over between two levels of blocks does.
constexpr Mirrored SPLIT_FROM = 16384;

// A row has `most_parts` blocks, and as a rule all but one leave at once. A large pool is split: each
// part sends its k best to `finalists`, and the last to finish selects among those. A k that is too
// large for the shortlist goes in any order to `winners`, or to the answer if that is null.
KERNEL_RESIDENT(auto_pick, THREADS, 1, Rows rows, Answer answer, Workspace workspace, Entry* finalists, Entry* winners,
                u32 most_parts) {
    u32 row = blockIdx.x % rows.count, part = blockIdx.x / rows.count;
    rows = rows.as_for(row);
    u32 k = rows.k;
    if (k == 0) return;
    Pool pool = pool_of(rows, row, workspace);
    Shortlist list;

    // The square root gives both levels the same work, and every part at least k entries.
    u32 parts = pool.size() <= SPLIT_FROM ? 1 : min(most_parts, u32(sqrtf(float(pool.size() / k))));
    if (part >= parts) return;
    if (parts > 1) {
        finalists += u64(row) * most_parts * rows.places;
        Pool own = pool.slice(part, parts);
        take({0, narrow(list.bins, own.size(), k, k, own).high}, own, [&](Entry entry, u32 place) { finalists[part * k + place] = entry; });
        if (!is_last_block(&workspace.states[row].arrivals, parts)) return;
        pool = {{pool.row, finalists}, 0, parts * k};
    }

    auto write = [&](Entry entry, u32 place) { answer.write_entry(rows, row, place, entry); };
    if (!winners && k <= list.capacity()) return list.finish(list.fill(pool, k), k, rows.sorted, write);
    take({0, narrow(list.bins, pool.size(), k, k, pool).high}, pool, [&](Entry entry, u32 place) {
        if (winners) winners[row * rows.places + place] = entry;
        else write(entry, place);
    });
}

// A larger k in order, with no talk between blocks. Each finds a slice of the places for itself, which
// is half of what its shortlist holds. The rest is slack at both ends, which spares rounds of narrowing.
KERNEL_RESIDENT(auto_pick_slice, THREADS, 1, Rows rows, Answer answer, Workspace workspace) {
    Shortlist list;
    u32 row = blockIdx.x % rows.count, slack = list.capacity() / 4, begin = blockIdx.x / rows.count * 2 * slack;
    rows = rows.as_for(row);
    if (begin >= rows.k) return;
    u32 end = min(rows.k, begin + 2 * slack);
    Pool pool = pool_of(rows, row, workspace);
    Bracket first = narrow(list.bins, pool.size(), Ranks{begin - min(begin, slack) + 1, begin + 1, ~0u}, pool);
    Bracket last = narrow(list.bins, pool.size(), end, end + slack, pool);
    take({first.low, last.high}, pool, [&](Entry entry, u32 place) { list.entries[place] = entry; });
    list.finish(last.through - first.below, end - first.below, true, [&](Entry entry, u32 place) {
        if (first.below + place >= begin) answer.write_entry(rows, row, first.below + place, entry);
    });
}
