/* What the demos have in common. */
#ifndef EXAMPLES_DEMO_H
#define EXAMPLES_DEMO_H

#include <runhook/runhook.h>

enum { STEPS = 1500, PROFILE_EVERY = 500, TEST_EVERY = 250 };

/* A demo has nothing better to do about a failure than to say so and exit. */
extern rh_error why;
void check(rh_status status);
void *allocate(size_t count, size_t size);

/* Uniform in [0, 1), and the same on every machine. Any value of `state` is a good seed. */
float random_uniform(uint64_t *state);

/* Fills a layer's weights at the scale that suits ReLU. */
void random_weights(float *weights, size_t inputs, size_t outputs, uint64_t seed);

/* Adds a ProfilerHook, and opens a writer on the same folder. */
rh_writer *profile_into(const char *logs, rh_session *session);

/* Prints it, and writes it for TensorBoard. */
void report_accuracy(rh_writer *writer, int64_t step, double accuracy);

void print_how_to_open(const char *logs);

#endif
