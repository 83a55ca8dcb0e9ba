/* A WebAssembly program cannot share the trace's memory. It writes NAME.PID.wisp beside the trace,
 * with the trace's id as its creator. */
#ifndef LAUNCH_WASM_TRACES_H
#define LAUNCH_WASM_TRACES_H

#include "capture/launch/launch.h"

/* Tells of such files, once the trace at `result->path` is closed. If nothing else was recorded,
 * one of them takes that trace's place, also in the result. */
void merge_wasm_traces(const launch_request *request, uint64_t id, launch_result *result);

#endif
