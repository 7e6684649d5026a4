// A thread follows one draft through its row's constraint, and counts the leading tokens that are
// allowed. The count stops after an end of text, which it includes.
#include "table.cuh"

// Each step waits for the last, so small blocks spread the waiting over more multiprocessors.
constexpr Mirrored THREADS = 64;

// Each row has `per_row` of the `drafts`, which have `length` tokens. A row with no constraint allows
// any token under `n`. With `commit`, a row has one draft, and moves past the tokens that were counted.
KERNEL(decoding_drafts, THREADS, Cursor* cursors, const u32* tokens, u32* counts, u32 drafts, u32 per_row, u32 length,
       u32 n, u32 commit) {
    u32 draft = blockIdx.x * THREADS + threadIdx.x, count = 0;
    if (draft >= drafts) return;
    Cursor& cursor = cursors[draft / per_row];
    tokens += u64(draft) * length;
    if (cursor.table) {
        count = cursor.table->count(cursor, length, [&](u32 at) { return tokens[at]; });
        for (u32 at = 0; commit && at < count; at++) cursor.table->advance(cursor, tokens[at]);
    } else {
        while (count < length && tokens[count] < n) count++;
    }
    counts[draft] = count;
}
