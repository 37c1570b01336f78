#include "base/text_layout.h"

/* Of the character that starts with this byte. East Asian scripts and emoji start from U+3000 or
 * so, and take two columns. wcwidth would depend on the host's locale. */
static size_t width_at(const char *at) {
    unsigned char byte = (unsigned char)*at;
    return (byte & 0xc0) == 0x80 ? 0 : byte >= 0xe3 ? 2 : 1;
}

static size_t width_of(const char *text, size_t size) {
    size_t width = 0;
    for (size_t i = 0; i < size; i++)
        width += width_at(text + i);
    return width;
}

size_t rhi_text_width(const char *text) {
    return width_of(text, strlen(text));
}

size_t rhi_append_fitted(rhi_buffer *out, const char *text, size_t width) {
    size_t rest = rhi_text_width(text);
    if (rest <= width) {
        rhi_buffer_puts(out, text);
        return rest;
    }
    const char *at = text;
    size_t head = 0;
    for (; head + width_at(at) <= (width - 2) / 2; at++)
        head += width_at(at);
    rhi_buffer_append(out, text, (size_t)(at - text));
    rhi_buffer_puts(out, "..");
    for (rest -= head; *at && (head + 2 + rest > width || width_at(at) == 0); at++)
        rest -= width_at(at);
    rhi_buffer_puts(out, at);
    return head + 2 + rest;
}

void rhi_append_wrapped(rhi_buffer *out, const char *text, size_t indent, size_t width) {
    size_t used = 0;
    for (size_t size; *text; text += size + (text[size] == ' ')) {
        size = strcspn(text, " ");
        size_t word = width_of(text, size);
        if (used > 0 && used + 1 + word > width) {
            rhi_buffer_putc(out, '\n');
            used = 0;
        }
        size_t spaces = used > 0 ? 1 : indent;
        rhi_buffer_printf(out, "%*s", (int)spaces, "");
        rhi_buffer_append(out, text, size);
        used += spaces + word;
    }
    rhi_buffer_putc(out, '\n');
}
