// A k of up to some thousands in one launch.
//
// A block guesses a threshold from a sample, reads the row once, and keeps the vectors that pass in
// shared memory. Their values then go on the shortlist. If a row has several blocks, each makes the
// same guess, and the last to finish takes the shortlists of all. sampled.rs has the odds of the guess.
#include "shortlist.cuh"
#include "vectors.cuh"

// A thread works on this many vectors while as many more are on their way.
constexpr u32 LOADS = 4;
// The guess lets through what k is expected to need, with this many standard deviations and this many
// samples to spare. It may take one part in RANK_SLACK more, which spares a round of narrowing.
constexpr Mirrored DEVIATIONS = 4;
constexpr Mirrored EXTRA_RANK = 4;
constexpr Mirrored RANK_SLACK = 16;
// A thread makes several draws only from stretches of at least 2^STRETCH_BITS sectors.
constexpr Mirrored STRETCH_BITS = 3;

// The vectors that passed, with room for ITEMS a thread. The shortlist takes the place of `vectors` in
// dynamic shared memory, and the rest outlasts that.
struct Kept {
    uint4* vectors;
    u32* numbers;
    Entry* extras;  // one a thread, for the values that pass in a vector beside its first

    __device__ __forceinline__ explicit Kept(uint4* start)
        : vectors(start), numbers(reinterpret_cast<u32*>(start + ITEMS * blockDim.x)),
          extras(reinterpret_cast<Entry*>(numbers + ITEMS * blockDim.x)) {}
};
constexpr Mirrored KEPT_BYTES = 88;
static_assert(KEPT_BYTES == ITEMS * (sizeof(uint4) + sizeof(u32)) + sizeof(Entry));

// The count of a row whose candidates were not all kept. The sum over all its blocks still fits.
constexpr u32 LOST = 1 << 24;

// A limit that a little more than k vectors pass. The row is cut into 2^draw_bits stretches a thread, and
// two lanes draw the two vectors of one sector from each. A thread keeps the best of its draws, twice.
// It calls meanwhile() once its first loads are on their way.
template <class Meanwhile>
__device__ __forceinline__ Entry guess(const Vectors& vectors, u32 k, u32 draw_bits, uint4* bins, Meanwhile meanwhile) {
    u32 pairs = vectors.count / 2, thread_bits = bit_width(blockDim.x - 1);
    draw_bits = min(draw_bits, max(bit_width(pairs >> thread_bits >> STRETCH_BITS), 1u) - 1);
    u32 stretch_bits = draw_bits + thread_bits;
    Entry own[2] = {WORST, WORST};
    for (u32 draw = 0; draw < 1u << draw_bits; draw++) {
        u32 numbers[2];
        uint4 drawn[2];
#pragma unroll
        for (u32 i = 0; i < 2; i++) {
            // Turning the threads at each draw spreads repeats of a pattern among them.
            u32 stretch = (draw << thread_bits) + (((i * blockDim.x + threadIdx.x) / 2 + draw * 293) & (blockDim.x - 1));
            u32 start = u32(u64(stretch) * pairs >> stretch_bits), end = u32(u64(stretch + 1) * pairs >> stretch_bits);
            numbers[i] = 2 * (start + __umulhi(scramble(stretch), end - start)) + threadIdx.x % 2;
            drawn[i] = vectors.load_present(numbers[i]);
        }
        if (draw == 0) meanwhile();
#pragma unroll
        for (u32 i = 0; i < 2; i++) own[i] = min(own[i], vectors.bound(drawn[i], numbers[i]));
    }
    float mean = float(k) * float(1u << stretch_bits) / float(pairs);
    u32 size = 2 * blockDim.x, rank = min(u32(mean + DEVIATIONS * sqrtf(mean)) + EXTRA_RANK, size);
    Entry limit = narrow(bins, size, rank, rank + rank / RANK_SLACK, [&](auto visit) { visit(own[0]), visit(own[1]); }).high;
    // With the limit at the end of a vector, each vector that passes has a value that does.
    u32 offset = index_of(limit) - vectors.head;
    return offset >> vectors.value_bits < vectors.count ? limit + (~offset & (vectors.values() - 1)) : limit;
}

// Guesses a limit, and keeps the vectors that pass it in every `parts`-th tile. `*count` is a zero in
// shared memory, and also counts those that found no room. It ends with a barrier.
__device__ __forceinline__ Entry filter(const Vectors& vectors, u32 k, u32 draw_bits, u32 part, u32 parts, const Kept& kept, u32* count) {
    u32 tile = LOADS * blockDim.x, start = part * tile, last = vectors.count - 1;
    uint4 coming[LOADS];
    auto fetch = [&](u32 from) {
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) coming[i] = vectors.load_present(min(from + i * blockDim.x + threadIdx.x, last));
    };
    // Memory is busy with the first tile while the block guesses.
    Entry limit = guess(vectors, k, draw_bits, kept.vectors, [&] { fetch(start); });
    __syncthreads();
    for (; start <= last; start += parts * tile) {
        uint4 loaded[LOADS];
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) loaded[i] = coming[i];
        if (start + parts * tile <= last) fetch(start + parts * tile);
        u32 passing[LOADS], total = 0, place = 0;
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            u32 number = start + i * blockDim.x + threadIdx.x;
            passing[i] = __ballot_sync(ALL_LANES, (number <= last) & (vectors.bound(loaded[i], number) <= limit));
            total += __popc(passing[i]);
        }
        if (total == 0) continue;
        if (lane_id() == 0) place = atomicAdd(count, total);
        place = __shfl_sync(ALL_LANES, place, 0);
        if (place + total > ITEMS * blockDim.x) continue;
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            if (passing[i] >> lane_id() & 1) {
                u32 at = place + __popc(passing[i] & lanes_below());
                kept.vectors[at] = loaded[i], kept.numbers[at] = start + i * blockDim.x + threadIdx.x;
            }
            place += __popc(passing[i]);
        }
    }
    __syncthreads();
    return limit;
}

