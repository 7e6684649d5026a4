// What the C++ peers share: keys, packed entries, and the step from one row to a plugin.
//
// An entry is a value's key above its index, so the best entry is the least, and none are equal.
// A peer is a struct with `reserve(n, k)`, untimed, and `select(row, n, k, sorted)`, which returns
// the k best entries.

#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <type_traits>
#include <vector>

#include "topk_plugin.h"

#define TEXT_OF(tokens) #tokens
#define TEXT(macro) TEXT_OF(macro)

// `Native` is void if the processor cannot compare the type. `infinity` is the greatest magnitude that
// is no NaN, or 0 for integers.
template <class Bits_, class Native_, Bits_ infinity = 0>
struct Type {
    using Bits = Bits_;
    using Native = Native_;
    using Entry = std::conditional_t<sizeof(Bits) == 8, unsigned __int128, uint64_t>;

    // Keys rise with values. The two zeros share one, and every NaN has the highest.
    static Bits key(Bits bits) {
        constexpr Bits sign = Bits(1) << (8 * sizeof(Bits) - 1);
        if (infinity == 0) return std::is_signed_v<Native> ? bits ^ sign : bits;
        Bits size = bits & ~sign;
        Bits key = bits & sign ? sign - size : sign + size;
        return size > infinity ? Bits(-1) : key;
    }
};

template <class T, bool largest_>
struct Row {
    using Entry = typename T::Entry;
    using Native = typename T::Native;
    static constexpr bool largest = largest_;

    const typename T::Bits *bits;

    Entry entry(uint32_t index) const {
        typename T::Bits key = T::key(bits[index]);
        if (largest) key = ~key;
        return Entry(key) << (4 * sizeof(Entry)) | index;
    }
};

// The base of peers that rearrange all of a row's entries.
template <class Row>
struct Packed {
    std::vector<typename Row::Entry> entries;

    void reserve(size_t n, size_t) { entries.resize(n); }

    auto *pack(Row row, size_t n) {
        auto *out = entries.data();
#pragma omp simd
        for (size_t i = 0; i < n; i++) out[i] = row.entry(i);
        return out;
    }
};

struct Job {
    virtual void run(const topk_problem &problem, const topk_call &call) = 0;
    virtual ~Job() = default;
};

template <template <class> class Peer, class T, bool largest>
struct Batch final : Job {
    // One for each thread, each on cache lines of its own.
    struct alignas(128) Own : Peer<Row<T, largest>> {};
    std::vector<Own> peers;

    explicit Batch(const topk_problem &problem) : peers(std::min(problem.threads, problem.rows)) {
        for (auto &peer : peers) peer.reserve(problem.n, problem.k);
    }

    void run(const topk_problem &problem, const topk_call &call) override {
        const size_t rows = problem.rows, k = problem.k;
        auto select = [&](Own &peer, size_t r) {
            auto *row = static_cast<const typename T::Bits *>(call.input) + r * problem.stride;
            auto *values = static_cast<typename T::Bits *>(call.values) + r * k;
            auto *best = peer.select({row}, problem.n, k, problem.sorted);
            for (size_t i = 0; i < k; i++) values[i] = row[call.indices[r * k + i] = uint32_t(best[i])];
        };
        if (peers.size() == 1) {
            for (size_t r = 0; r < rows; r++) select(peers[0], r);
        } else {
#pragma omp parallel for num_threads(peers.size())
            for (size_t r = 0; r < rows; r++) select(peers[omp_get_thread_num()], r);
        }
    }
};

template <template <class> class Peer, class T>
Job *new_batch(const topk_problem &problem) {
    if (problem.largest) return new Batch<Peer, T, true>(problem);
    return new Batch<Peer, T, false>(problem);
}

template <template <class> class Peer>
Job *new_job(const topk_problem &problem) {
    switch (problem.dtype) {
        case TOPK_F32: return new_batch<Peer, Type<uint32_t, float, 0x7f800000>>(problem);
        case TOPK_F64: return new_batch<Peer, Type<uint64_t, double, 0x7ffull << 52>>(problem);
        case TOPK_F16: return new_batch<Peer, Type<uint16_t, void, 0x7c00>>(problem);
        case TOPK_BF16: return new_batch<Peer, Type<uint16_t, void, 0x7f80>>(problem);
        case TOPK_F8E4M3: return new_batch<Peer, Type<uint8_t, void, 0x7e>>(problem);
        case TOPK_F8E5M2: return new_batch<Peer, Type<uint8_t, void, 0x7c>>(problem);
        case TOPK_I8: return new_batch<Peer, Type<uint8_t, int8_t>>(problem);
        case TOPK_U8: return new_batch<Peer, Type<uint8_t, uint8_t>>(problem);
        case TOPK_I16: return new_batch<Peer, Type<uint16_t, int16_t>>(problem);
        case TOPK_U16: return new_batch<Peer, Type<uint16_t, uint16_t>>(problem);
        case TOPK_I32: return new_batch<Peer, Type<uint32_t, int32_t>>(problem);
        case TOPK_U32: return new_batch<Peer, Type<uint32_t, uint32_t>>(problem);
        case TOPK_I64: return new_batch<Peer, Type<uint64_t, int64_t>>(problem);
        default: return new_batch<Peer, Type<uint64_t, uint64_t>>(problem);
    }
}

template <template <class> class Peer>
topk_plugin plugin(const char *name, const char *summary, const char *version) {
    topk_plugin plugin{};
    plugin.size = sizeof plugin;
    plugin.abi_version = TOPK_ABI_VERSION;
    plugin.name = name;
    plugin.summary = summary;
    plugin.version = version;
    plugin.dtypes = TOPK_F32 | TOPK_F64 | TOPK_F16 | TOPK_BF16 | TOPK_I32 | TOPK_U32 | TOPK_I64 | TOPK_U64 |
                    TOPK_I8 | TOPK_U8 | TOPK_I16 | TOPK_U16 | TOPK_F8E4M3 | TOPK_F8E5M2;
    plugin.flags = TOPK_LOWER_INDEX_TIES | TOPK_HANDLES_NAN;
    plugin.prepare = [](const topk_problem *problem, void **job, const char **error) -> int32_t {
        try {
            *job = new_job<Peer>(*problem);
            return TOPK_OK;
        } catch (const std::exception &) {
            *error = "its scratch does not fit in memory";
            return TOPK_FAILED;
        }
    };
    plugin.run = [](const topk_problem *problem, void *job, const topk_call *call, const char **) -> int32_t {
        static_cast<Job *>(job)->run(*problem, *call);
        return TOPK_OK;
    };
    plugin.release = [](void *job) { delete static_cast<Job *>(job); };
    return plugin;
}
