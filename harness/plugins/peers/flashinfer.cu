// FlashInfer's two plugins. They are one library because they share the kernels that take longest to compile.

#include "flashinfer_sampler.cuh"
#include "flashinfer_topk.cuh"

const topk_plugin *topk_plugin_at(uint32_t index) {
    static topk_plugin plugins[] = {
        peer::plugin_of<peer::TopK>("cuda-flashinfer", "FlashInfer's TopKDispatch: a filter or a radix select",
                                    FLASHINFER_RELEASE, TOPK_F32 | TOPK_BF16),
        peer::plugin_of<peer::Sampler>("cuda-decode-flashinfer", "FlashInfer's top-k, softmax and top-p draw",
                                       FLASHINFER_RELEASE, TOPK_F32),
    };
    plugins[1].task = "decoding";
    return index < 2 ? &plugins[index] : nullptr;
}
