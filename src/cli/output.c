#include "cli.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

printable_text printable(const char *text) {
    rh_error escaped;
    rh_error_set(&escaped, RH_OK, text);
    printable_text result;
    snprintf(result.text, sizeof result.text, "%s", escaped.message);
    return result;
}

static bool shows_progress;

void show_progress(int64_t records) {
    enum { INTERVAL_NS = 500000000 };
    static int64_t next_ns;
    int64_t now = rh_tracer_now(NULL);
    if (next_ns > now)
        return;
    if (next_ns != 0 && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\rreading: %" PRId64 " records", records);
        shows_progress = true;
    }
    next_ns = now + INTERVAL_NS;
}

void clear_progress(void) {
    if (shows_progress)
        fprintf(stderr, "\r%40s\r", "");
    shows_progress = false;
}

void complain(const char *label, const char *format, ...) {
    char message[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    const char *no_colour = getenv("NO_COLOR");
    bool is_red = *label == 'e' && isatty(STDERR_FILENO) && !(no_colour && *no_colour);
    fflush(stdout);
    clear_progress();
    fprintf(stderr, is_red ? "runhook: \033[31m%s:\033[0m %s\n" : "runhook: %s: %s\n", label,
            printable(message).text);
}

void *must_have(void *memory) {
    if (!memory) {
        complain("error", "out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}
