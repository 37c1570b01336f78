/* ProfilerHook: when its timer is due it asks for a full trace, and afterwards saves the profile.
 */
#include <runhook/hook.h>
#include <runhook/profiler_hook.h>
#include <runhook/summary.h>

#include "base/number.h"
#include "base/text.h"
#include "hooks/capture_store.h"
#include "session/timer.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct profiler {
    rh_profiler_options options;
    rh_timer timer;
    rhi_capture_store store;
    bool capturing;
    int64_t step_before; /* the captured run */
} profiler;

static rh_status after_create_session(void *user, rh_session *session, rh_error *error) {
    profiler *self = user;
    int64_t step = rh_session_global_step(session);
    if (step <= 0)
        return RH_OK;
    return rh_write_session_log(self->store.writer, RH_SESSION_START, NULL,
                                rhi_saturating_add(step, 1), error);
}

static rh_status before_run(void *user, rh_run *run, rh_error *error) {
    profiler *self = user;
    int64_t step = rh_session_global_step(rh_run_session(run));
    if (self->options.skip_first_run) {
        self->options.skip_first_run = false;
        rh_timer_update(&self->timer, step, NULL, NULL);
        return RH_OK;
    }
    self->capturing = rh_timer_is_due(&self->timer, rhi_saturating_add(step, 1));
    if (!self->capturing)
        return RH_OK;
    self->step_before = step;
    rh_run_options options = RH_RUN_OPTIONS_INIT;
    options.trace_level = RH_FULL_TRACE;
    return rh_run_add_options(run, &options, error);
}

static void report(const profiler *self, const rh_capture *capture) {
    if (self->options.on_capture)
        self->options.on_capture(self->options.user, capture);
    else
        rhi_log(RH_LOG_INFO, "step %" PRId64 " took %s ms; saving %s took %s ms more",
                capture->step, rhi_real((double)capture->step_ns / 1e6, 4).text,
                capture->timeline_path, rhi_real((double)capture->export_ns / 1e6, 4).text);
    if (capture->dropped_spans > 0)
        rhi_log(RH_LOG_WARNING,
                "%" PRId64 " spans of step %" PRId64
                " were invalid or found no room; see max_spans",
                capture->dropped_spans, capture->step);
}

static rh_status after_run(void *user, rh_run *run, rh_error *error) {
    profiler *self = user;
    if (!self->capturing)
        return RH_OK;
    rh_session *session = rh_run_session(run);
    rh_capture capture = {.size = sizeof capture, .step = rh_session_global_step(session)};
    int64_t started = rhi_clock_now(&self->timer.clock);
    rh_status status = rhi_capture_store_save(&self->store, session, &capture, error);
    capture.export_ns = rhi_clock_now(&self->timer.clock) - started;

    /* Only now, or an export that outlasts the interval would make every step a capture. A run that
     * left the step alone, as in gradient accumulation, was part of the next one. An interval of 1
     * means every run. */
    bool is_part_of_next = capture.step == self->step_before && self->options.save_steps > 1;
    rh_timer_update(&self->timer, rhi_saturating_add(capture.step, is_part_of_next), NULL, NULL);
    if (status == RH_OK)
        report(self, &capture);
    return rhi_context(status, error, "step %" PRId64, capture.step);
}

static rh_status end(void *user, rh_session *session, rh_error *error) {
    (void)session;
    const profiler *self = user;
    return rh_writer_flush(self->store.writer, 0, error);
}

static void destroy(void *user) {
    profiler *self = user;
    rhi_capture_store_close(&self->store);
    free(self);
}

static rh_status set_up(profiler *self, rh_session *session, const rh_profiler_options *options,
                        rh_error *error) {
    rh_profiler_options *given = &self->options;
    RHI_TRY(RHI_IMPORT(rh_profiler_options, given, options, error));
    if (!given->output_dir)
        return RHI_INVALID(error, "output_dir is required");
    RHI_TRY(
        rhi_timer_init(&self->timer, session, "save", given->save_steps, given->save_secs, error));
    return rhi_capture_store_open(&self->store, given, error);
}

rh_status rh_add_profiler_hook(rh_session *session, const rh_profiler_options *options,
                               rh_error *error) {
    RHI_REQUIRE(session, error);
    profiler *self = calloc(1, sizeof *self);
    if (!self)
        return RHI_NO_MEMORY(error);
    rh_hook hook = {.size = sizeof hook,
                    .user = self,
                    .destroy = destroy,
                    .name = "ProfilerHook",
                    .observer = true,
                    .after_create_session = after_create_session,
                    .before_run = before_run,
                    .after_run = after_run,
                    .end = end};
    rh_status status = set_up(self, session, options, error);
    if (status == RH_OK)
        return rh_add_hook(session, &hook, error);
    destroy(self);
    return rhi_context(status, error, "%s", hook.name);
}
