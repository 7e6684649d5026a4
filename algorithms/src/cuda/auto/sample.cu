// Guesses each row's threshold from a sample. sample.rs has the odds.
#include "narrow.cuh"
#include "vectors.cuh"

constexpr u32 THREADS = 512;
// The samples of one block: four loads a thread, all in flight together. It is also the most that
// the last block ranks, since a larger sample is cut into this many groups that keep only their best.
constexpr Mirrored GROUPS = 2048;

// One value is drawn from each whole stretch of 2^stride_bits. A row has 2^block_bits blocks, and
// `bests` holds GROUPS entries a row if that is more than one.
KERNEL_RESIDENT(auto_sample, THREADS, 1, Rows rows, Workspace workspace, Entry* bests, u32 stride_bits,
                u32 block_bits, u32 rank, u32 room) {
    SHARED(samples, Entry[GROUPS]);
    SHARED(bins, uint4[THREADS]);
    u32 row = blockIdx.x >> block_bits, own_groups = GROUPS >> block_bits;
    u32 first_group = (blockIdx.x - (row << block_bits)) * own_groups;
    rows = rows.as_for(row);
    if (!workspace.filters(rows)) return;
    Row values = rows[row];
    RowState& state = workspace.states[row];
    u32 stretches = values.n >> stride_bits;

    u32 indices[GROUPS / THREADS];
    Key words[GROUPS / THREADS];
#pragma unroll
    for (u32 item = 0; item < GROUPS / THREADS; item++) {
        // A group takes one stretch from each lap of GROUPS. Turning the laps spreads repeats of a pattern.
        u32 i = item * THREADS + threadIdx.x, lap = (i << block_bits) / GROUPS;
        u32 stretch = lap * GROUPS + (first_group + (i & (own_groups - 1)) + (scramble(lap) >> 16)) % GROUPS;
        bool drawn = stretch < stretches;
        indices[item] = drawn ? stretch << stride_bits | scramble(stretch) >> (32 - stride_bits) : ~0u;
        words[item] = drawn ? values.bits(indices[item]) : 0;
    }
#pragma unroll
    for (u32 item = 0; item < GROUPS / THREADS; item++) {
        Entry entry = pack(values.order.key(words[item]), indices[item]);
        samples[item * THREADS + threadIdx.x] = indices[item] == ~0u ? WORST : entry;
    }
    __syncthreads();

    if (block_bits > 0) {
        bests += u64(row) * GROUPS;
        for (u32 group = threadIdx.x; group < own_groups; group += THREADS) {
            Entry best = WORST;
            for (u32 i = group; i < GROUPS; i += own_groups) best = min(best, samples[i]);
            bests[first_group + group] = best;
        }
        if (!is_last_block(&state.arrivals, 1u << block_bits)) return;
#pragma unroll
        for (u32 item = 0; item < GROUPS / THREADS; item++)
            samples[item * THREADS + threadIdx.x] = bests[item * THREADS + threadIdx.x];
        __syncthreads();
    }

    u32 size = min(stretches, GROUPS);
    auto for_each = [&](auto visit) {
        for (u32 i = threadIdx.x; i < size; i += THREADS) visit(samples[i]);
    };
    Entry limit = narrow(bins, size, rank, room, for_each).high, worst = 0;
    for_each([&](Entry entry) {
        if (entry <= limit) worst = max(worst, entry);
    });
    worst = block_max(worst);
    if (threadIdx.x == 0) {
        state.threshold = worst;
        state.found = 0;
    }
}
