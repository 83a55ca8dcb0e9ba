/* Turns stored values into text. A format from a file is untrusted, and never reaches printf. */
#ifndef WISPI_RENDER_H
#define WISPI_RENDER_H

#include "reader/index/trace.h"

/* Enough for a builder: an event's text and its format. More is cut. */
enum { WISPI_MAX_RENDERED = 2 * WISP_MAX_TEXT + 192 };

/* A number exactly, whatever the locale, or a text with its ellipsis. */
WISPI_INTERNAL void wispi_render_value(wispi_builder *out, wispi_value value);
WISPI_INTERNAL void wispi_render_format(wispi_builder *out, wispi_string format,
                                        wispi_bytes values);

/* What a span, mark or note says. The result may point into `scratch`, which is emptied first. */
WISPI_INTERNAL wispi_string wispi_label(const wispi_trace *trace, uint32_t site, wispi_bytes values,
                                        wispi_builder *scratch);

#endif
