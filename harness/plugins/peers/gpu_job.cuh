// What the compiled GPU peers share: device memory that a job owns, and the plugin's statuses.

#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cub/util_device.cuh>
#include <memory>

#include "topk_plugin.h"

// Returns a CUDA call's error from the function that made the call.
#define TRY(...)                                                     \
    do {                                                             \
        if (const cudaError_t status = (__VA_ARGS__)) return status; \
    } while (false)

namespace peer {

struct DeviceFree {
    void operator()(void *memory) const { cudaFree(memory); }
};

template <class T>
using DeviceArray = std::unique_ptr<T, DeviceFree>;

// Allocates zeros, which are ready for work on any stream.
template <class T>
cudaError_t allocate(DeviceArray<T> &array, size_t count) {
    const size_t bytes = std::max<size_t>(count, 1) * sizeof(T);
    T *memory = nullptr;
    TRY(cudaMalloc(&memory, bytes));
    array.reset(memory);
    TRY(cudaMemset(memory, 0, bytes));
    return cudaStreamSynchronize(nullptr);
}

// Whether the kernels that will run were compiled for sm_90 or later, and so have clusters and dependent launch.
inline bool is_hopper_or_later() {
    int version = 0;
    return cub::PtxVersion(version) == cudaSuccess && version >= 900;
}

inline int32_t outcome(cudaError_t status, const char **error) {
    if (status == cudaSuccess) return TOPK_OK;
    // CUB would take the error that the runtime remembers for one of its own.
    cudaGetLastError();
    *error = cudaGetErrorString(status);
    if (status == cudaErrorNotSupported) return TOPK_UNSUPPORTED;
    return status == cudaErrorMemoryAllocation ? TOPK_OUT_OF_MEMORY : TOPK_FAILED;
}

// Describes the plugin whose work a Job does. A Job has three members, each of which takes the problem:
// the static `refusal` gives the reason to decline it or null, `set_up` allocates, and `queue` makes a call.
template <class Job>
topk_plugin plugin_of(const char *name, const char *summary, const char *version, uint32_t dtypes) {
    topk_plugin plugin{};
    plugin.size = sizeof plugin;
    plugin.abi_version = TOPK_ABI_VERSION;
    plugin.name = name;
    plugin.summary = summary;
    plugin.version = version;
    plugin.device = TOPK_CUDA;
    plugin.dtypes = dtypes;
    // Both libraries order NaNs by their bits, so a negative one is the least value of all.
    plugin.flags = 0;
    plugin.prepare = [](const topk_problem *problem, void **state, const char **error) -> int32_t {
        if ((*error = Job::refusal(*problem))) return TOPK_UNSUPPORTED;
        auto job = std::make_unique<Job>();
        const cudaError_t status = job->set_up(*problem);
        if (status == cudaSuccess) *state = job.release();
        return outcome(status, error);
    };
    plugin.run = [](const topk_problem *problem, void *job, const topk_call *call, const char **error) {
        return outcome(static_cast<Job *>(job)->queue(*problem, *call), error);
    };
    plugin.release = [](void *job) { delete static_cast<Job *>(job); };
    return plugin;
}

}  // namespace peer
