// CUB's top-k. DeviceBatchedTopK gives each row a block, or on sm_90 a cluster of blocks, and DeviceTopK
// gives one row the whole GPU. Neither sorts, so a sort of the winners follows when that is asked for.
// No call waits for the host.

// Without this, a build for a GPU that has no clusters would be refused.
#define CUB_DISABLE_TOPK_UNSUPPORTED_ARCH_ASSERT

#include <cub/version.cuh>
#if CUB_VERSION < 300600
#error "CUB is older than 3.6"
#endif

#include <cuda_bf16.h>

#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#include <string>
#include <string_view>

#include "cub_sort.cuh"
#include "gpu_job.cuh"

namespace {

using namespace peer;
namespace execution = cuda::execution;

// DeviceBatchedTopK chooses its kernel by a bound on the row's length, given at compile time. These are
// the longest rows of its kernels for a block and for a cluster.
constexpr int BLOCK_ROW = 4096, CLUSTER_ROW = 1 << 21;
// A lone row goes to a cluster, which needs one launch, while it fits in the cluster's shared memory:
// 16 blocks of 227 KiB on an H100.
constexpr uint64_t LONE_ROW_BYTES = 3 << 20;

const topk_param CALL = {"call", "DeviceBatchedTopK, or DeviceTopK for each row", "auto", "auto,batched,each-row"};

bool fits_batched(const topk_problem &p) {
    return p.rows <= INT32_MAX && p.n <= (is_hopper_or_later() ? CLUSTER_ROW : BLOCK_ROW);
}

bool needs_sort(const topk_problem &p) { return p.sorted && p.k > 1; }
bool needs_radix_sort(const topk_problem &p) { return needs_sort(p) && p.k > MOST_IN_A_BLOCK; }

template <class T>
auto row_starts(T first, uint64_t stride) {
    return cuda::make_strided_iterator(cuda::make_counting_iterator(first), std::ptrdiff_t(stride));
}

template <class T>
struct Rows {
    T *values;
    uint32_t *indices;
};

class Job {
  public:
    static const char *refusal(const topk_problem &p) {
        if (std::string_view(p.params[0]) == "batched" && !fits_batched(p)) {
            return "DeviceBatchedTopK takes rows of up to 2^21 values, or 4,096 before sm_90";
        }
        if (needs_sort(p) && p.rows > 1 && p.rows * p.k > INT32_MAX) return "it sorts fewer than 2^31 values";
        return nullptr;
    }

    cudaError_t set_up(const topk_problem &p) {
        const std::string_view call = p.params[0];
        const size_t width = p.dtype == TOPK_F32 ? 4 : 2;
        const bool is_long_and_lone = p.rows == 1 && p.n * width > LONE_ROW_BYTES;
        batched = call == "batched" || (call == "auto" && fits_batched(p) && !is_long_and_lone);
        TRY(queue(p, topk_call{}));
        if (needs_radix_sort(p)) {
            TRY(allocate(unsorted_values, p.rows * p.k * width));
            TRY(allocate(unsorted_indices, p.rows * p.k));
        }
        return allocate(scratch, scratch_bytes);
    }

    cudaError_t queue(const topk_problem &p, const topk_call &call) {
        return p.dtype == TOPK_F32 ? queue_as<float, uint32_t>(p, call) : queue_as<__nv_bfloat16, uint16_t>(p, call);
    }

  private:
    bool batched = false;
    DeviceArray<char> scratch, unsorted_values;
    DeviceArray<uint32_t> unsorted_indices;
    size_t scratch_bytes = 0;

    // Calls a CUB algorithm. Until there is scratch, it only notes how much that needs.
    template <class Algorithm>
    cudaError_t with_scratch(Algorithm algorithm) {
        size_t bytes = scratch_bytes;
        TRY(algorithm(scratch.get(), bytes));
        if (!scratch) scratch_bytes = std::max(scratch_bytes, bytes);
        return cudaSuccess;
    }

    template <class T, class Bits>
    cudaError_t queue_as(const topk_problem &p, const topk_call &call) {
        const auto stream = static_cast<cudaStream_t>(call.stream);
        const T *input = static_cast<const T *>(call.input);
        const Rows<T> answer{static_cast<T *>(call.values), call.indices};
        const Rows<T> unsorted{reinterpret_cast<T *>(unsorted_values.get()), unsorted_indices.get()};
        const Rows<T> out = needs_radix_sort(p) ? unsorted : answer;
        TRY(batched ? select_batch(p, input, out, stream) : select_each_row(p, input, out, stream));
        if (needs_radix_sort(p)) return radix_sort(p, unsorted, answer, stream);
        if (!needs_sort(p) || !scratch) return cudaSuccess;
        const Winners<Bits> winners{static_cast<Bits *>(call.values), call.indices, p.rows, uint32_t(p.k), p.largest != 0};
        return sort_in_place(winners, stream);
    }

