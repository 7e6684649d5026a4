// Streams, events and capture.
#include <atomic>
#include <chrono>

#include "driver.h"

namespace emulator {

namespace {

constexpr unsigned EVENT_DISABLE_TIMING = 2, EVENT_RECORD_EXTERNAL = 1, USER_OBJECT_MOVE = 1;
constexpr int CAPTURE_MODE_RELAXED = 2;

thread_local int capture_mode;
std::atomic<u64> captures_begun;

// Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
bool is_default(const Stream* stream) { return uintptr_t(stream) <= 2; }

int foreign() { return refuse(INVALID_HANDLE, "the stream or event is not of the current context"); }

int spoiled() { return refuse(CAPTURE_INVALIDATED, "an earlier error spoiled the capture"); }

}  // namespace

int Device::enqueue(Stream* stream, NodeType type, Work work, Function* function) {
    if (!is_default(stream) && !owns(streams, stream)) return foreign();
    if (is_default(stream) || !stream->capture) return work(), SUCCESS;
    if (stream->invalidated) return spoiled();
    Node node{type, std::move(work), function};
    if (!stream->capture->empty()) node.dependencies.push_back(&stream->capture->back());
    stream->capture->push_back(std::move(node));
    return SUCCESS;
}

Work recording(Device& device, Event* event) {
    return [event, &device] {
        auto now = std::chrono::steady_clock::now().time_since_epoch();
        if (owns(device.events, event)) event->milliseconds = std::chrono::duration<double, std::milli>(now).count();
    };
}

int Device::forbid_in_capture(const char* call, bool waits_for_capture) {
    if (capture_mode == CAPTURE_MODE_RELAXED && !waits_for_capture) return SUCCESS;
    int status = SUCCESS;
    for (Stream& stream : streams) {
        if (!stream.capture) continue;
        stream.invalidated = true;
        status = refuse(CAPTURE_UNSUPPORTED, std::string(call) + " is not permitted while a stream is capturing");
    }
    return status;
}

int Device::synchronise(const char* call, bool waits_for_capture) {
    counters.synchronisations++;
    return forbid_in_capture(call, waits_for_capture);
}

DRIVER_CALL cuStreamCreate(Stream** stream, unsigned) {
    return in_context([&](Device& device) { return *stream = &device.streams.emplace_back(), SUCCESS; });
}

DRIVER_CALL cuStreamDestroy_v2(Stream* stream) {
    return in_context([&](Device& device) { return destroy(device.streams, stream); });
}

DRIVER_CALL cuStreamSynchronize(Stream* stream) {
    return in_context([&](Device& device) {
        if (!is_default(stream) && !owns(device.streams, stream)) return foreign();
        return device.synchronise("cuStreamSynchronize", !is_default(stream) && stream->capture);
    });
}

DRIVER_CALL cuEventCreate(Event** event, unsigned flags) {
    return in_context([&](Device& device) {
        *event = &device.events.emplace_back(Event{!(flags & EVENT_DISABLE_TIMING), {}});
        return SUCCESS;
    });
}

DRIVER_CALL cuEventDestroy_v2(Event* event) {
    return in_context([&](Device& device) { return destroy(device.events, event); });
}

DRIVER_CALL cuEventRecordWithFlags(Event* event, Stream* stream, unsigned flags) {
    return in_context([&](Device& device) -> int {
        if (!owns(device.events, event)) return foreign();
        // In a capture, an event that is not external only joins streams, and gets no time.
        bool is_captured = owns(device.streams, stream) && stream->capture;
        if (is_captured && !(flags & EVENT_RECORD_EXTERNAL)) return event->milliseconds.reset(), SUCCESS;
        if (!is_captured && flags) return refuse(ILLEGAL_STATE, "an external event needs a capture");
        return device.enqueue(stream, EVENT_RECORD_NODE, recording(device, event));
    });
}

DRIVER_CALL cuEventRecord(Event* event, Stream* stream) { return cuEventRecordWithFlags(event, stream, 0); }

DRIVER_CALL cuEventSynchronize(Event* event) {
    return in_context([&](Device& device) {
        return owns(device.events, event) ? device.synchronise("cuEventSynchronize") : foreign();
    });
}

DRIVER_CALL cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
    return in_context([&](Device& device) -> int {
        for (Event* event : {start, end}) {
            if (!owns(device.events, event)) return foreign();
            if (!event->timed || !event->milliseconds)
                return refuse(INVALID_HANDLE, "the event was not recorded with timing");
        }
        *milliseconds = *end->milliseconds - *start->milliseconds;
        return SUCCESS;
    });
}

DRIVER_CALL cuStreamBeginCapture_v2(Stream* stream, int) {
    return in_context([&](Device& device) -> int {
        if (is_default(stream)) return refuse(CAPTURE_UNSUPPORTED, "a default stream cannot be captured");
        if (!owns(device.streams, stream)) return foreign();
        if (stream->capture) return refuse(ILLEGAL_STATE, "the stream is already capturing");
        *stream = {Graph(), false, ++captures_begun};
        return SUCCESS;
    });
}

DRIVER_CALL cuThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), SUCCESS; }

DRIVER_CALL cuStreamGetCaptureInfo_v2(Stream* stream, int* status, u64* id, Graph** graph, void*, size_t*) {
    return in_context([&](Device& device) -> int {
        if (!is_default(stream) && !owns(device.streams, stream)) return foreign();
        *status = is_default(stream) || !stream->capture ? 0 : stream->invalidated ? 2 : 1;
        if (*status == 1) *id = stream->capture_id, *graph = &*stream->capture;
        return SUCCESS;
    });
}

DRIVER_CALL cuUserObjectCreate(std::shared_ptr<void>** object, void* data, void (*destroy)(void*), unsigned count, unsigned) {
    if (count != 1) return refuse(INVALID_VALUE, "the stand-in makes one reference");
    *object = new std::shared_ptr<void>(data, destroy);
    return SUCCESS;
}

// The reference is held by an empty node, so an executable's copy of the graph has one too.
DRIVER_CALL cuGraphRetainUserObject(Graph* graph, std::shared_ptr<void>* object, unsigned count, unsigned flags) {
    if (count != 1 || flags != USER_OBJECT_MOVE) return refuse(INVALID_VALUE, "the stand-in only moves one reference");
    graph->push_front({EMPTY_NODE, [held = *object] {}});
    return delete object, SUCCESS;
}

DRIVER_CALL cuStreamEndCapture(Stream* stream, Graph** graph) {
    return in_context([&](Device& device) -> int {
        if (!owns(device.streams, stream)) return foreign();
        if (!stream->capture) return refuse(ILLEGAL_STATE, "the stream is not capturing");
        *graph = stream->invalidated ? nullptr : new Graph(std::move(*stream->capture));
        stream->capture.reset();
        return *graph ? SUCCESS : spoiled();
    });
}

}  // namespace emulator
