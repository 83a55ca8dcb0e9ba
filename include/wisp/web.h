/* Under Emscripten: getting the trace out. The program's JavaScript has these as Module.wisp. */
#ifndef WISPI_WEB_H
#define WISPI_WEB_H

#if defined(__EMSCRIPTEN__) && defined(WISPI_NO_RECORDER)

#define wisp_web_save(name) WISPI_ZERO(name)
#define wisp_web_replay() WISPI_ZERO(0)

#elif defined(__EMSCRIPTEN__)

#ifdef __cplusplus
extern "C" {
#endif

/* Both take the recording so far or, after wisp_stop, the last one, and may be called from any
 * thread. They return what a control function does: WISP_ERROR_STOPPED if there is no recording,
 * or it went to a buffer or a write function. */

/* In a page, downloads the trace, as "trace.wisp" by default. In Node, writes it to a file,
 * "snapshot.wisp" by default. A name that ends in .json gives Chrome JSON. */
WISP_API int wisp_web_save(const char *name);

/* Adds the trace to the performance timeline, at its real times: a measure for each span and
 * frame, and a mark for each mark, note and counter. */
WISP_API int wisp_web_replay(void);

#ifdef __cplusplus
}
#endif

#endif

#endif
