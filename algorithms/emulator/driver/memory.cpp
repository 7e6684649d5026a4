// Allocations, copies and memset.
#include <cstring>

#include "driver.h"

namespace emulator {

namespace {

void* host(uintptr_t address) { return reinterpret_cast<void*>(address); }

int outside() { return refuse(INVALID_VALUE, "the bytes are not within one device allocation"); }

u64 free_bytes(const Device& device) { return device.capacity - std::min(device.used, device.capacity); }

// A copy with pageable memory may make the host wait, so it counts as a synchronisation.
int wait_unless_pinned(Device& device, const void* address) {
    auto after = device.pinned.upper_bound(const_cast<void*>(address));
    if (after != device.pinned.begin() && std::prev(after)->second->holds(uintptr_t(address))) return SUCCESS;
    return device.synchronise("a copy with pageable memory");
}

// Work that a graph holds can outlive its memory.
Allocation* still_held(Device& device, uintptr_t address, size_t bytes) {
    Allocation* allocation = device.memory.holding(address, bytes);
    if (!allocation) device.fault = Fault{ILLEGAL_ADDRESS, "a graph used memory that was freed"};
    return allocation;
}

}  // namespace

uintptr_t Device::allocate(size_t bytes) {
    auto allocation = std::make_unique<Allocation>(bytes);
    uintptr_t start = allocation->start;
    memory.allocations[start] = std::move(allocation);
    return start;
}

DRIVER_CALL cuMemGetInfo_v2(size_t* free, size_t* total) {
    return in_context([&](Device& device) {
        *free = free_bytes(device);
        *total = device.capacity;
        return SUCCESS;
    });
}

DRIVER_CALL cuMemAlloc_v2(uintptr_t* address, size_t bytes) {
    return in_context([&](Device& device) -> int {
        if (int status = device.forbid_in_capture("cuMemAlloc")) return status;
        if (bytes == 0) return refuse(INVALID_VALUE, "an allocation of no bytes");
        if (bytes > free_bytes(device)) return refuse(OUT_OF_MEMORY, "out of memory");
        *address = device.allocate(bytes);
        device.used += bytes;
        device.counters.allocations++;
        return SUCCESS;
    });
}

DRIVER_CALL cuMemFree_v2(uintptr_t address) {
    return in_context([&](Device& device) -> int {
        if (int status = device.synchronise("cuMemFree")) return status;
        auto found = device.memory.allocations.find(address);
        if (found == device.memory.allocations.end()) return outside();
        device.used -= found->second->bytes;
        device.memory.allocations.erase(found);
        return SUCCESS;
    });
}

DRIVER_CALL cuMemFreeAsync(uintptr_t address, Stream* stream) {
    return in_context([=](Device& device) -> int {
        if (int status = device.forbid_in_capture("cuMemFreeAsync")) return status;
        if (!device.memory.allocations.count(address)) return outside();
        return device.enqueue(stream, EMPTY_NODE, [=, &device] {
            if (Allocation* allocation = still_held(device, address, 1)) device.used -= allocation->bytes;
            device.memory.allocations.erase(address);
        });
    });
}

DRIVER_CALL cuMemHostAlloc(void** address, size_t bytes, unsigned) {
    return in_context([&](Device& device) -> int {
        if (int status = device.forbid_in_capture("cuMemHostAlloc")) return status;
        if (bytes == 0) return refuse(INVALID_VALUE, "an allocation of no bytes");
        if (bytes > device.capacity) return refuse(OUT_OF_MEMORY, "out of memory");
        auto pages = std::make_unique<Pages>(bytes);
        *address = memset(host(pages->start()), 0xa5, bytes);
        device.pinned[*address] = std::move(pages);
        device.counters.allocations++;
        return SUCCESS;
    });
}

DRIVER_CALL cuMemFreeHost(void* address) {
    return in_context([&](Device& device) -> int {
        if (int status = device.synchronise("cuMemFreeHost")) return status;
        return device.pinned.erase(address) ? SUCCESS : refuse(INVALID_VALUE, "not pinned memory");
    });
}

DRIVER_CALL cuMemcpyHtoDAsync_v2(uintptr_t to, const void* from, size_t bytes, Stream* stream) {
    return in_context([=](Device& device) {
        if (!device.memory.holding(to, bytes)) return outside();
        if (int status = wait_unless_pinned(device, from)) return status;
        return device.enqueue(stream, MEMCPY_NODE, [=, &device] {
            if (Allocation* allocation = still_held(device, to, bytes)) {
                memcpy(host(to), from, bytes);
                allocation->only_uploaded = true;
            }
        });
    });
}

DRIVER_CALL cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t bytes, Stream* stream) {
    return in_context([=](Device& device) {
        if (!device.memory.holding(from, bytes)) return outside();
        if (int status = wait_unless_pinned(device, to)) return status;
        return device.enqueue(stream, MEMCPY_NODE, [=, &device] {
            if (still_held(device, from, bytes)) memcpy(to, host(from), bytes);
        });
    });
}

DRIVER_CALL cuMemcpyDtoDAsync_v2(uintptr_t to, uintptr_t from, size_t bytes, Stream* stream) {
    return in_context([=](Device& device) {
        if (!device.memory.holding(to, bytes) || !device.memory.holding(from, bytes)) return outside();
        return device.enqueue(stream, MEMCPY_NODE, [=, &device] {
            if (!still_held(device, to, bytes) || !still_held(device, from, bytes)) return;
            memmove(host(to), host(from), bytes);
            device.counters.sectors += sectors_spanned(from, bytes) + sectors_spanned(to, bytes);
            device.counters.bytes_read += bytes;
            device.counters.bytes_written += bytes;
        });
    });
}

DRIVER_CALL cuMemsetD8Async(uintptr_t to, unsigned char byte, size_t bytes, Stream* stream) {
    return in_context([=](Device& device) {
        if (!device.memory.holding(to, bytes)) return outside();
        return device.enqueue(stream, MEMSET_NODE, [=, &device] {
            if (!still_held(device, to, bytes)) return;
            memset(host(to), byte, bytes);
            device.counters.sectors += sectors_spanned(to, bytes);
            device.counters.bytes_written += bytes;
        });
    });
}

}  // namespace emulator
