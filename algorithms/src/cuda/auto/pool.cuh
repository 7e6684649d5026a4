// The entries that a stage selects from.
#pragma once
#include "workspace.cuh"

// The part of some candidates that a block works on.
struct Pool : Candidates {
    u32 begin, end;

    __device__ __forceinline__ u32 size() const { return end - begin; }

    __device__ __forceinline__ Pool slice(u32 part, u32 parts) const {
        u32 each = size() / parts;
        return {{row, entries}, begin + part * each, part + 1 == parts ? end : begin + (part + 1) * each};
    }

    // Shares calls of visit(entry) among the block. `visit` holds no barrier or warp operation.
    template <class Visit> __device__ __forceinline__ void operator()(Visit visit) const {
        for_each_in(begin, end, threadIdx.x, blockDim.x, [&](Entry entry, u32) { visit(entry); });
    }
};

// The filter passes a prefix of the row's order. So k or more candidates, none of them lost, hold
// the answer, however the threshold was guessed. Otherwise the row stands in: this is the fallback.
// `rows` is as for this row. Every lane of a warp makes the call.
__device__ __forceinline__ Pool pool_of(const Rows& rows, u32 row, const Workspace& workspace) {
    u32 found = __shfl_sync(ALL_LANES, workspace.filters(rows) && lane_id() == 0 ? workspace.states[row].found : 0, 0);
    if (found < rows.k || found > workspace.capacity) return {{rows[row], nullptr}, 0, rows.n};
    return {{rows[row], workspace.candidates_of(row)}, 0, found};
}
