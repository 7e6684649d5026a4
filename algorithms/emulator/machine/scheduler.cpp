// Runs a block's threads as fibers, which switch at barriers and warp operations.
#include <dlfcn.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <numeric>

#include "machine.h"

// Saves the registers that a call preserves, and continues on another stack. swapcontext would
// add a system call for the signal mask.
extern "C" void switch_fiber(void** from, void* to);
asm(R"(
    .pushsection .text
    .hidden switch_fiber
    .globl switch_fiber
    .type switch_fiber, @function
switch_fiber:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

namespace emulator {

__thread Machine* machine;

namespace {

constexpr int SAVED_REGISTERS = 6;
constexpr u64 UNDEFINED_VALUE = 0xdeadbeefdeadbeef;

std::map<std::string, const Kernel*>& kernels() {
    static std::map<std::string, const Kernel*> by_name;
    return by_name;
}

// Nothing can run. Either the block is done, or some threads wait for others that never come.
void check_finished(Machine& m) {
    for (u32 id = 0; id < m.thread_count; id++) {
        if (m.warps[id / 32].waiting >> id % 32 & 1) {
            m.running = &m.threads[id];
            m.code = nullptr;
            fail(LAUNCH_FAILED, "divergent warp operation: line %d waits for all of mask %#x",
                 m.running->line, m.running->mask);
        }
    }
    if (m.at_barrier) {
        m.running = std::find_if(m.threads, m.threads + m.thread_count,
                                 [](const Thread& thread) { return thread.finished; });
        m.code = nullptr;
        fail(LAUNCH_FAILED, "divergent barrier: returned while %u threads wait at line %d",
             m.at_barrier, m.barrier_line);
    }
}

Thread* take_ready(Machine& m) {
    m.running = m.ready[--m.ready_count];
    m.requests.resume(m.running->group);
    return m.running;
}

void run_next(Machine& m) {
    Thread* from = m.running;
    m.strong_accesses = 0;
    if (m.ready_count == 0) {
        check_finished(m);
        switch_fiber(&from->stack_pointer, m.host_stack_pointer);
    } else if (take_ready(m) != from) {
        switch_fiber(&from->stack_pointer, m.running->stack_pointer);
    }
}

void thread_main() {
    Machine& m = *machine;
    m.launch->kernel->call(m.arguments.data());
    m.running->finished = true;
    run_next(m);
}

// The orders are stored last to first, since `ready` is a stack.
void wake_lanes(Machine& m, u32 warp, u32 mask) {
    u64 group = ++m.groups;
    for (u32 lane : m.lane_order)
        if (mask >> lane & 1) (m.ready[m.ready_count++] = &m.threads[32 * warp + lane])->group = group;
}

void wake_block(Machine& m) {
    for (u32 warp : m.warp_order) wake_lanes(m, warp, m.warps[warp].lanes);
}

template <class T> void arrange(std::vector<T>& order, size_t count, u64 seed, std::mt19937_64& random) {
    order.resize(count);
    std::iota(order.rbegin(), order.rend(), 0);
    if (seed == 1) std::reverse(order.begin(), order.end());
    if (seed > 1) std::shuffle(order.begin(), order.end(), random);
}

Dim unflatten(u64 position, Dim size) {
    return {u32(position % size.x), u32(position / size.x % size.y), u32(position / size.x / size.y)};
}

void run_block(Machine& m) {
    m.block_start = m.last_barrier = ++m.now;
    m.at_barrier = m.votes = m.ready_count = m.strong_accesses = 0;
    m.barriers = 0;
    m.fences.clear();
    m.signals.clear();
    for (u32 id = 0; id < m.thread_count; id++) {
        Thread& thread = m.threads[id];
        // The slot above the entry point aligns the stack as a call would have.
        void** top = reinterpret_cast<void**>(m.stacks.start() + (id + 1) * STACK_BYTES);
        top[-2] = reinterpret_cast<void*>(thread_main);
        thread.stack_pointer = top - 2 - SAVED_REGISTERS;
        thread.acquired = Acquired::Nothing;
        thread.finished = false;
    }
    wake_block(m);
    switch_fiber(&m.host_stack_pointer, take_ready(m)->stack_pointer);
    publish(m);
}

template <class Visit> void for_each_lane(u32 mask, Visit visit) {
    for (; mask; mask &= mask - 1) visit(u32(__builtin_ctz(mask)));
}

void sync_lanes(Machine& m, Warp& warp, Thread* lanes, u32 mask) {
    Acquired most = Acquired::Nothing;
    for_each_lane(mask, [&](u32 lane) { most = std::max(most, lanes[lane].acquired); });
    for_each_lane(mask, [&](u32 lane) { lanes[lane].acquired = most; });
    ++m.now;
    if (mask == warp.lanes) {
        warp.synced = m.now;
        return;
    }
    for_each_lane(mask, [&](u32 a) {
        for_each_lane(mask, [&](u32 b) { warp.pair_synced[a][b] = m.now; });
    });
}

u64 reduce(WarpOp op, const Thread* lanes, u32 mask) {
    long long total = op == WarpOp::Min ? INT64_MAX : op == WarpOp::Max ? INT64_MIN : op == WarpOp::And ? -1 : 0;
    for_each_lane(mask, [&](u32 lane) {
        long long value = lanes[lane].value;
        switch (op) {
            case WarpOp::Ballot: total |= value << lane; break;
            case WarpOp::Add: total += value; break;
            case WarpOp::Min: total = std::min(total, value); break;
            case WarpOp::Max: total = std::max(total, value); break;
            case WarpOp::And: total &= value; break;
            case WarpOp::Or: total |= value; break;
            default: total ^= value;
        }
    });
    return total;
}

void combine(WarpOp op, Thread* lanes, u32 mask) {
    if (op == WarpOp::Shuffle) {
        for_each_lane(mask, [&](u32 lane) {
            u32 source = lanes[lane].source;
            lanes[lane].result = mask >> source & 1 ? lanes[source].value : UNDEFINED_VALUE;
        });
    } else if (op == WarpOp::MatchAny) {
        for (u32 left = mask, same; left; left &= ~same) {
            u64 value = lanes[__builtin_ctz(left)].value;
            same = 0;
            for_each_lane(left, [&](u32 lane) { same |= u32(lanes[lane].value == value) << lane; });
            for_each_lane(same, [&](u32 lane) { lanes[lane].result = same; });
        }
    } else {
        u64 total = reduce(op, lanes, mask);
        for_each_lane(mask, [&](u32 lane) { lanes[lane].result = total; });
    }
}

}  // namespace

Kernel::Kernel(const char* name, const void* signature, void (*call)(void* const*))
    : name(name), declared(static_cast<const Declared*>(signature)), call(call) {
    kernels()[name] = this;
}

const Kernel* find_kernel(const std::string& name) {
    auto found = kernels().find(name);
    return found == kernels().end() ? nullptr : found->second;
}

Dim thread_index() { return machine->running->index; }
Dim block_index() { return machine->block; }
Dim block_size() { return machine->launch->block; }
Dim grid_size() { return machine->launch->grid; }

u32 barrier(bool vote, int line) {
    Machine& m = *machine;
    if (m.at_barrier && line != m.barrier_line) {
        m.code = __builtin_return_address(0);
        fail(LAUNCH_FAILED, "divergent barrier: reached line %d while others wait at line %d", line,
             m.barrier_line);
    }
    m.barrier_line = line;
    m.votes += vote;
    if (++m.at_barrier == m.thread_count) {
        m.last_barrier = ++m.now;
        m.barriers++;
        m.last_votes = m.votes;
        m.at_barrier = m.votes = 0;
        if (!m.signal_addresses.empty()) {
            Acquired most = Acquired::Nothing;
            for (u32 id = 0; id < m.thread_count; id++) most = std::max(most, m.threads[id].acquired);
            for (u32 id = 0; id < m.thread_count; id++) m.threads[id].acquired = most;
        }
        wake_block(m);
    }
    run_next(m);
    return m.last_votes;
}

u64 meet(WarpOp op, u32 mask, u64 value, u32 source, int line) {
    Machine& m = *machine;
    Thread& self = *m.running;
    u32 number = self.id / 32, bit = 1u << self.id % 32;
    Warp& warp = m.warps[number];
    Thread* lanes = &m.threads[32 * number];
    m.code = __builtin_return_address(0);
    if (!(mask & bit)) fail(LAUNCH_FAILED, "divergent warp operation: mask %#x leaves out its caller", mask);
    mask &= warp.lanes;
    self.op = op;
    self.mask = mask;
    self.value = value;
    self.source = source;
    self.line = line;
    warp.waiting |= bit;

    // A lane that waits under another mask is still at an earlier operation.
    bool complete = (warp.waiting & mask) == mask;
    if (complete) for_each_lane(mask, [&](u32 lane) { complete &= lanes[lane].mask == mask; });
    if (complete) {
        for_each_lane(mask, [&](u32 lane) {
            if (lanes[lane].op != op || lanes[lane].line != line)
                fail(LAUNCH_FAILED, "divergent warp operation: reached line %d while lane %u waits at line %d",
                     line, lane, lanes[lane].line);
        });
        if (op == WarpOp::Sync) sync_lanes(m, warp, lanes, mask);
        else combine(op, lanes, mask);
        warp.waiting &= ~mask;
        wake_lanes(m, number, mask);
    }
    run_next(m);
    return self.result;
}

void trap() {
    machine->code = __builtin_return_address(0);
    fail(LAUNCH_FAILED, "__trap");
}

void fail(FaultCode code, const char* format, ...) {
    Machine& m = *machine;
    char what[400], where[40] = "", message[700];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    if (Dl_info library; m.code && dladdr(m.code, &library))
        snprintf(where, sizeof where, " (code at %#zx)", uintptr_t(m.code) - uintptr_t(library.dli_fbase) - 1);
    snprintf(message, sizeof message, "kernel `%s`, block (%u, %u, %u), thread %u: %s%s",
             m.launch->kernel->name, m.block.x, m.block.y, m.block.z, m.running->id, what, where);
    m.fault = Fault{code, message};
    switch_fiber(&m.running->stack_pointer, m.host_stack_pointer);
    __builtin_unreachable();
}

std::optional<Fault> run(const Launch& launch, Memory& memory, Counters& counters, u64 seed) {
    static thread_local auto own = std::make_unique<Machine>();
    Machine& m = *(machine = own.get());
    m.launch = &launch;
    m.memory = &memory;
    m.counters = counters;
    m.launch_start = m.now = std::max(m.now, memory.clock) + 1;
    m.fault.reset();
    m.signal_addresses.clear();
    m.publications.clear();
    std::fill(std::begin(m.recent), std::end(m.recent), nullptr);
    m.arguments.clear();
    for (auto& bytes : launch.arguments) m.arguments.push_back(const_cast<char*>(bytes.data()));

    m.variable_count = m.shared_bytes = 0;
    m.thread_count = launch.block.x * launch.block.y * launch.block.z;
    u32 warps = (m.thread_count + 31) / 32;
    for (u32 warp = 0; warp < warps; warp++) m.warps[warp].lanes = m.warps[warp].waiting = 0;
    for (u32 id = 0; id < m.thread_count; id++) {
        m.threads[id].id = id;
        m.threads[id].index = unflatten(id, launch.block);
        m.warps[id / 32].lanes |= 1u << id % 32;
    }
    static_shared(nullptr, "dynamic shared memory", launch.dynamic_shared, 16);

    std::mt19937_64 random(seed);
    std::vector<u64> blocks;
    u64 most_barriers = 0;
    arrange(blocks, u64(launch.grid.x) * launch.grid.y * launch.grid.z, seed, random);
    for (; !blocks.empty() && !m.fault; blocks.pop_back()) {
        m.block = unflatten(blocks.back(), launch.grid);
        arrange(m.warp_order, warps, seed, random);
        arrange(m.lane_order, 32, seed, random);
        run_block(m);
        most_barriers = std::max(most_barriers, m.barriers);
    }
    memory.clock = m.now;
    counters = m.counters;
    counters.launches++;
    counters.barriers += most_barriers;
    return m.fault;
}

}  // namespace emulator
