/* A backend for tests. A fetch is a sum such as "a+b+1" of feeds, numbers, "step" and "value". The
 * target "train" adds `stride` to the step. */
#ifndef TESTS_CALCULATOR_H
#define TESTS_CALCULATOR_H

#include <runhook/runhook.h>

RH_BEGIN_DECLS

typedef struct calculator {
    int64_t step, stride;
    double value;
    rh_status next_failure, step_failure;
    rh_bytes run_metadata, graph;
    void (*during_run)(void);

    int runs, live_replies, destroyed;
    const char *fetches, *feeds, *targets,
        *watches; /* of the last run, each with a space after it */
    rh_run_options options;
} calculator;

extern calculator backend;

/* Resets `backend`. */
rh_backend calculator_vtable(void);

/* Resets `backend`, and gives it to the test's session. */
void use_calculator(void);

/* Hooked runs of the target "train". */
void train(int runs);

rh_tensor scalar(double value);
double value_of(rh_tensor tensor);

RH_END_DECLS

#endif
