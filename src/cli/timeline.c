/* runhook timeline: one capture as a Chrome trace. */
#include "cli.h"

#include <stdio.h>
#include <stdlib.h>

/* Of the captures that suit the arguments, the last with the highest step. */
typedef struct choice {
    const arguments *given;
    void *bytes;
    size_t size;
    int64_t step;
    printable_text run, tag, other_run;
} choice;

static void consider(void *user, const char *run, const rh_record *record) {
    choice *chosen = user;
    const arguments *given = chosen->given;
    if (!is_capture(record) || (given->step >= 0 && step_of_capture(record) != given->step) ||
        (given->tag && strcmp(given->tag, record->tag) != 0))
        return;
    if (chosen->bytes && strcmp(run, chosen->run.text) != 0)
        chosen->other_run = chosen->run;
    else if (chosen->bytes && step_of_capture(record) < chosen->step)
        return;
    chosen->step = step_of_capture(record);
    chosen->size = record->payload.size;
    chosen->bytes = must_have(realloc(chosen->bytes, chosen->size + 1));
    if (chosen->size > 0)
        memcpy(chosen->bytes, record->payload.data, chosen->size);
    chosen->run = printable(run);
    chosen->tag = printable(record->tag);
}

rh_timeline_options timeline_options_of(const arguments *given) {
    const char *extension = strrchr(given->output, '.');
    return (rh_timeline_options){sizeof(rh_timeline_options), .show_memory = 1,
                                 .gzip = extension && strcmp(extension, ".gz") == 0,
                                 .overwrite = given->force};
}

static bool write_timeline(const choice *chosen) {
    const char *path = chosen->given->output;
    rh_timeline_options options = timeline_options_of(chosen->given);
    rh_error error;
    rh_profile *profile;
    rh_status status = rh_profile_parse(chosen->bytes, chosen->size, &profile, &error);
    if (status == RH_OK)
        status = rh_profile_write_timeline(profile, path, &options, &error);
    rh_profile_destroy(profile);
    if (succeeded(status, &error))
        printf("Wrote %s to %s. Open it at https://ui.perfetto.dev\n", chosen->tag.text,
               printable(path).text);
    return status == RH_OK;
}

int timeline_command(const arguments *given) {
    if (!given->output) {
        complain("error", "timeline needs -o FILE");
        return EXIT_USAGE;
    }
    choice chosen = {.given = given};
    bool is_whole = visit_input(given, &(visitor){&chosen, consider, NULL, NULL});
    bool is_written = false;
    if (*chosen.other_run.text)
        complain("error", "the runs '%s' and '%s' both have captures; choose one with --run",
                 chosen.other_run.text, chosen.run.text);
    else if (chosen.bytes)
        is_written = write_timeline(&chosen);
    else if (is_whole)
        complain("error", "'%s' has no %scapture; 'runhook inspect' lists what it has",
                 given->input, given->step >= 0 || given->tag ? "such " : "");
    free(chosen.bytes);
    return is_whole && is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
