/* What Emscripten's files share with each other, and with recorder/wasm/web.c. */
#ifndef WISPI_WASM_H
#define WISPI_WASM_H

#include "os/os.h"

#ifdef WISPI_WASM

/* ---- wasm_host.c ---- */

/* Calls a method of wasm_host.js, in the calling thread's JavaScript or in the main thread's.
 * The second waits until the main thread is idle or waits itself. */
WISPI_INTERNAL double wispi_js(const char *method, double a, double b, double c, double d);
WISPI_INTERNAL double wispi_js_on_main(const char *method, double a, double b, double c);
/* `origin` is the main thread's, and `latest` a time that some thread has already read. */
WISPI_INTERNAL double wispi_js_clock(double origin, double latest);
/* For a method that takes one argument and a buffer, and returns the size of its text. */
WISPI_INTERNAL void wispi_js_text(const char *method, double argument, wispi_builder *text);

#define WISPI_TO_JS(pointer) ((double)(uintptr_t)(pointer))

/* ---- wasm.c ---- */

WISPI_INTERNAL bool wispi_is_node(void);
/* The id of the trace that `wisp record` made, or zero. */
WISPI_INTERNAL uint64_t wispi_recorder_id(void);

/* ---- wasm_files.c ---- */

/* The trace that is being recorded, or else the last one, which stays open. */
WISPI_INTERNAL int wispi_latest_trace(void);
/* When Node may be about to end: brings the trace's file up to date. */
WISPI_INTERNAL void wispi_flush_trace(void);
/* As Node exits: brings the trace's file up to date, and lets nothing more into it. */
WISPI_INTERNAL void wispi_freeze_trace(void);

#endif

#endif
