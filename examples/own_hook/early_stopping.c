#include "early_stopping.h"

#include <math.h>
#include <stdlib.h>

typedef struct early_stopping {
    rh_timer *timer;
    rh_writer *writer;
    int patience, looks_since_best, looking;
    double best;
} early_stopping;

/* Asking only when due spares the loop the validation on all other steps. */
static rh_status before_run(void *user, rh_run *run, rh_error *error) {
    early_stopping *self = user;
    self->looking = rh_timer_is_due(self->timer, rh_session_global_step(rh_run_session(run)) + 1);
    return self->looking ? rh_run_add_fetch(run, "validation_loss", error) : RH_OK;
}

static rh_status after_run(void *user, rh_run *run, rh_error *error) {
    early_stopping *self = user;
    if (!self->looking)
        return RH_OK;
    rh_session *session = rh_run_session(run);
    int64_t step = rh_session_global_step(session);
    rh_timer_update(self->timer, step, NULL, NULL);

    rh_tensor value;
    double loss = 0;
    rh_status status = rh_run_result(run, "validation_loss", &value, error);
    if (status == RH_OK)
        status = rh_tensor_to_doubles(&value, &loss, 1, error);
    if (status != RH_OK)
        return status;

    self->looks_since_best = loss < self->best ? 0 : self->looks_since_best + 1;
    self->best = loss < self->best ? loss : self->best;
    if (self->looks_since_best >= self->patience)
        rh_request_stop(session);
    return rh_write_scalar(self->writer, "best_loss", self->best, step, error);
}

static void destroy(void *user) {
    early_stopping *self = user;
    rh_timer_destroy(self->timer);
    rh_writer_close(self->writer, NULL);
    free(self);
}

rh_status add_early_stopping_hook(rh_session *session, int64_t every_steps, int patience,
                                  rh_writer *writer, rh_error *error) {
    early_stopping *self = malloc(sizeof *self);
    if (!self)
        return rh_error_set(error, RH_RESOURCE_EXHAUSTED, "out of memory");
    *self = (early_stopping){
        .writer = rh_writer_retain(writer), .patience = patience, .best = INFINITY};
    rh_status status = rh_timer_create(session, every_steps, 0, &self->timer, error);
    if (status != RH_OK) {
        destroy(self);
        return status;
    }

    /* From here on the session calls `destroy`, even if adding fails. */
    rh_hook hook = RH_HOOK_INIT;
    hook.name = "EarlyStopping";
    hook.user = self;
    hook.destroy = destroy;
    hook.before_run = before_run;
    hook.after_run = after_run;
    return rh_add_hook(session, &hook, error);
}
