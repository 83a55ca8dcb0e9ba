/* The sources of the recorder, for a program that runs on an operating system. Every program that
 * uses Wisp compiles these, so only what runs for each event is optimised for speed. */

/* clang-format off */

/* ---- Recording events ---- */

#include "os/posix.c"
#include "os/linux.c"
#include "os/macos.c"
#include "os/wasm.c"
#include "os/wasm_files.c"
#include "os/wasm_host.c"
#include "os/windows.c"
#include "os/windows_files.c"
#include "os/windows_text.c"

#include "recorder/api/copies.c"
#include "recorder/api/hosted.c"
#include "recorder/api/hosted_flows.c"
#include "recorder/api/hosted_formats.c"
#include "recorder/calls/cache.c"
#include "recorder/calls/calls.c"
#include "recorder/calls/hook_table.c"
#include "recorder/calls/shadow_stack.c"
#include "recorder/calls/stacks.c"
#include "recorder/core/allocations.c"
#include "recorder/core/chunks.c"
#include "recorder/core/ends.c"
#include "recorder/core/enter.c"
#include "recorder/core/events.c"
#include "recorder/core/frames.c"
#include "recorder/core/guard.c"
#include "recorder/core/intern.c"
#include "recorder/core/pool.c"
#include "recorder/core/rotate.c"
#include "recorder/core/side_stack.c"
#include "recorder/core/sites.c"
#include "recorder/fibers/fiber_table.c"
#include "recorder/fibers/fibers.c"
#include "recorder/storage/clock.c"
#include "recorder/storage/ring.c"
#include "recorder/storage/slot.c"
#include "recorder/wasm/web_calls.c"

#include "format/short_blocks.h"

/* Lets the compiler choose what to inline from here on. Only the tool gains by forcing it. */
#ifndef WISPI_MSVC
#pragma push_macro("WISPI_INLINE")
#undef WISPI_INLINE
#define WISPI_INLINE static inline WISPI_UNUSED WISPI_TUNING WISP_NO_INSTRUMENT
#endif

#undef WISPI_TUNING
#define WISPI_TUNING WISPI_COLD

/* ---- What runs once for a recording, a thread, a chunk or an address ---- */

#include "os/elf.c"
#include "os/faults.c"
#include "os/space.c"
#include "os/macho.c"
#include "os/pe.c"
#include "os/permissions.c"
#include "os/windows_permissions.c"
#include "os/privacy.c"
#include "os/authorship.c"

#include "recorder/calls/requests.c"
#include "recorder/convert/convert.c"
#include "recorder/convert/snapshot.c"
#include "recorder/core/control.c"
#include "recorder/core/environment.c"
#include "recorder/core/labels.c"
#include "recorder/core/session.c"
#include "recorder/core/threads.c"
#include "recorder/core/truncation.c"
#include "recorder/core/confinement.c"
#include "recorder/core/names.c"
#include "recorder/storage/file.c"
#include "recorder/storage/sink.c"
#include "recorder/storage/claim.c"
#include "recorder/storage/page.c"
#include "recorder/storage/ring_file.c"
#include "recorder/storage/warn.c"
#include "recorder/wasm/web.c"

/* ---- The parts of the reader that JSON and snapshots need ---- */

#include "chrome/arrows.c"
#include "chrome/chrome.c"
#include "chrome/frames.c"
#include "chrome/json.c"
#include "chrome/rows.c"
#include "chrome/viewers.c"
#include "reader/events/carry.c"
#include "reader/events/checkpoints.c"
#include "reader/events/demux.c"
#include "reader/events/details.c"
#include "reader/events/explicit_times.c"
#include "reader/events/fiber_states.c"
#include "reader/events/flows.c"
#include "reader/events/matching.c"
#include "reader/events/merge.c"
#include "reader/events/runs.c"
#include "reader/events/walk.c"
#include "reader/index/catalogue.c"
#include "reader/index/fiber_tracks.c"
#include "reader/index/functions.c"
#include "reader/index/index.c"
#include "reader/index/live.c"
#include "reader/index/pack.c"
#include "reader/index/render.c"
#include "reader/index/timeline.c"
#include "reader/index/trace.c"
#include "util/containers.c"

#include "library/left_out.c"

#undef WISPI_TUNING
#define WISPI_TUNING
#ifndef WISPI_MSVC
#pragma pop_macro("WISPI_INLINE")
#endif
/* clang-format on */
