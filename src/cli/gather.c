/* From records to an analyzer, for top, advise and diff. */
#include "cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef rh_status adder(rh_analyzer *analyzer, const void *data, size_t size, rh_error *error);

static bool add_file(rh_analyzer *analyzer, const char *path, adder *add) {
    enum { PIECE = 1 << 16 };
    FILE *file = fopen(path, "rb");
    char *data = NULL;
    size_t size = 0;
    for (size_t room = PIECE; file && !feof(file) && !ferror(file) && size <= INT32_MAX;
         room *= 2) {
        data = must_have(realloc(data, room));
        size += fread(data + size, 1, room - size, file);
    }
    rh_error error;
    rh_status status = !file || ferror(file) ? rh_error_set(&error, RH_UNKNOWN, strerror(errno))
                                             : add(analyzer, data, size, &error);
    if (status != RH_OK)
        complain("error", "cannot use '%s': %s", path, error.message);
    if (file)
        fclose(file);
    free(data);
    return status == RH_OK;
}

static void begin(gathering *gathered) {
    const arguments *given = gathered->given;
    rh_analyzer_create(&gathered->analyzer, NULL);
    must_have(gathered->analyzer);
    if (given->graph && !add_file(gathered->analyzer, given->graph, rh_analyzer_add_graph))
        gathered->failed = true;
    if (given->op_log && !add_file(gathered->analyzer, given->op_log, rh_analyzer_add_op_log))
        gathered->failed = true;
}

void gather_record(void *user, const char *run, const rh_record *record) {
    gathering *gathered = user;
    if (record->kind != RH_RECORD_GRAPH && !is_capture(record))
        return;
    if (!gathered->analyzer)
        begin(gathered);
    rh_bytes bytes = record->payload;
    int64_t step = step_of_capture(record);
    rh_error error;
    rh_status status =
        is_capture(record)
            ? rh_analyzer_add_run_metadata(gathered->analyzer, step > 0 ? step : 0, bytes.data,
                                           bytes.size, &error)
            : rh_analyzer_add_graph(gathered->analyzer, bytes.data, bytes.size, &error);
    if (status == RH_RESOURCE_EXHAUSTED)
        must_have(NULL);
    if (status != RH_OK)
        complain("error", "'%s', run '%s', %s: %s", gathered->given->input, run,
                 *record->tag ? record->tag : "graph", error.message);
    gathered->failed |= status != RH_OK;
    gathered->captures += is_capture(record) && status == RH_OK;
}

typedef struct run_counter {
    gathering gathered; /* first, for gather_record */
    int64_t captures_before, runs;
} run_counter;

static void count_run(void *user, const char *run) {
    (void)run;
    run_counter *counter = user;
    counter->runs += counter->gathered.captures > counter->captures_before;
    counter->captures_before = counter->gathered.captures;
}

bool gather_all(gathering *gathered) {
    run_counter counter = {*gathered, 0, 0};
    bool is_whole =
        visit_input(gathered->given, &(visitor){&counter, gather_record, count_run, NULL});
    *gathered = counter.gathered;
    gathered->failed |= !is_whole;
    if (counter.runs > 1)
        complain("note", "the captures of %lld runs in '%s' are taken together; --run chooses one",
                 (long long)counter.runs, gathered->given->input);
    if (gathered->captures == 0 && !gathered->failed)
        complain_of_no_capture(gathered->given);
    return gathered->captures > 0;
}

void complain_of_no_capture(const arguments *given) {
    complain("error", "'%s' has no capture of a step; 'runhook inspect' lists what it has",
             given->input);
}

bool read_view_options(const arguments *given, rh_view_options *options) {
    *options = (rh_view_options){sizeof *options,
                                 choice_of("view", given->view, "op|scope|graph|code"),
                                 first_step_of(given),
                                 .step_count = given->step >= 0,
                                 .account_type_regex = given->type,
                                 .start_name_regex = given->under,
                                 .show_name_regex = given->name,
                                 .critical_path_only = given->critical_path,
                                 .group_by_shape = given->by_shape,
                                 .max_depth = given->depth > 0 ? given->depth : 0,
                                 .order_by = given->order_by};
    if (options->view < 0)
        return false;
    if (given->by_shape && options->view != RH_VIEW_OP) {
        complain("error", "--by-shape is for the op view");
        return false;
    }
    /* A mistake should show before a long input is read. */
    rh_view_options trial = *options;
    trial.first_step = trial.step_count = 0;
    rh_view *view;
    rh_error error;
    rh_status status = rh_analyze(NULL, 0, NULL, 0, &trial, &view, &error);
    rh_view_destroy(view);
    return succeeded(status, &error);
}
