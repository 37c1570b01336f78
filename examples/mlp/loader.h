/* A thread that prepares the next batch while the current one trains. */
#ifndef EXAMPLES_MLP_LOADER_H
#define EXAMPLES_MLP_LOADER_H

#include "dataset.h"

#include <runhook/runhook.h>

typedef struct loader loader;

loader *loader_start(const dataset *data, int64_t first_step, rh_tracer *tracer);

/* The batch is good until the next call. */
const batch *loader_next(loader *self);

void loader_stop(loader *self);

#endif
