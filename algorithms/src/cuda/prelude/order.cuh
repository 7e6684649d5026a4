// The contract's order, with the keys and entries of order/mod.rs: lower is better, and no two
// entries of a row are equal. The element type and the direction are data, so one kernel serves
// every type of up to 32 bits in both directions. The host may also fix them at compile time, with
// FIXED_ORDER, and the same code then loses its branches. 64-bit types need LONG_KEYS.

#ifdef LONG_KEYS
using Key = u64;
using Entry = unsigned __int128;
__device__ __forceinline__ u32 bit_width(Entry x) { return x >> 64 ? 64 + bit_width(u64(x >> 64)) : bit_width(u64(x)); }
__device__ __forceinline__ Entry min(Entry a, Entry b) { return a < b ? a : b; }
__device__ __forceinline__ Entry max(Entry a, Entry b) { return a < b ? b : a; }
#ifdef TOPK_EMULATED
using ::max;
using ::min;
#endif
#else
using Key = u32;
using Entry = u64;
#endif

// Worse than the entry of any value, since no row has an index of 2^32 - 1.
constexpr Entry WORST = ~Entry(0);
constexpr Key WORST_KEY = ~Key(0);

__device__ __forceinline__ Entry pack(Key key, u32 index) { return Entry(key) << 32 | index; }
__device__ __forceinline__ Key key_of(Entry entry) { return Key(entry >> 32); }
__device__ __forceinline__ u32 index_of(Entry entry) { return u32(entry); }

// Mirrors `Order` in arguments.rs. The masks apply to a value's bits at the top of a `Key`.
struct Order {
    alignas(8) Key sign;      // a float's sign bit, and 0 for an integer
    alignas(8) Key infinity;  // any greater magnitude is a NaN
    alignas(8) Key flip;      // moves zero to the middle of the range, and applies the direction
    alignas(8) Key nan_key;
    alignas(8) u32 shift;     // the width of a `Key` less that of the type
    u32 largest;

    __device__ __forceinline__ bool is_wide() const { return shift == 0; }
    __device__ __forceinline__ u32 key_bits() const { return 8 * sizeof(Key) - shift; }

    // This order, as constants if the kernel was compiled for it.
    __device__ __forceinline__ Order fixed() const {
#ifdef FIXED_ORDER
        return FIXED_ORDER;
#else
        return *this;
#endif
    }

    // The key of the value with these bits. It is below 2^key_bits().
    __device__ __forceinline__ Key key(Key bits) const {
        bits <<= shift;
        Key magnitude = bits & ~sign;
        Key number = bits & sign ? 0u - magnitude : magnitude;
        return (magnitude > infinity ? nan_key : number ^ flip) >> shift;
    }
};

// The bits of value `i` of 16 bytes, for a constant `i`. A narrow value may have its neighbour above it.
template <class Bits> __device__ __forceinline__ Key element(uint4 vector, u32 i) {
    u32 words[4] = {vector.x, vector.y, vector.z, vector.w};
    if (sizeof(Bits) == 8) return Key(u64(words[i % 2 * 2 + 1]) << 32 | words[i % 2 * 2]);
    return sizeof(Bits) == 4 ? words[i % 4] : words[i / 2] >> i % 2 * 16;
}

// One row of the input. It is aligned to its element and no more.
struct Row {
    const u8* bytes;
    u32 n;
    Order order;

    __device__ __forceinline__ Key bits(u32 index) const {
        return order.is_wide() ? reinterpret_cast<const Key*>(bytes)[index]
                               : reinterpret_cast<const u16*>(bytes)[index];
    }
    __device__ __forceinline__ Key key(u32 index) const { return order.key(bits(index)); }
    __device__ __forceinline__ Entry entry(u32 index) const { return pack(key(index), index); }

    // Calls visit(key, index) once for each index in [begin, end), reading 16 bytes at a time.
    // `ranks` threads share the work, and this is number `rank`. They make different numbers of
    // calls, so `visit` can hold no barrier or warp operation.
    template <class Visit>
    __device__ __forceinline__ void for_each(u32 begin, u32 end, u32 rank, u32 ranks, Visit visit) const {
        if (order.is_wide()) for_each_of<Key>(begin, end, rank, ranks, visit);
        else for_each_of<u16>(begin, end, rank, ranks, visit);
    }

