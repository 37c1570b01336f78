/* Hooks that steer training. Their failures fail the step. A named value is a backend's tensor, or
 * what a plain loop publishes. A callback's `user` must outlive the session. */
#ifndef RUNHOOK_CONTROL_HOOKS_H
#define RUNHOOK_CONTROL_HOOKS_H

#include <runhook/session.h>

RH_BEGIN_DECLS

/* ---- StopAtStep: requests a stop once the global step is reached, even if that is at the start.
 * ---- */

typedef struct rh_stop_at_step_options {
    size_t size;
    int64_t num_steps; /* from the step at the start; exactly one of these two */
    int64_t last_step;
} rh_stop_at_step_options;
#define RH_STOP_AT_STEP_OPTIONS_INIT RH_SIZED_INIT(rh_stop_at_step_options)

RH_API rh_status rh_add_stop_at_step_hook(rh_session *session,
                                          const rh_stop_at_step_options *options, rh_error *error);

/* ---- NanTensor: fails a run with RH_ABORTED if a value has a NaN or an infinity. ----
 *
 * That run is rejected before any hook's `after_run`, so no checkpoint is made of it. */

typedef struct rh_nan_tensor_options {
    size_t size;
    const char *const *names; /* default: just "loss" */
    size_t name_count;
    int64_t stop_only; /* warn and request a stop, in place of failing */
} rh_nan_tensor_options;
#define RH_NAN_TENSOR_OPTIONS_INIT RH_SIZED_INIT(rh_nan_tensor_options)

RH_API rh_status rh_add_nan_tensor_hook(rh_session *session, const rh_nan_tensor_options *options,
                                        rh_error *error);

/* ---- FeedFn: feeds each run what a callback gives. ---- */

typedef struct rh_feed_fn_options {
    size_t size;
    /* Lends an array of feeds, which is copied when it returns. RH_OUT_OF_RANGE ends the input. */
    rh_status (*get_feeds)(void *user, const rh_feed **feeds, size_t *count, rh_error *error);
    void *user;
} rh_feed_fn_options;
#define RH_FEED_FN_OPTIONS_INIT RH_SIZED_INIT(rh_feed_fn_options)

RH_API rh_status rh_add_feed_fn_hook(rh_session *session, const rh_feed_fn_options *options,
                                     rh_error *error);

/* ---- FinalOps: one run without hooks when the session closes. ----
 *
 * In a plain loop the fetches are the last values published, in a step or after the last one. */

typedef struct rh_final_ops_options {
    size_t size;
    const char *const *fetches;
    size_t fetch_count;
    const rh_feed *feeds; /* copied, contents and all */
    size_t feed_count;
    const char *const *targets;
    size_t target_count;
    /* Gets a value for each fetch. They live until it returns. */
    rh_status (*on_results)(void *user, const rh_tensor *values, size_t count, rh_error *error);
    void *user;
} rh_final_ops_options;
#define RH_FINAL_OPS_OPTIONS_INIT RH_SIZED_INIT(rh_final_ops_options)

RH_API rh_status rh_add_final_ops_hook(rh_session *session, const rh_final_ops_options *options,
                                       rh_error *error);

/* ---- GlobalStepWaiter: holds the first run back until others have advanced the global step. ----
 */

typedef struct rh_global_step_waiter_options {
    size_t size;
    int64_t wait_until_step;
    double poll_secs;    /* default 0.5 */
    double timeout_secs; /* then RH_DEADLINE_EXCEEDED; default none */
    /* Passes the time in place of sleeping. A plain loop needs this, to find out the step and call
     * rh_session_set_global_step. */
    rh_status (*wait)(void *user, rh_session *session, double secs, rh_error *error);
    void *user;
} rh_global_step_waiter_options;
#define RH_GLOBAL_STEP_WAITER_OPTIONS_INIT RH_SIZED_INIT(rh_global_step_waiter_options)

RH_API rh_status rh_add_global_step_waiter_hook(rh_session *session,
                                                const rh_global_step_waiter_options *options,
                                                rh_error *error);

/* ---- Sweep: alternates sweeps over rows and over columns, for alternating least squares. ----
 *
 * It starts with rows. A sweep ends with the run after which all its indices have been seen, or in
 * which the host says so. */

enum {
    RH_SWEEP_INIT = 1,    /* before the first run, unless the session resumes above step 0 */
    RH_SWEEP_PREPARE = 2, /* before each sweep's first run */
    RH_SWEEP_SWITCH = 3   /* after each sweep's last run; `is_row` is for the next sweep */
};

typedef struct rh_sweep_options {
    size_t size;
    int64_t row_count, column_count;
    /* Named values, of which at least one is needed: the whole numbers that a run dealt with, and a
     * number that ends the sweep if it is not 0. A loop need publish the second only to say so. */
    const char *indices;
    const char *done;
    int64_t max_sweeps; /* then it requests a stop; default none */

    /* All the rest is optional. Each event runs its target on the backend, and then the callback.
     */
    /* Where to keep the count of sweeps done, for the life of the session. Save and restore it with
     * the model, and a resumed run starts the sweep that was under way afresh. */
    int64_t *sweeps_done;
    const char *is_row_feed; /* fed to each run, as a bool */
    const char *init_target, *row_prepare_target, *column_prepare_target, *switch_target;
    rh_status (*on_event)(void *user, int32_t event, int32_t is_row, int64_t sweeps_done,
                          rh_error *error);
    void *user;
} rh_sweep_options;
#define RH_SWEEP_OPTIONS_INIT RH_SIZED_INIT(rh_sweep_options)

RH_API rh_status rh_add_sweep_hook(rh_session *session, const rh_sweep_options *options,
                                   rh_error *error);

RH_END_DECLS

#endif
