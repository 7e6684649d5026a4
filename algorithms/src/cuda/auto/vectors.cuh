// A row as aligned vectors of 16 bytes, and the few stray values before and after them.
//
// The loops that see the whole row look only at each vector's best value. For floats that takes
// three instructions and one key, where each value's key would take six.
#pragma once

#ifndef LONG_KEYS
// The better of two floats, or of each pair of 16-bit floats. NaN ranks above +inf, which is what
// `max.NaN` and the plain `min` do.
__device__ __forceinline__ u32 better_floats(const Order& order, u32 a, u32 b) {
#ifdef TOPK_EMULATED
    auto better = [&](u32 x, u32 y) { return order.key(x) <= order.key(y) ? x : y; };
    return order.is_wide() ? better(a, b) : better(a >> 16, b >> 16) << 16 | u16(better(a, b));
#else
    u32 best;
#define BETTER(largest_of, smallest_of)                                              \
    if (order.largest) asm(largest_of " %0, %1, %2;" : "=r"(best) : "r"(a), "r"(b)); \
    else asm(smallest_of " %0, %1, %2;" : "=r"(best) : "r"(a), "r"(b))
    if (order.is_wide()) {
        BETTER("max.NaN.f32", "min.f32");
    } else if (order.infinity == 0x7f800000) {
        BETTER("max.NaN.bf16x2", "min.bf16x2");
    } else {
        BETTER("max.NaN.f16x2", "min.f16x2");
    }
#undef BETTER
    return best;
#endif
}
#endif

struct Vectors {
    Row row;
    u32 value_bits;  // a vector has 2^value_bits values
    u32 head, count;

    __device__ __forceinline__ explicit Vectors(const Row& row)
        : row(row), value_bits(!row.order.is_wide() ? 3 : sizeof(Key) == 4 ? 2 : 1),
          head(min(row.n, u32(0 - u64(row.bytes)) % 16 >> (4 - value_bits))), count((row.n - head) >> value_bits) {}

    __device__ __forceinline__ u32 values() const { return 1u << value_bits; }
    __device__ __forceinline__ u32 first_index(u32 number) const { return head + (number << value_bits); }

    __device__ __forceinline__ uint4 load_present(u32 number) const {
        return __ldg(reinterpret_cast<const uint4*>(row.bytes + (head << (4 - value_bits))) + number);
    }

    // Zeros for a vector past the last.
    __device__ __forceinline__ uint4 load(u32 number) const { return number < count ? load_present(number) : uint4{}; }

    __device__ __forceinline__ u32 strays() const { return row.n - (count << value_bits); }
    __device__ __forceinline__ u32 stray_index(u32 i) const { return i < head ? i : i + (count << value_bits); }

    // Calls visit(entry) for each value of a vector.
    template <class Visit> __device__ __forceinline__ void for_each(uint4 vector, u32 number, Visit visit) const {
#pragma unroll
        for (u32 i = 0; i < 8; i++) {
            if (i >= values()) break;
            Key bits = row.order.is_wide() ? element<Key>(vector, i) : element<u16>(vector, i);
            visit(pack(row.order.key(bits), first_index(number) + i));
        }
    }

    __device__ __forceinline__ Key best_key(uint4 vector) const {
#ifndef LONG_KEYS
        if (const Order& order = row.order; order.sign) {
            u32 best = better_floats(order, better_floats(order, vector.x, vector.y), better_floats(order, vector.z, vector.w));
            return order.key(order.is_wide() ? best : better_floats(order, best, best >> 16));
        }
#endif
        Key best = WORST_KEY;
        for_each(vector, 0, [&](Entry entry) { best = min(best, key_of(entry)); });
        return best;
    }

    // No value of the vector is better than this entry, and its best value is no worse than
    // `limit_from` of it.
    __device__ __forceinline__ Entry bound(uint4 vector, u32 number) const { return pack(best_key(vector), first_index(number)); }
    __device__ __forceinline__ Entry limit_from(Entry bound) const { return bound == WORST ? WORST - 1 : bound + (values() - 1); }
};

// Scattered offsets keep a sample out of step with periodic data.
__device__ __forceinline__ u32 scramble(u32 x) {
    x *= 0x9e3779b9u;
    return (x ^ x >> 15) * 0x85ebca6bu;
}
