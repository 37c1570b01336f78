/* The timer behind "every n steps" and "every n seconds". One thread uses it at a time. */
#ifndef RUNHOOK_TIMER_H
#define RUNHOOK_TIMER_H

#include <runhook/session.h>

RH_BEGIN_DECLS

typedef struct rh_timer rh_timer;

/* Exactly one interval is positive, and the other 0. The timer keeps time by the clock that
 * `session` was given, or by the system's if `session` is NULL. */
RH_API rh_status rh_timer_create(const rh_session *session, int64_t every_steps, double every_secs,
                                 rh_timer **timer, rh_error *error);

RH_API void rh_timer_destroy(rh_timer *timer);

/* True before the first update, never for the step of the last one, and otherwise once the interval
 * has been reached. On a step timer, a step that has gone back is due, as after a restart. */
RH_API int32_t rh_timer_is_due(const rh_timer *timer, int64_t step);

/* Starts a new interval at `step`. Gives the steps and seconds since the last update, through
 * pointers that may be NULL, and returns whether there was one. */
RH_API int32_t rh_timer_update(rh_timer *timer, int64_t step, int64_t *elapsed_steps,
                               double *elapsed_secs);

RH_END_DECLS

#endif
