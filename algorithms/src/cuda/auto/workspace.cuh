// What the blocks of a row, and the stages, hand to one another.
#pragma once

// A line of L2 for each row, so that the atomics of different rows do not queue together.
constexpr Mirrored STATE_BYTES = 128;

// A range of entries. `below` entries are less than `low`, and `through` are at most `high`.
struct Bracket {
    Entry low, high;
    u32 below, through;
};

struct __align__(STATE_BYTES) RowState {
    Entry threshold;
    u32 found;     // candidates that passed the threshold, whether or not they fitted
    u32 arrivals;  // for is_last_block
    u32 gathered;  // winners that the radix stage has written
    Bracket bracket;
};
static_assert(sizeof(RowState) == STATE_BYTES);

// Mirrors `Addresses` in workspace.rs. The capacity is 0 if rows are not filtered.
struct Workspace {
    RowState* states;
    Entry* candidates;
    u64 capacity;

    __device__ __forceinline__ Entry* candidates_of(u32 row) const { return candidates + row * capacity; }

    // Whether a row with this n and k is sampled and filtered. One that is no longer than its list of
    // candidates could be is its own pool, and any other has enough stretches for the sample.
    __device__ __forceinline__ bool filters(const Rows& own) const { return capacity && own.k && own.n > capacity; }
};
