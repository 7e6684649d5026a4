// Counts the 32-byte sectors that warps ask of global memory.
//
// On a GPU the lanes of a warp make one request together, and a sector that several of them want
// moves once. Here lanes run one after another, so requests are put together afterwards: of lanes
// that were woken together, each one's nth access from one place in the code is the same request.
// Writes must also have had as many reads before them, which keeps apart the rare writes that
// lanes make in different trips of a loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "calls.h"

namespace emulator {

constexpr u64 SECTOR_BYTES = 32;

constexpr u64 sectors_spanned(uintptr_t address, size_t bytes) {
    return bytes ? (address + bytes - 1) / SECTOR_BYTES - address / SECTOR_BYTES + 1 : 0;
}

class Requests {
  public:
    // A lane starts to run. Lanes that were woken together have the same `group`, which is not 0.
    void resume(u64 group) { group_ = group, reads_ = 0, resumptions_++; }

    // The sectors that this access of the running lane adds to its request.
    [[gnu::always_inline]] u64 add(const void* code, uintptr_t address, size_t bytes, bool writes) {
        Site*& site = recent_[uintptr_t(code) % RECENT];
        if (!site || site->code != code) site = find(code);
        if (site->resumption != resumptions_) site->resumption = resumptions_, site->next = 0;
        u64 tag = writes ? reads_ << SECTOR_BITS : (reads_++, 0);
        u64 spanned = sectors_spanned(address, bytes), added = 0;
        if (site->next == MOST_REQUESTS) return spanned;
        if (site->next == site->requests.size()) site->requests.emplace_back();
        Request& request = site->requests[site->next++];
        if (request.group != group_) request.group = group_, request.count = 0;
        for (u64 i = 0; i < spanned; i++) added += request.insert(tag | (address / SECTOR_BYTES + i));
        return added;
    }

  private:
    // An address has 47 bits, so the number of its sector has 42.
    static constexpr int SECTOR_BITS = 42;
    static constexpr size_t RECENT = 256;
    // This bounds the memory that a long loop takes. Its later accesses each count alone.
    static constexpr u32 MOST_REQUESTS = 1 << 15;

    struct Request {
        // Whether the sector is new. The lane before is the likeliest to share it.
        bool insert(u64 sector) {
            for (u32 i = count; i > 0; i--)
                if (sectors[i - 1] == sector) return false;
            if (count < 32) sectors[count++] = sector;
            return true;
        }

        u64 group;
        u32 count;
        u64 sectors[32];
    };

    // A load, store or atomic in a kernel's code.
    struct Site {
        const void* code;
        u64 resumption;
        u32 next;  // how often the running lane has been here since it resumed
        std::vector<Request> requests;
    };

    [[gnu::noinline]] Site* find(const void* code) {
        return &sites_.try_emplace(code, Site{code, 0, 0, {}}).first->second;
    }

    u64 group_ = 0, reads_ = 0, resumptions_ = 0;
    Site* recent_[RECENT] = {};
    std::unordered_map<const void*, Site> sites_;
};

}  // namespace emulator
