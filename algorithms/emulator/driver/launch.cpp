// Modules, kernels and launches. A kernel's code is its g++ twin, found by name. Its limits come
// from the real cubin, when NVRTC is there to make one.
#include <algorithm>
#include <cstring>

#include "driver.h"

namespace emulator {

namespace {

constexpr char NO_CUBIN[] = "no cubin";
constexpr int SHARED_SIZE_BYTES = 1, MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;

bool agree(const Compiled& compiled, const Kernel::Declared& declared) {
    std::map<u32, u32> sizes;
    for (u32 i = 0; i < declared.arguments; i++) sizes[i] = declared.sizes[i];
    return compiled.max_threads == declared.threads && compiled.argument_sizes == sizes;
}

int with_function(Function* function, const std::function<int(Device&)>& body) {
    return in_context([&](Device& device) {
        for (Module& module : device.modules)
            for (auto& [name, loaded] : module.functions)
                if (&loaded == function) return body(device);
        return refuse(INVALID_HANDLE, "the kernel is not of the current context");
    });
}

const char* launch_fault(const Function& function, Dim grid, Dim block, u32 dynamic_shared) {
    u64 threads = u64(block.x) * block.y * block.z;
    if (!grid.x || !grid.y || !grid.z || !threads) return "an empty grid or block";
    if (grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) return "a grid past the limits";
    if (threads > 1024 || block.z > 64) return "a block past the limits";
    if (threads > function.kernel->declared->threads) return "more threads than its launch bounds";
    if (dynamic_shared > function.max_dynamic_shared) return "more dynamic shared memory than it may have";
    return nullptr;
}

}  // namespace

DRIVER_CALL cuModuleLoadData(Module** module, const void* image) {
    return in_context([&](Device& device) -> int {
        if (int status = device.forbid_in_capture("cuModuleLoadData")) return status;
        std::optional<Cubin> cubin = read_cubin(image);
        if (!cubin && memcmp(image, NO_CUBIN, strlen(NO_CUBIN)) != 0) return refuse(INVALID_IMAGE, "not a cubin");
        if (cubin && cubin->architecture != ARCHITECTURE)
            return refuse(NO_BINARY_FOR_GPU, "the cubin is for sm_" + std::to_string(cubin->architecture));
        *module = &device.modules.emplace_back(Module{cubin, {}});
        return SUCCESS;
    });
}

DRIVER_CALL cuModuleGetFunction(Function** function, Module* module, const char* name) {
    return in_context([&](Device& device) -> int {
        if (!owns(device.modules, module)) return refuse(INVALID_HANDLE, "the module is not of the current context");
        const Kernel* kernel = find_kernel(name);
        if (!kernel || (module->cubin && !module->cubin->kernels.count(name)))
            return refuse(NOT_FOUND, std::string("no kernel is named ") + name);
        u32 static_shared = 0;
        if (module->cubin) {
            const Compiled& compiled = module->cubin->kernels[name];
            if (!agree(compiled, *kernel->declared))
                return refuse(INVALID_IMAGE, std::string("NVRTC and g++ differ on the bounds or arguments of ") + name);
            static_shared = compiled.static_shared;
        }
        Function loaded{kernel, static_shared, DEFAULT_SHARED - static_shared};
        *function = &module->functions.try_emplace(name, loaded).first->second;
        return SUCCESS;
    });
}

// The only globals are the signatures of kernels.
DRIVER_CALL cuModuleGetGlobal_v2(uintptr_t* address, size_t* bytes, Module* module, const char* name) {
    return in_context([&](Device& device) -> int {
        if (!owns(device.modules, module)) return refuse(INVALID_HANDLE, "the module is not of the current context");
        for (auto& [kernel, function] : module->functions) {
            if (kernel + "_signature" != name) continue;
            std::string value(reinterpret_cast<const char*>(function.kernel->declared), sizeof(Kernel::Declared));
            if (module->cubin && module->cubin->globals[name] != value)
                return refuse(INVALID_IMAGE, std::string("NVRTC and g++ differ on ") + name);
            *bytes = value.size();
            *address = device.allocate(*bytes);
            memcpy(reinterpret_cast<void*>(*address), value.data(), *bytes);
            return SUCCESS;
        }
        return refuse(NOT_FOUND, std::string("no global is named ") + name);
    });
}

DRIVER_CALL cuFuncGetAttribute(int* value, int attribute, Function* function) {
    return with_function(function, [&](Device&) -> int {
        if (attribute != SHARED_SIZE_BYTES) return refuse(INVALID_VALUE, "the stand-in lacks this attribute");
        *value = function->static_shared;
        return SUCCESS;
    });
}

DRIVER_CALL cuFuncGetName(const char** name, Function* function) {
    return with_function(function, [&](Device&) { return *name = function->kernel->name, SUCCESS; });
}

DRIVER_CALL cuFuncSetAttribute(Function* function, int attribute, int value) {
    return with_function(function, [&](Device&) -> int {
        if (attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES) return refuse(INVALID_VALUE, "the stand-in lacks this attribute");
        if (u32(value) > OPT_IN_SHARED - function->static_shared) return refuse(INVALID_VALUE, "too much shared memory");
        function->max_dynamic_shared = value;
        return SUCCESS;
    });
}

// Registers are left out, so this can be more than a GPU would hold.
DRIVER_CALL cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function, int threads, size_t dynamic_shared) {
    return with_function(function, [&](Device&) -> int {
        if (threads <= 0) return refuse(INVALID_VALUE, "an empty block");
        int by_memory = (OPT_IN_SHARED + RESERVED_SHARED) / (function->static_shared + dynamic_shared + RESERVED_SHARED);
        *blocks = std::min({32, 2048 / threads, by_memory});
        return SUCCESS;
    });
}

// As on a GPU, a launch that faults succeeds, and the calls after it fail.
DRIVER_CALL cuLaunchKernel(Function* function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y,
                           u32 block_z, u32 dynamic_shared, Stream* stream, char** arguments, void**) {
    return with_function(function, [&](Device& device) {
        const Kernel& kernel = *function->kernel;
        u32 shared_limit = std::min(dynamic_shared + DEFAULT_SHARED, OPT_IN_SHARED);
        Launch launch{&kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_shared, shared_limit, {}};
        if (const char* fault = launch_fault(*function, launch.grid, launch.block, dynamic_shared))
            return refuse(INVALID_VALUE, std::string(kernel.name) + " was given " + fault);
        for (u32 i = 0; i < kernel.declared->arguments; i++)
            launch.arguments.emplace_back(arguments[i], arguments[i] + kernel.declared->sizes[i]);
        return device.enqueue(stream, KERNEL_NODE, [launch = std::move(launch), &device] {
            device.fault = run(launch, device.memory, device.counters, device.seed);
        }, function);
    });
}

}  // namespace emulator
