// The state of a running launch.
//
// One clock orders everything. It ticks when a launch or block starts, and at each barrier,
// __syncwarp and fence. An access is stamped with the time, so it came before such an event
// exactly when its stamp is less than the event's time.
#pragma once

#include <random>
#include <unordered_set>

#include "launch.h"

namespace emulator {

constexpr u32 MAX_THREADS = 1024;
// The odd 320 bytes spread the tops of the stacks over the cache's sets.
constexpr size_t STACK_BYTES = 64 * 1024 + 320;
// Each shared variable lies in the middle of a slot, so a stray index finds no neighbour.
constexpr size_t SLOT_BYTES = 1 << 20;
constexpr u32 SLOTS = 64;

// How far a thread has gone toward seeing what other blocks published.
enum class Acquired : unsigned char { Nothing, SawSignal, Fenced };

// A moment in one thread, with the last barrier and whole-warp __syncwarp before it.
struct Moment {
    u32 thread;
    u64 time, barrier, warp_sync;
};

struct Thread {
    void* stack_pointer;
    u32 id;
    Dim index;
    Acquired acquired;
    bool finished;
    u64 group;  // the same for lanes that were woken together
    // The barrier or warp operation that it waits at, or last waited at.
    int line;
    WarpOp op;
    u32 mask, source;
    u64 value, result;
};

struct Warp {
    u32 lanes, waiting;
    u64 synced;               // the last __syncwarp of the whole warp
    u64 pair_synced[32][32];  // the last partial one that held both lanes
};

struct SharedVariable {
    const void* site;
    const char* name;
    uintptr_t start;
    size_t bytes;
};

// A finished block that fenced and then signalled. Thread t's accesses in the first `until[t]`
// ticks are visible to whoever sees the signal.
struct Publication {
    u64 start, end;
    std::vector<u32> until;
};

struct Machine {
    Thread* running;
    const void* code;  // the kernel's latest access, for the fault's message
    u64 now = 0, launch_start, block_start, last_barrier;
    u32 strong_accesses;  // since the last switch; a spin-wait never switches
    Counters counters;
    Requests requests;
    u64 groups = 0;

    Pages stacks{MAX_THREADS * STACK_BYTES};
    Pages shared{SLOTS * SLOT_BYTES};
    Pages shared_shadow{SLOTS * SLOT_BYTES / 4 * sizeof(Shadow)};
    SharedVariable variables[SLOTS];  // the first is dynamic shared memory
    u32 variable_count, shared_bytes;

    const Launch* launch;
    Memory* memory;
    Allocation* recent[4];
    u32 next_recent;
    std::vector<void*> arguments;
    std::optional<Fault> fault;

    Dim block;
    u32 thread_count, at_barrier, votes, last_votes;
    u64 barriers;  // those that this block has passed
    int barrier_line;
    void* host_stack_pointer;
    std::vector<u32> warp_order, lane_order;
    Thread* ready[MAX_THREADS];  // a stack, so that one warp runs as far ahead as it can
    u32 ready_count;
    Thread threads[MAX_THREADS];
    Warp warps[MAX_THREADS / 32];

    // A signal is an atomic or volatile write to global memory after a fence.
    std::vector<Moment> fences, signals;
    std::unordered_set<uintptr_t> signal_addresses;
    std::vector<Publication> publications;

    Moment moment() const {
        return {running->id, now, last_barrier, warps[running->id / 32].synced};
    }
};

extern __thread Machine* machine;

// Ends the launch, and blames the running thread.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(FaultCode code, const char* format, ...);

// Records what the block that has just finished made visible to later ones.
void publish(Machine& m);

}  // namespace emulator
