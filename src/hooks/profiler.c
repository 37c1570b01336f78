/* ProfilerHook: when its timer is due it asks for a full trace, and afterwards saves the profile.
 */
#include "base/number.h"
#include "base/text.h"
#include "hooks/builtin.h"
#include "hooks/capture_store.h"
#include "hooks/closing_report.h"

typedef struct profiler {
    rhi_builtin base;
    rh_profiler_options options;
    rhi_capture_store store;
    rhi_closing_report report;
    bool capturing;
} profiler;

static rh_status after_create_session(void *user, rh_session *session, rh_error *error) {
    const profiler *self = user;
    int64_t step = rh_session_global_step(session);
    if (step <= 0)
        return RH_OK;
    return rh_write_session_log(self->base.writer, RH_SESSION_START, NULL,
                                rhi_saturating_add(step, 1), error);
}

static rh_status before_run(void *user, rh_run *run, rh_error *error) {
    profiler *self = user;
    if (self->options.skip_first_run) {
        self->options.skip_first_run = false;
        rh_timer_update(&self->base.timer, rh_session_global_step(self->base.session), NULL, NULL);
        return RH_OK;
    }
    self->capturing = rhi_next_run_is_due(&self->base);
    return self->capturing ? rhi_add_full_trace(run, error) : RH_OK;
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
    int64_t started = rhi_clock_now(&self->base.timer.clock);
    rh_status status = rhi_capture_store_save(&self->store, session, &capture, error);
    rh_profile *profile;
    rh_bytes bytes;
    if (status == RH_OK && self->options.report_at_end &&
        rh_session_profile(session, &profile, NULL) == RH_OK &&
        rh_profile_run_metadata(profile, &bytes, NULL) == RH_OK)
        status = rhi_closing_report_add(&self->report, capture.step, bytes, error);
    capture.export_ns = rhi_clock_now(&self->base.timer.clock) - started;

    /* Only now, or an export that outlasts the interval would make every step a capture. */
    rhi_restart_interval(&self->base);
    if (status == RH_OK)
        report(self, &capture);
    return rhi_context(status, error, "step %" PRId64, capture.step);
}

static rh_status end(void *user, rh_session *session, rh_error *error) {
    const profiler *self = user;
    RHI_TRY(rhi_flush_at_end(user, session, error));
    rh_bytes graph = {0};
    if (self->report.count > 0)
        RHI_TRY(rh_session_graph(session, &graph, error));
    return rhi_closing_report_log(&self->report, graph, error);
}

static rh_status set_up(void *user, rh_error *error) {
    profiler *self = user;
    const rh_profiler_options *options = &self->options;
    if (!options->output_dir)
        return RHI_INVALID(error, "output_dir is required");
    RHI_TRY(rhi_set_timer(&self->base, "save", options->save_steps, options->save_secs, error));
    RHI_TRY(rhi_set_writer(&self->base, options->writer, options->output_dir, error));
    return rhi_capture_store_open(&self->store, options, self->base.writer, error);
}

static void clean_up(void *user) {
    profiler *self = user;
    rhi_capture_store_close(&self->store);
    rhi_closing_report_free(&self->report);
}

rh_status rh_add_profiler_hook(rh_session *session, const rh_profiler_options *options,
                               rh_error *error) {
    static const rhi_recipe recipe = {.hook = {.name = "ProfilerHook",
                                               .observer = true,
                                               .after_create_session = after_create_session,
                                               .before_run = before_run,
                                               .after_run = after_run,
                                               .end = end},
                                      RHI_STATE(profiler, rh_profiler_options),
                                      .set_up = set_up,
                                      .clean_up = clean_up};
    return rhi_add_builtin(session, &recipe, options, error);
}
