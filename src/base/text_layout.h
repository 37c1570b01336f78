/* Fitting UTF-8 that has no control characters into a terminal's columns. */
#ifndef RHI_BASE_TEXT_LAYOUT_H
#define RHI_BASE_TEXT_LAYOUT_H

#include "base/memory.h"

size_t rhi_text_width(const char *text);

/* Appends the text, with ".." for its middle if it is wider than `width`. Returns its width. */
size_t rhi_append_fitted(rhi_buffer *out, const char *text, size_t width);

/* Appends indented lines, broken at spaces. A word that is too wide has a line to itself. */
void rhi_append_wrapped(rhi_buffer *out, const char *text, size_t indent, size_t width);

#endif
