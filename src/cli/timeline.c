/* runhook timeline: one capture as a Chrome trace. */
#include "cli.h"

#include <stdio.h>
#include <stdlib.h>

/* Of the captures that suit the arguments, the last with the highest step. */
typedef struct choice {
    const arguments *given;
    bool is_made;
    void *bytes; /* to be parsed once it is clear that no other is wanted */
    size_t size;
    rh_profile *profile;
    int64_t step;
    printable_text run, tag, other_run;
} choice;

static void consider(void *user, const char *run, const rh_record *record) {
    choice *chosen = user;
    const arguments *given = chosen->given;
    if (!is_capture(record) || (given->step >= 0 && step_of_capture(record) != given->step) ||
        (given->tag && strcmp(given->tag, record->tag) != 0))
        return;
    if (chosen->is_made && strcmp(run, chosen->run.text) != 0)
        chosen->other_run = chosen->run;
    else if (chosen->is_made && step_of_capture(record) < chosen->step)
        return;
    chosen->step = step_of_capture(record);
    chosen->is_made = true;
    chosen->size = record->payload.size;
    rh_profile_destroy(chosen->profile);
    chosen->profile = NULL;
    /* A file that is the whole input has no other, and so needs no copy. */
    const char *slash = strrchr(given->input, '/');
    if (record->event.size > 0 || strcmp(record->tag, slash ? slash + 1 : given->input) != 0 ||
        rh_profile_parse(record->payload.data, chosen->size, &chosen->profile, NULL) != RH_OK) {
        chosen->bytes = must_have(realloc(chosen->bytes, chosen->size + 1));
        memcpy(chosen->bytes, chosen->size ? record->payload.data : "", chosen->size);
    }
    chosen->run = printable(run);
    chosen->tag = printable(record->tag);
}

rh_timeline_options timeline_options_of(const arguments *given) {
    const char *extension = strrchr(given->output, '.');
    return (rh_timeline_options){sizeof(rh_timeline_options), .show_memory = !given->hide_memory,
                                 .gzip = extension && strcmp(extension, ".gz") == 0,
                                 .overwrite = given->force};
}

static bool write_timeline(choice *chosen) {
    const char *path = chosen->given->output;
    rh_timeline_options options = timeline_options_of(chosen->given);
    rh_error error;
    rh_status status =
        chosen->profile ? RH_OK
                        : rh_profile_parse(chosen->bytes, chosen->size, &chosen->profile, &error);
    if (status == RH_OK)
        status = rh_profile_write_timeline(chosen->profile, path, &options, &error);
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
    else if (chosen.is_made)
        is_written = write_timeline(&chosen);
    else if (is_whole)
        complain("error", "'%s' has no %scapture; 'runhook inspect' lists what it has",
                 given->input, given->step >= 0 || given->tag ? "such " : "");
    free(chosen.bytes);
    rh_profile_destroy(chosen.profile);
    return is_whole && is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
