// The stand-in's devices. Each has one context, and a context's handle is the device's address.
// Work runs as soon as it is queued, unless its stream is being captured.
#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "../machine/launch.h"

#define DRIVER_CALL extern "C" __attribute__((visibility("default"))) int

namespace emulator {

// The values of CUresult in cuda.h, beside those of FaultCode.
enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    STUB_LIBRARY = 34,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    INVALID_HANDLE = 400,
    ILLEGAL_STATE = 401,
    NOT_FOUND = 500,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901,
};

// The limits are an H100's.
constexpr int ARCHITECTURE = 90;
constexpr u32 DEFAULT_SHARED = 48 * 1024, OPT_IN_SHARED = 227 * 1024, RESERVED_SHARED = 1024;

// What a cubin says of one kernel.
struct Compiled {
    u32 max_threads = 0, static_shared = 0;
    std::map<u32, u32> argument_sizes;
};

struct Cubin {
    int architecture;
    std::map<std::string, Compiled> kernels;
    std::map<std::string, std::string> globals;  // those that have initial bytes
};

std::optional<Cubin> read_cubin(const void* image);

struct Function {
    const Kernel* kernel;
    u32 static_shared, max_dynamic_shared;
};

struct Module {
    std::optional<Cubin> cubin;
    std::map<std::string, Function> functions;
};

using Work = std::function<void()>;

// The values of CUgraphNodeType in cuda.h.
enum NodeType { KERNEL_NODE = 0, MEMCPY_NODE = 1, MEMSET_NODE = 2, GRAPH_NODE = 4, EMPTY_NODE = 5, EVENT_RECORD_NODE = 7 };

struct Node {
    NodeType type;
    Work work;
    Function* function = nullptr;
    std::vector<Node*> dependencies = {};
};

using Graph = std::list<Node>;

struct Stream {
    std::optional<Graph> capture;
    bool invalidated = false;
    u64 capture_id = 0;
};

struct Event {
    bool timed;
    std::optional<double> milliseconds;
};

struct Device {
    // Runs work now, or adds it to the stream's capture.
    int enqueue(Stream* stream, NodeType type, Work work, Function* function = nullptr);
    // Fails, and spoils every capture in progress, if there is one. A thread in relaxed mode is let
    // off, unless the call would wait for a stream that is capturing.
    int forbid_in_capture(const char* call, bool waits_for_capture = false);
    int synchronise(const char* call, bool waits_for_capture = false);
    uintptr_t allocate(size_t bytes);

    std::mutex lock;
    int ordinal;
    u64 seed = 0, capacity = 16ull << 30, used = 0, multiprocessors = 132;
    Memory memory;
    Counters counters{};
    std::optional<Fault> fault;
    std::list<Module> modules;
    std::list<Stream> streams;
    std::list<Event> events;
    std::map<void*, std::unique_ptr<Pages>> pinned;
};

// The work of recording an event.
Work recording(Device& device, Event* event);

// Returns `status`, and leaves the explanation for cuGetErrorString.
int refuse(int status, std::string why);

// Calls `body` with the current context's device. Once a kernel has faulted, every call fails.
int in_context(const std::function<int(Device&)>& body);

template <class T> bool owns(const std::list<T>& list, const T* handle) {
    for (const T& item : list)
        if (&item == handle) return true;
    return false;
}

template <class T> int destroy(std::list<T>& list, const T* handle) {
    if (!owns(list, handle)) return refuse(INVALID_HANDLE, "the handle is not of the current context");
    list.remove_if([&](const T& item) { return &item == handle; });
    return SUCCESS;
}

}  // namespace emulator
