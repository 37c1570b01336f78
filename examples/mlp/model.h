/* A perceptron with two hidden layers, 784-128-64-10, whose every op is a span. */
#ifndef EXAMPLES_MLP_MODEL_H
#define EXAMPLES_MLP_MODEL_H

#include "dataset.h"

#include <runhook/runhook.h>

enum { LAYERS = 3 };

typedef struct layer {
    size_t inputs, outputs;
    float *weights; /* a row for each input, and a last one of biases */
    float *weight_gradients;
    float *activations; /* a row for each example */
    float *activation_gradients;
} layer;

typedef struct model {
    layer layers[LAYERS];
    rh_tracer *tracer;
} model;

static inline size_t parameter_count(const layer *dense) {
    return (dense->inputs + 1) * dense->outputs;
}

void model_init(model *net, rh_tracer *tracer);
void model_free(model *net);

/* The two halves of a step of gradient descent. The first returns the loss. */
double model_gradients(model *net, const batch *examples);
void model_update(model *net, float learning_rate);

double model_accuracy(model *net, const dataset *data);

/* In checkpoint.c. These two are rh_checkpoint_fn, with the model as `user`. */
rh_status model_save(void *user, const char *path, int64_t step, rh_error *error);
rh_status model_restore(void *user, const char *path, int64_t step, rh_error *error);

#endif
