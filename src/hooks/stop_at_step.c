/* StopAtStep: requests a stop once the global step has reached the last one. */
#include "base/number.h"
#include "hooks/builtin.h"

typedef struct stop_at_step {
    rhi_builtin base;
    rh_stop_at_step_options options;
} stop_at_step;

static rh_status stop_if_reached(const stop_at_step *self, rh_session *session) {
    if (rh_session_global_step(session) >= self->options.last_step)
        rh_request_stop(session);
    return RH_OK;
}

static rh_status after_create_session(void *user, rh_session *session, rh_error *error) {
    (void)error;
    stop_at_step *self = user;
    if (self->options.num_steps > 0)
        self->options.last_step =
            rhi_saturating_add(rh_session_global_step(session), self->options.num_steps);
    return stop_if_reached(self, session);
}

static rh_status after_run(void *user, rh_run *run, rh_error *error) {
    (void)error;
    return stop_if_reached(user, rh_run_session(run));
}

static rh_status set_up(void *user, rh_error *error) {
    const rh_stop_at_step_options *options = &((stop_at_step *)user)->options;
    RHI_TRY(rhi_check_not_negative("num_steps", options->num_steps, error));
    RHI_TRY(rhi_check_not_negative("last_step", options->last_step, error));
    if ((options->num_steps > 0) == (options->last_step > 0))
        return RHI_INVALID(error, "set exactly one of num_steps and last_step, not %s",
                           options->num_steps ? "both" : "neither");
    return RH_OK;
}

rh_status rh_add_stop_at_step_hook(rh_session *session, const rh_stop_at_step_options *options,
                                   rh_error *error) {
    static const rhi_recipe recipe = {.hook = {.name = "StopAtStep",
                                               .after_create_session = after_create_session,
                                               .after_run = after_run},
                                      RHI_STATE(stop_at_step, rh_stop_at_step_options),
                                      .set_up = set_up};
    return rhi_add_builtin(session, &recipe, options, error);
}
