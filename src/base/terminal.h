/* Untrusted text, made safe to show and measured in columns. */
#ifndef BASE_TERMINAL_H
#define BASE_TERMINAL_H

#include "format/text.h"

#include <stdio.h>

/* The width to fit stdout to, or SIZE_MAX if it is no terminal and COLUMNS is not set. */
size_t terminal_width(void);

/* Adds text with controls and invalid bytes as escapes, cut with an ellipsis to fit `max_width`.
 * Returns its width. */
size_t add_printable(wispi_builder *out, wispi_string text, size_t max_width);

/* Would this character act on a terminal, or reorder the text around it? */
bool is_control(uint32_t character);

#endif