  private:
    template <class Bits, class Visit>
    __device__ __forceinline__ void for_each_of(u32 begin, u32 end, u32 rank, u32 ranks, Visit& visit) const {
        constexpr u32 PER_VECTOR = sizeof(uint4) / sizeof(Bits);
        const Bits* values = reinterpret_cast<const Bits*>(bytes);
        u32 head = min(end - begin, u32((0 - u64(values + begin)) % 16 / sizeof(Bits)));
        u32 body = begin + head, vectors = (end - body) / PER_VECTOR;
        u32 tail = body + vectors * PER_VECTOR;
        for (u32 i = rank; i < head + (end - tail); i += ranks) {
            u32 index = i < head ? begin + i : tail + (i - head);
            visit(order.key(values[index]), index);
        }
        for (u32 i = rank; i < vectors; i += ranks) {
            uint4 vector = __ldg(reinterpret_cast<const uint4*>(values + body) + i);
#pragma unroll
            for (u32 j = 0; j < PER_VECTOR; j++) visit(order.key(element<Bits>(vector, j)), body + i * PER_VECTOR + j);
        }
    }
};

// The input and the problem. Mirrors `Rows` in arguments.rs. Here count >= 1 and 1 <= k <= n.
// Only a plugin that says it takes ragged rows gets `lens` or `ks`.
struct Rows {
    const u8* bytes;
    u64 stride_bytes;
    u64 places;            // from one row's answer to the next
    const u32 *lens, *ks;  // each row's own, or null
    u32 count, n, k, sorted;
    Order order;

    __device__ __forceinline__ Row operator[](u32 row) const { return {bytes + row * stride_bytes, n, order}; }

    __device__ __forceinline__ bool is_ragged() const { return lens || ks; }

    // The problem with the n and k of one row, where k <= n and both may be 0. The host may never have
    // seen the lists, so they are clamped here. Every lane of a warp makes the call, for the same row.
    __device__ __forceinline__ Rows as_for(u32 row) const {
        Rows own = *this;
        own.order = order.fixed();
        if (is_ragged()) {
            const u32* list = threadIdx.x % 32 == 0 ? lens : threadIdx.x % 32 == 1 ? ks : nullptr;
            u32 limit = list ? __ldg(list + row) : ~0u;
            own.n = min(n, __shfl_sync(~0u, limit, 0));
            own.k = min(min(k, own.n), __shfl_sync(~0u, limit, 1));
        }
        return own;
    }
};

// The output. Mirrors `Answer` in arguments.rs.
struct Answer {
    void *indices, *values;
    u64 wide_indices;  // whether an index has 64 bits

    __device__ __forceinline__ void store_index(u64 at, u32 index) const {
        if (wide_indices) static_cast<u64*>(indices)[at] = index;
        else static_cast<u32*>(indices)[at] = index;
    }

    // The value comes from the row, since a key has lost the sign of a zero and the bits of a NaN.
    __device__ __forceinline__ void write(const Rows& rows, u32 row, u32 place, u32 index) const {
        store(rows, row, place, index, rows[row].bits(index));
    }

    // The same, but any other value is worked out from its key, which spares a trip to memory.
    __device__ __forceinline__ void write_entry(const Rows& rows, u32 row, u32 place, Entry entry) const {
        const Order& order = rows.order;
        Key number = (key_of(entry) ^ order.flip >> order.shift) << order.shift;
        bool lost = order.sign && (number == 0 || key_of(entry) == order.nan_key >> order.shift);
        Key bits = (number & order.sign ? order.sign - number : number) >> order.shift;
        store(rows, row, place, index_of(entry), lost ? rows[row].bits(index_of(entry)) : bits);
    }

    __device__ __forceinline__ void store(const Rows& rows, u32 row, u32 place, u32 index, Key bits) const {
        u64 at = row * rows.places + place;
        store_index(at, index);
        if (rows.order.is_wide()) static_cast<Key*>(values)[at] = bits;
        else static_cast<u16*>(values)[at] = u16(bits);
    }
};
