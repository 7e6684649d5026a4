// Graphs that have been captured: reading them, adding events to them, and running them.
#include <algorithm>
#include <set>

#include "driver.h"

namespace emulator {

namespace {

// A graph's work, in an order that its dependencies allow.
using Executable = std::vector<Work>;

void schedule(const Node* node, std::set<const Node*>& seen, Executable& executable) {
    if (!seen.insert(node).second) return;
    for (const Node* earlier : node->dependencies) schedule(earlier, seen, executable);
    executable.push_back(node->work);
}

// The driver gives only the length of a list if there is no room for it.
int copy_out(const std::vector<Node*>& list, Node** room, size_t* count) {
    *count = room ? std::min(*count, list.size()) : list.size();
    if (room) std::copy_n(list.begin(), *count, room);
    return SUCCESS;
}

}  // namespace

// NVIDIA promises no order, so the last comes first.
DRIVER_CALL cuGraphGetNodes(Graph* graph, Node** nodes, size_t* count) {
    std::vector<Node*> all;
    for (auto node = graph->rbegin(); node != graph->rend(); ++node) all.push_back(&*node);
    return copy_out(all, nodes, count);
}

DRIVER_CALL cuGraphNodeGetDependencies_v2(Node* node, Node** dependencies, void*, size_t* count) {
    return copy_out(node->dependencies, dependencies, count);
}

DRIVER_CALL cuGraphNodeGetType(Node* node, int* type) { return *type = node->type, SUCCESS; }

// The function is the first of the parameters, and the only one that is filled in.
DRIVER_CALL cuGraphKernelNodeGetParams_v2(Node* node, Function** function) {
    if (node->type != KERNEL_NODE) return refuse(INVALID_VALUE, "the node is no kernel");
    return *function = node->function, SUCCESS;
}

DRIVER_CALL cuGraphAddEventRecordNode(Node** node, Graph* graph, Node** dependencies, size_t count, Event* event) {
    return in_context([&](Device& device) {
        Node added{EVENT_RECORD_NODE, recording(device, event), nullptr, {dependencies, dependencies + count}};
        return *node = &graph->emplace_back(std::move(added)), SUCCESS;
    });
}

DRIVER_CALL cuGraphAddDependencies(Graph*, Node** from, Node** to, size_t count) {
    for (size_t i = 0; i < count; i++) to[i]->dependencies.push_back(from[i]);
    return SUCCESS;
}

DRIVER_CALL cuGraphInstantiateWithFlags(Executable** executable, Graph* graph, u64) {
    return in_context([&](Device&) {
        std::set<const Node*> seen;
        *executable = new Executable;
        for (const Node& node : *graph) schedule(&node, seen, **executable);
        return SUCCESS;
    });
}

DRIVER_CALL cuGraphUpload(Executable*, Stream*) {
    return in_context([](Device&) { return SUCCESS; });
}

DRIVER_CALL cuGraphLaunch(Executable* executable, Stream* stream) {
    return in_context([&](Device& device) {
        return device.enqueue(stream, GRAPH_NODE, [all = *executable, &device] {
            for (const Work& work : all)
                if (!device.fault) work();
        });
    });
}

DRIVER_CALL cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
DRIVER_CALL cuGraphExecDestroy(Executable* executable) { return delete executable, SUCCESS; }

}  // namespace emulator
