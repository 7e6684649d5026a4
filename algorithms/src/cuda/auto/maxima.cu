// A small k in one launch, with a threshold that cannot fail.
//
// The row's vectors are dealt into as many columns as a block has threads. One pass finds each column's
// best vector, and the key of its second best. Any k columns hold k values, so the k best columns
// give a threshold. Only the columns that pass it are read again: one vector of each as a rule, or the
// whole column if its second best passes too.
#include "shortlist.cuh"
#include "vectors.cuh"

// The loads that a thread has in flight.
constexpr u32 LOADS = 8;
// Each lap over the columns starts this many further on, so that the peaks of periodic data do not
// pile up in a few. Eight vectors are a line of cache, and the odd factor reaches every line.
constexpr u32 SKEW = 8 * 37;
// Numbers of values, with the laps rounded up to a power of two, then fit 32 bits.
constexpr Mirrored MAX_N = 1073741824;
static_assert(2ull * MAX_N < ~0u);
constexpr u32 NO_VECTOR = ~0u;

struct Column {
    u32 best, second, vector;

    // Takes in another part of the column. With `later`, all its vectors come after this part's.
    __device__ __forceinline__ void merge(const Column& other, bool later) {
        second = min(min(second, other.second), max(best, other.best));
        if (other.best < best || (!later && other.best == best && other.vector < vector)) vector = other.vector;
        best = min(best, other.best);
    }

    // A table has each field of every column together, so that a warp's accesses are coalesced.
    __device__ __forceinline__ void store(u32* table, u32 at) const {
        table[at] = best, table[blockDim.x + at] = second, table[2 * blockDim.x + at] = vector;
    }
    static __device__ __forceinline__ Column load(const u32* table, u32 at) {
        return {table[at], table[blockDim.x + at], table[2 * blockDim.x + at]};
    }
};

__device__ __forceinline__ u32 vector_at(u32 lap, u32 column) { return lap * blockDim.x + ((column + lap * SKEW) & (blockDim.x - 1)); }

// Reads every `step`-th lap of a column.
__device__ __forceinline__ Column scan(const Vectors& vectors, u32 column, u32 lap, u32 step) {
    u32 first = vector_at(lap, column), whole_laps = vectors.count >> bit_width(blockDim.x - 1);
    Column own = {WORST_KEY, WORST_KEY, first < vectors.count ? first : NO_VECTOR};
    auto read = [&](bool at_end) {
        uint4 loaded[LOADS];
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            u32 number = vector_at(lap + i * step, column);
            loaded[i] = at_end ? vectors.load(number) : vectors.load_present(number);
        }
#pragma unroll
        for (u32 i = 0; i < LOADS; i++) {
            u32 number = vector_at(lap + i * step, column);
            if (at_end && number >= vectors.count) break;
            own.merge({vectors.best_key(loaded[i]), WORST_KEY, number}, true);
        }
    };
    for (; lap + (LOADS - 1) * step < whole_laps; lap += LOADS * step) read(false);
    read(true);
    return own;
}

