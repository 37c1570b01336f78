/* The runhook command. It uses the public API alone. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <runhook/runhook.h>

#include <stdbool.h>

enum { EXIT_USAGE = 2 };

typedef struct arguments {
    const char *input, *output, *format, *run, *tag;
    bool has_step, force;
    int64_t step;
} arguments;

/* ---- Commands. Each returns the exit status. ---- */

int inspect_command(const arguments *given);
int export_command(const arguments *given);
int timeline_command(const arguments *given);

/* ---- input.c ---- */

typedef struct visitor {
    void *user;
    /* A run is a folder below the input, and its name has passed through printable(). */
    void (*record)(void *user, const char *run, const rh_record *record);
    void (*end_of_run)(void *user, const char *run); /* optional */
} visitor;

/* Reads the runs that --run allows, in order of name, and reports any damage. False if something
 * could not be read; an unfinished last record is only remarked on. */
bool visit_input(const arguments *given, const visitor *visit);

bool is_capture(const rh_record *record);

/* ProfilerHook's captures have their step in the tag. */
int64_t step_of_capture(const rh_record *record);

/* ---- output.c ---- */

/* The text with control characters and invalid bytes escaped, cut if it is very long. */
typedef struct printable_text {
    char text[sizeof(rh_error)];
} printable_text;
printable_text printable(const char *text);

/* A line on stderr. `label` is "error" or "note". */
void complain(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* On a terminal, and not before it has taken a while. Any other output needs clear_progress first.
 */
void show_progress(int64_t records);
void clear_progress(void);

/* Ends the program if `memory` is NULL. */
void *must_have(void *memory);

#endif