    // The bounds are the sizes of CUB's tiles. A looser one would have a block work on padding.
    template <class T>
    cudaError_t select_batch(const topk_problem &p, const T *input, Rows<T> out, cudaStream_t stream) {
        if (p.n <= 256) return select_bounded<256>(p, input, out, stream);
        if (p.n <= 1024) return select_bounded<1024>(p, input, out, stream);
        if (p.n <= 2048) return select_bounded<2048>(p, input, out, stream);
        if (p.n <= BLOCK_ROW) return select_bounded<BLOCK_ROW>(p, input, out, stream);
        return select_bounded<CLUSTER_ROW>(p, input, out, stream);
    }

    template <int BOUND, class T>
    cudaError_t select_bounded(const topk_problem &p, const T *input, Rows<T> out, cudaStream_t stream) {
        const auto needs = execution::require(execution::determinism::not_guaranteed, execution::tie_break::unspecified,
                                              execution::output_ordering::unsorted);
        const cuda::std::execution::env env{cuda::stream_ref{stream}, needs};
        const auto in = row_starts(input, p.stride);
        const auto positions = cuda::make_constant_iterator(cuda::make_counting_iterator(uint32_t{0}));
        const auto values = row_starts(out.values, p.k);
        const auto indices = row_starts(out.indices, p.k);
        const cuda::args::immediate n{int(p.n), cuda::args::bounds<1, BOUND>()};
        const cuda::args::immediate k{int(p.k), cuda::args::bounds<1, BOUND>()};
        const int64_t rows = p.rows;
        return with_scratch([&](void *memory, size_t &bytes) {
            using Batched = cub::DeviceBatchedTopK;
            return p.largest ? Batched::MaxPairs(memory, bytes, in, values, positions, indices, n, k, rows, env)
                             : Batched::MinPairs(memory, bytes, in, values, positions, indices, n, k, rows, env);
        });
    }

    template <class T>
    cudaError_t select_each_row(const topk_problem &p, const T *input, Rows<T> out, cudaStream_t stream) {
        const auto needs = execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted);
        const cuda::std::execution::env env{cuda::stream_ref{stream}, needs};
        const auto positions = cuda::make_counting_iterator(uint32_t{0});
        const uint32_t n = p.n, k = p.k;
        for (uint64_t row = 0; row < (scratch ? p.rows : 1); row++) {
            const T *in = input + row * p.stride;
            T *values = out.values + row * k;
            uint32_t *indices = out.indices + row * k;
            TRY(with_scratch([&](void *memory, size_t &bytes) {
                return p.largest ? cub::DeviceTopK::MaxPairs(memory, bytes, in, values, positions, indices, n, k, env)
                                 : cub::DeviceTopK::MinPairs(memory, bytes, in, values, positions, indices, n, k, env);
            }));
        }
        return cudaSuccess;
    }

    // DeviceSegmentedSort would wait for the host, which DeviceSegmentedRadixSort never does.
    template <class T>
    cudaError_t radix_sort(const topk_problem &p, Rows<T> from, Rows<T> to, cudaStream_t stream) {
        const T *keys = from.values;
        const uint32_t *chosen = from.indices, k = p.k;
        constexpr int bits = 8 * sizeof(T);
        return with_scratch([&](void *memory, size_t &bytes) {
            if (p.rows == 1) {
                using Sort = cub::DeviceRadixSort;
                return p.largest
                           ? Sort::SortPairsDescending(memory, bytes, keys, to.values, chosen, to.indices, k, 0, bits, stream)
                           : Sort::SortPairs(memory, bytes, keys, to.values, chosen, to.indices, k, 0, bits, stream);
            }
            using Sort = cub::DeviceSegmentedRadixSort;
            const auto starts = row_starts(int64_t{0}, k);
            const int64_t rows = p.rows, all = rows * k;
            return p.largest ? Sort::SortPairsDescending(memory, bytes, keys, to.values, chosen, to.indices, all, rows, starts,
                                                         starts + 1, 0, bits, stream)
                             : Sort::SortPairs(memory, bytes, keys, to.values, chosen, to.indices, all, rows, starts,
                                               starts + 1, 0, bits, stream);
        });
    }
};

}  // namespace

const topk_plugin *topk_plugin_at(uint32_t index) {
    static const std::string version = std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
                                       std::to_string(CUB_SUBMINOR_VERSION);
    static topk_plugin plugin = plugin_of<Job>("cuda-cub", "CUB's DeviceBatchedTopK or DeviceTopK, and a sort of the k",
                                               version.c_str(), TOPK_F32 | TOPK_BF16);
    plugin.param_count = 1;
    plugin.params = &CALL;
    return index == 0 ? &plugin : nullptr;
}
