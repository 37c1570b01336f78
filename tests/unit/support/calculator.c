#include "support/calculator.h"

#include "support/faults.h"
#include "support/harness.h"

calculator backend;

rh_tensor scalar(double value) {
    double *stored = scratch(sizeof value);
    *stored = value;
    return (rh_tensor){.data = stored, .dtype = RH_FLOAT64};
}

double value_of(rh_tensor tensor) {
    double value = 0;
    OK(rh_tensor_to_doubles(&tensor, &value, 1, &why));
    return value;
}

static bool add_term(const rh_run_args *args, const char *term, double *sum) {
    for (size_t i = 0; i < args->feed_count; i++) {
        if (strcmp(args->feeds[i].name, term) == 0) {
            *sum += value_of(args->feeds[i].value);
            return true;
        }
    }
    char *end = NULL;
    *sum += strcmp(term, "step") == 0    ? (double)backend.step
            : strcmp(term, "value") == 0 ? backend.value
                                         : strtod(term, &end);
    return end != term;
}

static void note_arguments(const rh_run_args *args) {
    backend.options = *args->options;
    backend.fetches = backend.feeds = backend.targets = backend.watches = "";
    for (size_t i = 0; i < args->fetch_count; i++)
        backend.fetches = format("%s%s ", backend.fetches, args->fetches[i]);
    for (size_t i = 0; i < args->feed_count; i++)
        backend.feeds = format("%s%s ", backend.feeds, args->feeds[i].name);
    for (size_t i = 0; i < args->target_count; i++)
        backend.targets = format("%s%s ", backend.targets, args->targets[i]);
    for (size_t i = 0; i < args->options->watch_count; i++)
        backend.watches = format("%s%s ", backend.watches, args->options->watches[i].node_name);
}

static rh_status run(void *user, const rh_run_args *args, rh_reply *reply, rh_error *failure) {
    (void)user;
    backend.runs++;
    note_arguments(args);
    if (backend.during_run)
        backend.during_run();
    double *sums = reply->storage = calloc_unfailing((args->fetch_count + 1) * sizeof *sums);
    backend.live_replies++;
    rh_status status = backend.next_failure;
    backend.next_failure = RH_OK;
    if (status != RH_OK)
        return rh_error_set(failure, status, "the calculator broke");

    if (strstr(backend.targets, "train "))
        backend.step += backend.stride;
    for (size_t i = 0; i < args->fetch_count; i++) {
        if (strcmp(args->fetches[i], "forgotten") == 0)
            continue;
        for (char *terms = format("%s", args->fetches[i]); terms;) {
            const char *term = strsep(&terms, "+");
            if (!add_term(args, term, &sums[i]))
                return rh_error_set(failure, RH_NOT_FOUND, format("no tensor '%s'", term));
        }
        reply->results[i] = (rh_tensor){.data = &sums[i], .dtype = RH_FLOAT64};
    }
    if (args->options->trace_level != RH_NO_TRACE)
        reply->run_metadata = backend.run_metadata;
    return RH_OK;
}

static void release(void *user, void *storage) {
    (void)user;
    backend.live_replies--;
    free(storage);
}

static rh_status global_step(void *user, const char *name, int64_t *step, rh_error *failure) {
    (void)user;
    (void)name;
    (void)failure;
    *step = backend.step;
    return backend.step_failure;
}

static rh_status graph(void *user, rh_bytes *graph_def, rh_error *failure) {
    (void)user;
    (void)failure;
    *graph_def = backend.graph;
    return RH_OK;
}

static void destroy(void *user) {
    (void)user;
    backend.destroyed++;
}

rh_backend calculator_vtable(void) {
    backend = (calculator){.stride = 1};
    return (rh_backend){.size = sizeof(rh_backend),
                        .destroy = destroy,
                        .run = run,
                        .release = release,
                        .global_step = global_step,
                        .graph = graph};
}

void use_calculator(void) {
    rh_backend vtable = calculator_vtable();
    OK(rh_session_set_backend(session, &vtable, &why));
}

void train(int runs) {
    rh_run_args args = {sizeof args, .targets = (const char *[]){"train"}, .target_count = 1};
    for (int i = 0; i < runs; i++)
        OK(rh_session_run(session, &args, NULL, &why));
}
