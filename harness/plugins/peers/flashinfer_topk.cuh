// FlashInfer's top-k. TopKDispatch chooses between a filter, with a block for each row, and a radix
// select that shares a row among blocks. It sorts the winners itself.

#pragma once

#include <flashinfer/topk.cuh>
#include <numeric>

#include "gpu_job.cuh"

namespace peer {

namespace sampling = flashinfer::sampling;

// The radix select's histograms and counters. They start as zeros, and each launch leaves them so.
class RowStates {
  public:
    // FlashInfer's Python gives every call this much.
    cudaError_t set_up() { return allocate(bytes, 1 << 20); }
    sampling::RadixRowState *get() const { return reinterpret_cast<sampling::RadixRowState *>(bytes.get()); }

  private:
    DeviceArray<char> bytes;
};

// The radix select keeps a row in shared memory, and its blocks wait for each other. If they are more than
// the multiprocessors it never ends, and FlashInfer does not check that.
inline const char *too_long_for_radix_select(uint64_t row_bytes) {
    // This is more than a block uses for anything but the row.
    constexpr int OVERHEAD = 4096;
    int device = 0, multiprocessors = 0, shared = OVERHEAD;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
    cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    const bool fits = row_bytes <= uint64_t(multiprocessors) * (shared - OVERHEAD);
    return fits ? nullptr : "a row has to fit in the shared memory of the whole GPU";
}

// FlashInfer loads vectors of the most bytes, up to 16, that divide a row, and assumes that they are aligned.
inline cudaError_t check_alignment(const void *input, uint64_t row_bytes) {
    const bool aligned = reinterpret_cast<uintptr_t>(input) % std::gcd<uint64_t>(16, row_bytes) == 0;
    return aligned ? cudaSuccess : cudaErrorNotSupported;
}

// Neither determinism nor a rule for ties is asked for, since either would cost time.
template <class T>
cudaError_t top_k(const void *input, uint32_t rows, uint32_t n, uint32_t k, bool sorted, uint32_t *indices, void *values,
                  const RowStates &states, cudaStream_t stream) {
    return sampling::TopKDispatch<T, int32_t>(static_cast<T *>(const_cast<void *>(input)), reinterpret_cast<int32_t *>(indices),
                                              static_cast<T *>(values), rows, k, n, states.get(), sorted, false,
                                              sampling::TopKTieBreak::None, stream);
}

class TopK {
  public:
    static const char *refusal(const topk_problem &p) {
        if (!p.largest) return "it selects only the largest";
        if (p.stride != p.n) return "it takes no gaps between rows";
        if (p.sorted && p.k > 2048) return "it sorts at most 2,048 values";
        if (p.rows * p.k > INT32_MAX) return "it selects fewer than 2^31 values in all";
        const auto filters = p.dtype == TOPK_F32 ? sampling::ShouldUseFilteredTopK<float> : sampling::ShouldUseFilteredTopK<nv_bfloat16>;
        if (filters(p.rows, p.k, p.n, false, sampling::TopKTieBreak::None, false)) return nullptr;
        return too_long_for_radix_select(row_bytes(p));
    }

    cudaError_t set_up(const topk_problem &) { return states.set_up(); }

    cudaError_t queue(const topk_problem &p, const topk_call &call) {
        TRY(check_alignment(call.input, row_bytes(p)));
        const auto select = p.dtype == TOPK_F32 ? top_k<float> : top_k<nv_bfloat16>;
        return select(call.input, p.rows, p.n, p.k, p.sorted, call.indices, call.values, states,
                      static_cast<cudaStream_t>(call.stream));
    }

  private:
    RowStates states;

    static uint64_t row_bytes(const topk_problem &p) { return p.n * (p.dtype == TOPK_F32 ? 4 : 2); }
};

}  // namespace peer