// Puts on the shortlist those values of `count` kept vectors that pass, and returns their number. If
// they are too many, it lists a prefix of their order with at least k. One block of a row takes its
// strays too. `*extras` is a zero in shared memory. It ends with a barrier.
__device__ __forceinline__ u32 expand(const Vectors& vectors, const Kept& kept, u32 count, bool with_strays, Entry limit, u32 k, u32* extras) {
    Shortlist list;
    auto add_extra = [&](Entry entry) {
        u32 place = atomicAdd(extras, 1u);
        if (place < blockDim.x) kept.extras[place] = entry;
    };
    auto visit_stray = [&](auto visit) {
        if (!with_strays || threadIdx.x >= vectors.strays()) return;
        Entry stray = vectors.row.entry(vectors.stray_index(threadIdx.x));
        if (stray <= limit) visit(stray);
    };
    visit_stray(add_extra);
    // As a rule a vector has one value that passes, which takes the vector's own place with no atomic.
    Entry own[ITEMS];
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        u32 i = item * blockDim.x + threadIdx.x;
        own[item] = WORST;
        if (i >= count) continue;
        vectors.for_each(kept.vectors[i], kept.numbers[i], [&](Entry entry) {
            bool passes = entry <= limit;
            if (passes & (index_of(own[item]) != ~0u)) add_extra(own[item]);
            own[item] = passes ? entry : own[item];
        });
    }
    __syncthreads();

    u32 size = count + *extras;
    if (size > list.capacity() || size - count > blockDim.x) {
        // The winners are neighbours, as in sorted data.
        return list.fill(size, k, room_for(k), [&](auto visit) {
            visit_stray(visit);
            for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
                vectors.for_each(vectors.load_present(kept.numbers[i]), kept.numbers[i], [&](Entry entry) {
                    if (entry <= limit) visit(entry);
                });
            }
        });
    }
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        if (own[item] != WORST) list.entries[item * blockDim.x + threadIdx.x] = own[item];
    }
    if (count + threadIdx.x < size) list.entries[count + threadIdx.x] = kept.extras[threadIdx.x];
    __syncthreads();
    return size;
}

// Adds a block's shortlist to the candidates of its row. The last block gets true, and their count.
__device__ __forceinline__ bool hand_over(u32& count, const Workspace& workspace, u32 row, u32 parts) {
    SHARED(found, u32);
    RowState& state = workspace.states[row];
    if (threadIdx.x == 0) found = atomicAdd(&state.found, count);
    __syncthreads();
    if (u32 first = found; first + count <= workspace.capacity) {
        for (u32 i = threadIdx.x; i < count; i += blockDim.x) workspace.candidates_of(row)[first + i] = Shortlist().entries[i];
    }
    if (!is_last_block(&state.arrivals, parts)) return false;
    if (threadIdx.x == 0) found = atomicExch(&state.found, 0u);
    __syncthreads();
    count = found;
    return true;
}

// A block has a power of two of threads, at least k / ITEMS, and KEPT_BYTES of dynamic shared memory for
// each. A row has `parts` blocks, and needs the workspace only if that is more than one.
KERNEL_RESIDENT(auto_sampled, MAX_THREADS, 1, Rows rows, Answer answer, Workspace workspace, u32 parts, u32 draw_bits) {
    SHARED(counts, u32[2]);
    u32 row = blockIdx.x / parts, part = blockIdx.x % parts;
    rows = rows.as_for(row);
    u32 k = rows.k, count = 0;
    Vectors vectors(rows[row]);
    Shortlist list;
    bool guesses = vectors.count > list.capacity();
    if (k == 0 || (!guesses && part > 0)) return;

    // A short row is its own pool, and so is one whose guess fails.
    Pool pool = {{vectors.row, nullptr}, 0, rows.n};
    if (guesses) {
        if (threadIdx.x < 2) counts[threadIdx.x] = 0;
        Kept kept(list.bins);
        Entry limit = filter(vectors, k, draw_bits, part, parts, kept, &counts[0]);
        count = counts[0] > list.capacity() ? LOST : expand(vectors, kept, counts[0], part == 0, limit, k, &counts[1]);
        if (parts > 1) {
            if (!hand_over(count, workspace, row, parts)) return;
            if (k <= count && count <= workspace.capacity) pool = {{vectors.row, workspace.candidates_of(row)}, 0, count};
            count = 0;
        }
    }
    if (count < k || count == LOST) count = list.fill(pool, k);
    list.finish(count, k, rows.sorted, [&](Entry entry, u32 place) { answer.write_entry(rows, row, place, entry); });
}
