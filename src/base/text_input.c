/* Reading text as editors and other programs leave it. */
#include "base/text.h"

static void append_character(rhi_buffer *out, uint32_t code) {
    size_t tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    static const uint32_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    rhi_buffer_putc(out, (char)(leads[tail] | code >> 6 * tail));
    while (tail-- > 0)
        rhi_buffer_putc(out, (char)(0x80 | (code >> 6 * tail & 0x3f)));
}

static uint32_t unit_at(const rhi_buffer *text, size_t at, bool is_big_endian) {
    const unsigned char *bytes = (const unsigned char *)text->data + at;
    return (uint32_t)bytes[!is_big_endian] << 8 | bytes[is_big_endian];
}

void rhi_decode_text(rhi_buffer *text) {
    if (text->size >= 3 && memcmp(text->data, "\xef\xbb\xbf", 3) == 0) {
        text->size -= 3;
        memmove(text->data, text->data + 3, text->size);
        return;
    }
    bool is_big_endian = text->size >= 2 && unit_at(text, 0, true) == 0xfeff;
    if (text->size < 2 || unit_at(text, 0, is_big_endian) != 0xfeff)
        return;
    rhi_buffer out = {0};
    for (size_t at = 2; at + 1 < text->size; at += 2) {
        uint32_t code = unit_at(text, at, is_big_endian);
        uint32_t next = at + 3 < text->size ? unit_at(text, at + 2, is_big_endian) : 0;
        if (code >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        }
        append_character(&out, code);
    }
    rhi_buffer_free(text);
    *text = out;
}

/* Reads up to `most` digits. False if there is none. */
static bool read_code(const char **at, const char *end, uint32_t base, int most, uint32_t *code) {
    const char *start = *at;
    for (*code = 0; *at < end && *at - start < most; ++*at) {
        uint32_t letter = (uint32_t)(**at | 0x20) - 'a';
        uint32_t digit = rhi_is_digit(**at) ? (uint32_t)(**at - '0')
                         : letter < 6       ? letter + 10
                                            : base;
        if (digit >= base)
            break;
        *code = *code * base + digit;
    }
    return *at > start;
}

/* `at` is just past the backslash. */
static const char *read_escape(const char *at, const char *end, rhi_buffer *out) {
    static const char letters[] = "abfnrtv\\'\"?";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = *at ? strchr(letters, *at) : NULL;
    uint32_t code;
    if (letter) {
        rhi_buffer_putc(out, meanings[letter - letters]);
        return at + 1;
    }
    if (*at == 'u' || *at == 'U') {
        int digits = *at++ == 'u' ? 4 : 8;
        if (!read_code(&at, end, 16, digits, &code) || code > 0x10ffff)
            return NULL;
        append_character(out, code);
        return at;
    }
    bool is_hex = *at == 'x';
    at += is_hex;
    if (!read_code(&at, end, is_hex ? 16 : 8, is_hex ? 2 : 3, &code) || code > 0xff)
        return NULL;
    rhi_buffer_putc(out, (char)code);
    return at;
}

const char *rhi_read_quoted(const char *at, const char *end, rhi_buffer *out) {
    if (at == end || (*at != '"' && *at != '\''))
        return NULL;
    char quote = *at++;
    while (at) {
        const char *plain = at;
        while (at < end && *at != quote && *at != '\\' && *at != '\n')
            at++;
        rhi_buffer_append(out, plain, (size_t)(at - plain));
        if (at < end && *at == quote)
            return at + 1;
        at = at + 1 < end && *at == '\\' ? read_escape(at + 1, end, out) : NULL;
    }
    return NULL;
}
