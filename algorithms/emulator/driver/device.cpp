// Devices, contexts and errors, and the controls that only the stand-in has.
#include <atomic>
#include <cstdio>
#include <deque>
#include <utility>

#include "driver.h"

namespace emulator {

namespace {

enum class Setting { Seed, Memory, Multiprocessors, DriverVersion };

std::atomic<int> driver_version = 13000;
std::atomic<bool> initialised;
std::mutex devices_lock;
// Never destroyed, since other threads may still be using them when the process exits.
auto& devices = *new std::deque<Device>;

thread_local std::vector<Device*> context_stack;
thread_local std::string explanation;

Device* find_device(int ordinal) {
    std::lock_guard guard(devices_lock);
    return size_t(ordinal) < devices.size() ? &devices[ordinal] : nullptr;
}

template <class Body> int on_device(int ordinal, Body body) {
    Device* device = find_device(ordinal);
    if (!device) return refuse(INVALID_DEVICE, "invalid device ordinal");
    std::lock_guard guard(device->lock);
    body(*device);
    return SUCCESS;
}

Device* current() { return context_stack.empty() ? nullptr : context_stack.back(); }

}  // namespace

int refuse(int status, std::string why) {
    explanation = std::move(why);
    return status;
}

int in_context(const std::function<int(Device&)>& body) {
    Device* device = current();
    if (!device) return refuse(INVALID_CONTEXT, "no context is current");
    std::lock_guard guard(device->lock);
    if (device->fault) return refuse(device->fault->code, device->fault->message);
    try {
        return body(*device);
    } catch (const std::bad_alloc&) {
        return refuse(OUT_OF_MEMORY, "the host is out of memory");
    }
}

DRIVER_CALL emulator_plug_in() {
    std::lock_guard guard(devices_lock);
    int ordinal = devices.size();
    return devices.emplace_back().ordinal = ordinal;
}

DRIVER_CALL emulator_set(int ordinal, Setting setting, u64 value) {
    return on_device(ordinal, [&](Device& device) {
        switch (setting) {
            case Setting::Seed: device.seed = value; break;
            case Setting::Memory: device.capacity = value; break;
            case Setting::Multiprocessors: device.multiprocessors = value; break;
            case Setting::DriverVersion: driver_version = value; break;
        }
    });
}

DRIVER_CALL emulator_take_counters(int ordinal, Counters* counters) {
    return on_device(ordinal, [&](Device& device) { *counters = std::exchange(device.counters, {}); });
}

DRIVER_CALL cuGetErrorString(int, const char** text) {
    if (driver_version == 0) return STUB_LIBRARY;
    *text = explanation.c_str();
    return SUCCESS;
}

DRIVER_CALL cuDriverGetVersion(int* version) {
    if (driver_version == 0) return STUB_LIBRARY;
    *version = driver_version;
    return SUCCESS;
}

DRIVER_CALL cuInit(unsigned) {
    if (driver_version == 0) return STUB_LIBRARY;
    initialised = true;
    return SUCCESS;
}

DRIVER_CALL cuDeviceGetCount(int* count) {
    if (!initialised) return refuse(NOT_INITIALIZED, "cuInit was not called");
    std::lock_guard guard(devices_lock);
    *count = devices.size();
    return SUCCESS;
}

DRIVER_CALL cuDeviceGet(int* handle, int ordinal) {
    if (!initialised) return refuse(NOT_INITIALIZED, "cuInit was not called");
    return on_device(ordinal, [&](Device&) { *handle = ordinal; });
}

DRIVER_CALL cuDeviceGetName(char* name, int length, int ordinal) {
    return on_device(ordinal, [&](Device&) { snprintf(name, length, "topk-lab emulator"); });
}

DRIVER_CALL cuDeviceTotalMem_v2(size_t* bytes, int ordinal) {
    return on_device(ordinal, [&](Device& device) { *bytes = device.capacity; });
}

DRIVER_CALL cuDeviceGetAttribute(int* value, int attribute, int ordinal) {
    std::map<int, int> known;
    int status = on_device(ordinal, [&](Device& device) {
        known = {
            {1, 1024},                              // MAX_THREADS_PER_BLOCK
            {8, DEFAULT_SHARED},                    // MAX_SHARED_MEMORY_PER_BLOCK
            {13, 0},                                // CLOCK_RATE: the emulator has no speed
            {16, device.multiprocessors},           // MULTIPROCESSOR_COUNT
            {36, 0},                                // MEMORY_CLOCK_RATE
            {37, 0},                                // GLOBAL_MEMORY_BUS_WIDTH
            {38, 1 << 20},                          // L2_CACHE_SIZE: small, so cold runs stay short
            {75, ARCHITECTURE / 10},                // COMPUTE_CAPABILITY_MAJOR
            {76, ARCHITECTURE % 10},                // COMPUTE_CAPABILITY_MINOR
            {97, OPT_IN_SHARED},                    // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        };
    });
    if (status) return status;
    if (!known.count(attribute)) return refuse(INVALID_VALUE, "the stand-in lacks this attribute");
    *value = known[attribute];
    return SUCCESS;
}

DRIVER_CALL cuDevicePrimaryCtxRetain(Device** context, int ordinal) {
    return on_device(ordinal, [&](Device& device) { *context = &device; });
}

DRIVER_CALL cuCtxGetCurrent(Device** context) {
    *context = current();
    return SUCCESS;
}

DRIVER_CALL cuCtxSetCurrent(Device* context) {
    if (current()) context_stack.pop_back();
    if (context) context_stack.push_back(context);
    return SUCCESS;
}

DRIVER_CALL cuCtxPushCurrent_v2(Device* context) {
    if (!context) return refuse(INVALID_CONTEXT, "a null context");
    context_stack.push_back(context);
    return SUCCESS;
}

DRIVER_CALL cuCtxPopCurrent_v2(Device** context) {
    if (!current()) return refuse(INVALID_CONTEXT, "no context is current");
    if (context) *context = current();
    context_stack.pop_back();
    return SUCCESS;
}

DRIVER_CALL cuCtxGetDevice(int* ordinal) {
    return in_context([&](Device& device) { return *ordinal = device.ordinal, SUCCESS; });
}

DRIVER_CALL cuCtxGetId(Device* context, u64* id) {
    if (!context) return refuse(INVALID_CONTEXT, "a null context");
    *id = context->ordinal + 1;
    return SUCCESS;
}

DRIVER_CALL cuCtxSynchronize() {
    return in_context([](Device& device) { return device.synchronise("cuCtxSynchronize", true); });
}

}  // namespace emulator
