/* ProfilerHook: captures a step now and then, for Perfetto and for TensorBoard.
 *
 * Each capture becomes `timeline-<step>.json` in the output folder, and run metadata with the tag
 * `step_<step>` beside a graph. If a step number comes again, both names get `_1`, `_2` and so on.
 * The hook is an observer: a full disk does not stop training. In a session that resumes from a
 * step above 0, it logs RH_SESSION_START. */
#ifndef RUNHOOK_PROFILER_HOOK_H
#define RUNHOOK_PROFILER_HOOK_H

#include <runhook/session.h>
#include <runhook/writer.h>

RH_BEGIN_DECLS

/* A capture that was saved. The library makes these, and may add fields. */
typedef struct rh_capture {
    size_t size;
    int64_t step;
    const char *timeline_path;
    const char *tag;
    int64_t step_ns;   /* the run itself */
    int64_t export_ns; /* the profiler's own work after it */
    int64_t dropped_spans;
} rh_capture;

typedef struct rh_profiler_options {
    size_t size;
    const char *output_dir; /* required; made if need be */
    int64_t save_steps;     /* exactly one of these two */
    double save_secs;
    int32_t skip_first_run; /* count the first interval from the start, as TensorFlow 2 does */
    int32_t hide_dataflow;  /* leave out the arrows from producers to consumers */
    int32_t show_memory;    /* plot the bytes that each allocator holds */
    int32_t gzip;           /* write timeline-<step>.json.gz */
    int64_t skip_graph;     /* for a loop that writes a graph of its own */
    rh_writer *writer;      /* default: the event file of output_dir */
    /* Hears of each capture in place of the log. The struct lives until the call returns. */
    void (*on_capture)(void *user, const rh_capture *capture);
    void *user;
    /* When the session closes, logs the top ops and the advice for the latest 64 captures, or for
     * as many as 32 MiB hold. */
    int64_t report_at_end;
} rh_profiler_options;
#define RH_PROFILER_OPTIONS_INIT RH_SIZED_INIT(rh_profiler_options)

/* A folder that cannot be written is an error here, before any training is done. */
RH_API rh_status rh_add_profiler_hook(rh_session *session, const rh_profiler_options *options,
                                      rh_error *error);

RH_END_DECLS

#endif
