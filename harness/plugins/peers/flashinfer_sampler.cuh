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

constexpr uint32_t LONGEST_TEXT = 32;

// What lasts from step to step. It is on the device, so that a graph's replays differ.
struct Generation {
    uint64_t random_offset;
    int32_t drawn;
    bool valid;
    uint32_t length, text[LONGEST_TEXT];
};

// Adds the drawn token to the text, and writes that with its padding. It is one warp. `ids` is null if the
// draw was from the whole vocabulary.
__global__ void append_token(Generation *generation, const uint32_t *ids, uint32_t *answer, uint32_t places, uint32_t n) {
    const uint32_t place = threadIdx.x, last = generation->length % places;
    __syncwarp();
    if (place == last) {
        generation->text[last] = ids ? ids[generation->drawn] : generation->drawn;
        generation->length = last + 1;
        // FlashInfer's Python sets this many random numbers aside for a draw.
        generation->random_offset += 32;
    }
    if (place < places) answer[place] = place <= last ? generation->text[place] : n;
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
        if (p.k > LONGEST_TEXT) return "it keeps a text of at most 32 tokens";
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
        TRY(allocate(survivors, width));
        TRY(allocate(probabilities, width));
        TRY(allocate(generation, 1));
        if (route == Route::Select) TRY(allocate(ids, k));
        return states.set_up();
    }

    cudaError_t queue(const topk_problem &p, const topk_call &call) {
        const auto stream = static_cast<cudaStream_t>(call.stream);
        TRY(check_alignment(call.input, p.n * sizeof(float)));
        float *input = static_cast<float *>(const_cast<void *>(call.input));
        float *logits = route == Route::Whole ? input : survivors.get();
        if (route == Route::Select) TRY(top_k<float>(input, 1, p.n, k, false, ids.get(), logits, states, stream));
        if (route == Route::Mask) {
            TRY(sampling::RadixTopKMaskLogitsMultiCTA<float, int32_t>(input, logits, nullptr, 1, k, p.n, states.get(), stream));
        }
        TRY(sampling::OnlineSoftmax<float>(logits, probabilities.get(), 1, width, nullptr, temperature, nullptr, 0,
                                           dependent_launch, stream));
        Generation *on_device = generation.get();
        TRY(sampling::TopPSamplingFromProb<float, int32_t>(probabilities.get(), &on_device->drawn, &on_device->valid, nullptr,
                                                           nullptr, 1, top_p, width, false, nullptr, SEED,
                                                           &on_device->random_offset, 0, stream));
        append_token<<<1, LONGEST_TEXT, 0, stream>>>(on_device, ids.get(), call.indices, p.k, p.n);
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
    DeviceArray<Generation> generation;

    static double number(const topk_problem &p, const char *name) { return strtod(topk_setting(&p, name), nullptr); }
};

}  // namespace peer
