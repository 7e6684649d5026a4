// A match has FIELD players, and a warp decides it. The players of the first round are the row. The
// winners of each later round follow those of the round before in the row's tree.

#include "list.cuh"

constexpr Mirrored FIELD = 256;
static_assert(FIELD == ITEMS * WARP);

// Entries below `floor` are past champions, and sit out.
__device__ __forceinline__ Entry play(const List& players, u32 match, Entry floor) {
    Entry items[ITEMS], best = WORST;
    players.load(items, players.all().cut(u64(match) * FIELD, FIELD), lane_id(), WARP);
#pragma unroll
    for (u32 j = 0; j < ITEMS; j++) {
        if (items[j] >= floor) best = min(best, items[j]);
    }
    return warp_min(best);
}

// Plays all the matches of one round.
KERNEL(tournament_round, THREADS, Rows rows, Lists players, Lists winners) {
    u64 team = u64(blockIdx.x) * (THREADS / WARP) + warp_id();
    u32 row = team / winners.length, match = team % winners.length;
    if (row >= rows.count) return;
    Entry winner = play(players.of(rows, row), match, 0);
    if (lane_id() == 0) winners.start(row)[match] = winner;
}

// Plays again the matches of the last champion, and returns the new one.
__device__ __forceinline__ Entry replay(const Row& row, Entry* tree, Entry champion) {
    List players{row, nullptr, row.n};
    for (u32 match = index_of(champion) / FIELD;; match /= FIELD) {
        Entry winner = play(players, match, champion + 1);
        if (players.length <= FIELD) return winner;
        // This is the only lane that ever reads the place, so the warp needs no barrier.
        if (lane_id() == match % WARP) tree[match] = winner;
        players = {row, tree, ceil_div(players.length, FIELD)};
        tree += players.length;
    }
}

// A warp plays a row's final, and then replays for each further place.
KERNEL(tournament_champions, THREADS, Rows rows, Answer answer, Lists trees, Lists finalists) {
    u32 row = warp_of_grid();
    if (row >= rows.count) return;
    Entry champion = WORST;
    auto next = [&] {
        if (champion == WORST) champion = play(finalists.of(rows, row), 0, 0);
        else champion = replay(rows[row], trees.start(row), champion);
        return champion;
    };
    warp_emit(rows.k, next, [&](u32 place, Entry entry) { answer.write(rows, row, place, index_of(entry)); });
}