// Puts the values that are no worse than `limit` on the list, and returns their number. `counts` has
// three zeros in shared memory, and it ends with a barrier.
__device__ __forceinline__ u32 gather(const Vectors& vectors, const Column& own, Entry bound, Entry limit, const Shortlist& list,
                                      u32* counts) {
    constexpr u32 VALUE_LOADS = 2;
    u32 *lone = reinterpret_cast<u32*>(list.bins), *whole = lone + blockDim.x;
    if (bound <= limit) {
        // If the best vector ties with the limit too, the second best can only be in a later lap.
        u32 next_lap = (own.vector | (blockDim.x - 1)) + 1;
        bool more_laps = vectors.count > blockDim.x && (own.best < own.second || next_lap < vectors.count);
        u32 earliest = own.best < own.second ? 0 : vectors.first_index(next_lap);
        if (more_laps && pack(own.second, earliest) <= limit) whole[atomicAdd(&counts[1], 1u)] = threadIdx.x;
        else lone[atomicAdd(&counts[0], 1u)] = own.vector;
    }
    __syncthreads();

    // The values to read are numbered: the strays, those of lone vectors, and those of whole columns.
    u32 lap_bits = bit_width((max(vectors.count, 1u) - 1) >> bit_width(blockDim.x - 1));
    u32 strays = vectors.strays(), lones = counts[0];
    u32 total = strays + ((lones + (counts[1] << lap_bits)) << vectors.value_bits);
    auto index_at = [&](u32 i) {
        if (i < strays) return vectors.stray_index(i);
        u32 item = (i - strays) >> vectors.value_bits, rest = item - lones;
        u32 number = item < lones ? lone[item] : vector_at(rest & ((1u << lap_bits) - 1), whole[rest >> lap_bits]);
        return number < vectors.count ? vectors.first_index(number) + ((i - strays) & (vectors.values() - 1)) : ~0u;
    };
    for (u32 first = threadIdx.x; first < total; first += VALUE_LOADS * blockDim.x) {
        u32 indices[VALUE_LOADS], bits[VALUE_LOADS];
#pragma unroll
        for (u32 i = 0; i < VALUE_LOADS; i++) {
            indices[i] = first + i * blockDim.x < total ? index_at(first + i * blockDim.x) : ~0u;
            if (indices[i] != ~0u) bits[i] = vectors.row.bits(indices[i]);
        }
#pragma unroll
        for (u32 i = 0; i < VALUE_LOADS; i++) {
            if (indices[i] == ~0u) continue;
            Entry entry = pack(vectors.row.order.key(bits[i]), indices[i]);
            if (entry <= limit) list.add(&counts[2], entry);
        }
    }
    __syncthreads();
    return counts[2];
}

// A block has a power of two of threads, at least 4 k. A row has 2^part_bits blocks, each with its share
// of the columns, which is at least a warp. If there are several, `tables` has 3 words a thread for each row.
KERNEL_RESIDENT(auto_maxima, MAX_THREADS, 1, Rows rows, Answer answer, RowState* states, u32* tables, u32 part_bits) {
    SHARED(counts, u32[3]);
    u32 row = blockIdx.x >> part_bits, parts = 1u << part_bits, columns = blockDim.x >> part_bits;
    rows = rows.as_for(row);
    if (rows.k == 0) return;
    Vectors vectors(rows[row]);
    Shortlist list;
    if (threadIdx.x < 3) counts[threadIdx.x] = 0;

    u32 column = (blockIdx.x & (parts - 1)) * columns + (threadIdx.x & (columns - 1));
    Column own = scan(vectors, column, threadIdx.x >> bit_width(columns - 1), parts);
    if (parts > 1) {
        u32 *shared_table = reinterpret_cast<u32*>(list.bins), *table = tables + u64(row) * 3 * blockDim.x;
        own.store(shared_table, threadIdx.x);
        __syncthreads();
        if (threadIdx.x < columns) {
#pragma unroll 4
            for (u32 at = threadIdx.x + columns; at < blockDim.x; at += columns) own.merge(Column::load(shared_table, at), false);
            own.store(table, column);
        }
        if (!is_last_block(&states[row].arrivals, parts)) return;
        own = Column::load(table, threadIdx.x);
    }

    Entry bound = own.vector == NO_VECTOR ? WORST : pack(own.best, vectors.first_index(own.vector));
    Entry limit = vectors.limit_from(block_bound_of_best(bound, rows.k, list.entries));
    u32 count;
    // If the winners crowd into a few columns the list overflows, and what it does hold gives a tighter limit.
    while ((count = gather(vectors, own, bound, limit, list, counts)) > list.capacity()) {
        limit = narrow(list.bins, list.capacity(), rows.k, room_for(rows.k), [&](auto visit) {
            for (u32 i = threadIdx.x; i < list.capacity(); i += blockDim.x) visit(list.entries[i]);
        }).high;
        if (threadIdx.x < 3) counts[threadIdx.x] = 0;
        __syncthreads();
    }
    list.finish(count, rows.k, rows.sorted, [&](Entry entry, u32 place) { answer.write_entry(rows, row, place, entry); });
}
