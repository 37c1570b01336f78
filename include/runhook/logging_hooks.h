/* Hooks that report on training.
 *
 * All are observers: a failure is logged with the hook's name and returned on close, and training
 * goes on. A pair of `_steps` and `_secs` takes exactly one of the two. A named value is a
 * backend's tensor, or what a plain loop publishes. A callback's `user` must outlive the session.
 */
#ifndef RUNHOOK_LOGGING_HOOKS_H
#define RUNHOOK_LOGGING_HOOKS_H

#include <runhook/session.h>
#include <runhook/writer.h>

RH_BEGIN_DECLS

/* ---- StepCounter: logs "<global step's name>/sec", and writes it if it has somewhere to. ---- */

typedef struct rh_step_counter_options {
    size_t size;
    int64_t every_steps; /* 100 if neither is set */
    double every_secs;
    const char *output_dir;
    rh_writer *writer; /* in place of output_dir */
    /* It warns if the step has never moved after this many runs, default 100, after twice and four
     * times as many, and at the end. Set it above the length of any gradient accumulation. */
    int64_t warn_after_runs;
} rh_step_counter_options;
#define RH_STEP_COUNTER_OPTIONS_INIT RH_SIZED_INIT(rh_step_counter_options)

RH_API rh_status rh_add_step_counter_hook(rh_session *session,
                                          const rh_step_counter_options *options, rh_error *error);

/* ---- ExamplesPerSecond: the same for "examples/sec" and "examples/sec_average". ---- */

typedef struct rh_examples_per_second_options {
    size_t size;
    int64_t batch_size; /* required: examples in one global step */
    int64_t every_steps;
    double every_secs;
    int64_t warm_steps; /* the time up to this global step counts for nothing */
    const char *output_dir;
    rh_writer *writer;
} rh_examples_per_second_options;
#define RH_EXAMPLES_PER_SECOND_OPTIONS_INIT RH_SIZED_INIT(rh_examples_per_second_options)

RH_API rh_status rh_add_examples_per_second_hook(rh_session *session,
                                                 const rh_examples_per_second_options *options,
                                                 rh_error *error);

/* ---- SummarySaver: logs RH_SESSION_START, then saves values on the first run and when due. ----
 */

typedef struct rh_summary_saver_options {
    size_t size;
    /* Fetched only on those runs. Strings are serialized Summary messages. One number is saved as a
     * scalar and any other count as a histogram, with the name as its tag. */
    const char *const *names;
    size_t name_count;
    int64_t save_steps;
    double save_secs;
    const char *output_dir; /* this or a writer is required */
    rh_writer *writer;
} rh_summary_saver_options;
#define RH_SUMMARY_SAVER_OPTIONS_INIT RH_SIZED_INIT(rh_summary_saver_options)

RH_API rh_status rh_add_summary_saver_hook(rh_session *session,
                                           const rh_summary_saver_options *options,
                                           rh_error *error);

/* ---- LoggingTensor: logs "loss = 0.25, rate = 0.1 (1.5 sec)". ---- */

typedef struct rh_logging_tensor_options {
    size_t size;
    const char *const *names;
    size_t name_count;
    const char *const *labels; /* one for each name, to show in its place; optional */
    int64_t every_steps;       /* counts runs, whatever the global step does */
    double every_secs;
    int64_t at_end; /* also, or with no interval only, when the session closes */
    /* Writes the line to log, with its NUL, in place of the usual one. */
    rh_status (*format)(void *user, const rh_tensor *values, size_t count, char *line,
                        size_t capacity, rh_error *error);
    void *user;
} rh_logging_tensor_options;
#define RH_LOGGING_TENSOR_OPTIONS_INIT RH_SIZED_INIT(rh_logging_tensor_options)

RH_API rh_status rh_add_logging_tensor_hook(rh_session *session,
                                            const rh_logging_tensor_options *options,
                                            rh_error *error);

/* ---- LoggingMetric: the same schedule, for single numbers that a program will read. ---- */

/* The library makes these, and may add fields. One lives until the callback returns. */
typedef struct rh_metric {
    size_t size;
    const char *name;
    double value;
    const char *unit; /* NULL if it has none */
    int64_t global_step;
} rh_metric;

typedef struct rh_logging_metric_options {
    size_t size;
    const char *const *names;
    size_t name_count;
    const char *const *labels;
    const char *const *units; /* one for each name, or NULL for that name; optional */
    int64_t every_steps;
    double every_secs;
    int64_t at_end;
    /* One or both of these. The file is added to, a JSON object to a line, with the keys name,
     * value, unit, global_step and timestamp. A value that is not finite is "nan", "inf" or "-inf".
     */
    const char *path;
    rh_status (*on_metric)(void *user, const rh_metric *metric, rh_error *error);
    void *user;
} rh_logging_metric_options;
#define RH_LOGGING_METRIC_OPTIONS_INIT RH_SIZED_INIT(rh_logging_metric_options)

RH_API rh_status rh_add_logging_metric_hook(rh_session *session,
                                            const rh_logging_metric_options *options,
                                            rh_error *error);

/* ---- MetadataCapture: traces one run, into the files run_meta, tfprof_log and timeline.json. ----
 */

typedef struct rh_metadata_capture_options {
    size_t size;
    const char *output_dir; /* required */
    int64_t step;           /* the run after the one that reaches this step is traced */
    int64_t overwrite;      /* without this, files from an earlier capture are an error */
} rh_metadata_capture_options;
#define RH_METADATA_CAPTURE_OPTIONS_INIT RH_SIZED_INIT(rh_metadata_capture_options)

RH_API rh_status rh_add_metadata_capture_hook(rh_session *session,
                                              const rh_metadata_capture_options *options,
                                              rh_error *error);

RH_END_DECLS

#endif
