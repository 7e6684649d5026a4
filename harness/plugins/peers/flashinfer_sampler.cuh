// A decoding step by the two routes of FlashInfer's top_k_top_p_sampling_from_logits. A small k of a large
// vocabulary is selected, and any other is kept by masking the rest. A softmax and a top-p draw follow.
//
// Its Python does some steps in torch. Here the temperature and the softmax are one call of FlashInfer's own,
// and the k are left unsorted, since their order serves only to make a draw repeatable.

#pragma once

#include <cfloat>
#include <cstdlib>
#include <flashinfer/sampling.cuh>

#include "flashinfer_topk.cuh"

namespace peer {

// Replaces each row's place among its k survivors by the token that is there.
__global__ void gather_tokens(uint32_t *drawn, const uint32_t *ids, uint32_t rows, uint32_t k) {
    const uint32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) drawn[row] = ids[row * k + drawn[row]];
}

class Sampler {
  public:
    static const char *refusal(const topk_problem &p) {
        if (strcmp(topk_setting(&p, "constraint"), "none") != 0) return "it has no constraints";
        if (number(p, "min_p") > 0) return "it has no min-p beside top-k and top-p";
        if (float(number(p, "top_p")) < FLT_MIN) return "it would reject every token at a top-p of 0";
        // It multiplies by the reciprocal in f32.
        const double temperature = number(p, "temperature");
        if (temperature < 1e-5 || temperature > 1e5) return "it takes temperatures from 1e-5 to 1e5";
        if (p.stride != p.n) return "it takes no gaps between rows";
        if (p.rows * p.n > INT32_MAX) return "it takes fewer than 2^31 logits in all";
        return too_long_for_radix_select(p.n * sizeof(float));
    }

    cudaError_t set_up(const topk_problem &p) {
        temperature = number(p, "temperature");
        top_p = number(p, "top_p");
        k = number(p, "top_k");
        // These are the limits in FlashInfer's Python.
        route = k == 0 || k >= p.n ? Route::Whole : k <= 256 && p.n >= 65536 ? Route::Select : Route::Mask;
        width = route == Route::Select ? k : p.n;
        dependent_launch = is_hopper_or_later();
        TRY(allocate(survivors, p.rows * width));
        TRY(allocate(probabilities, p.rows * width));
        TRY(allocate(valid, p.rows));
        if (route == Route::Select) TRY(allocate(ids, p.rows * k));
        return states.set_up();
    }

    cudaError_t queue(const topk_problem &p, const topk_call &call) {
        const auto stream = static_cast<cudaStream_t>(call.stream);
        TRY(check_alignment(call.input, p.n * sizeof(float)));
        float *input = static_cast<float *>(const_cast<void *>(call.input));
        float *logits = route == Route::Whole ? input : survivors.get();
        if (route == Route::Select) TRY(top_k<float>(input, p.rows, p.n, k, false, ids.get(), logits, states, stream));
        if (route == Route::Mask) {
            TRY(sampling::RadixTopKMaskLogitsMultiCTA<float, int32_t>(input, logits, nullptr, p.rows, k, p.n, states.get(), stream));
        }
        TRY(sampling::OnlineSoftmax<float>(logits, probabilities.get(), p.rows, width, nullptr, temperature, nullptr, 0,
                                           dependent_launch, stream));
        TRY(sampling::TopPSamplingFromProb<float, int32_t>(probabilities.get(), reinterpret_cast<int32_t *>(call.indices),
                                                           valid.get(), nullptr, nullptr, p.rows, top_p, width, false,
                                                           nullptr, SEED, nullptr, random_offset, stream));
        // FlashInfer's Python sets this many random numbers aside. The harness replays a graph only once, so
        // no kernel has to advance the offset.
        random_offset += 32 * p.rows;
        if (route == Route::Select) gather_tokens<<<(p.rows + 127) / 128, 128, 0, stream>>>(call.indices, ids.get(), p.rows, k);
        return cudaGetLastError();
    }

  private:
    enum class Route { Whole, Select, Mask };
    static constexpr uint64_t SEED = 1;

    Route route;
    // `width` is the number of logits that the softmax gets.
    uint32_t k, width;
    float temperature, top_p;
    bool dependent_launch;
    RowStates states;
    DeviceArray<float> survivors, probabilities;
    DeviceArray<uint32_t> ids;
    DeviceArray<bool> valid;
    uint64_t random_offset = 0;

    static double number(const topk_problem &p, const char *name) { return strtod(topk_setting(&p, name), nullptr); }
};

}  // namespace peer
