#include "loader.h"

#include "demo.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct loader {
    const dataset *data;
    rh_tracer *tracer;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t step; /* of the batch being prepared, which goes in batches[step % 2] */
    bool ready, stopping;
    batch batches[2];
};

static void describe_batch(rh_tracer *tracer, rh_span span, bool allocates) {
    rh_op_output outputs[] = {
        {RH_FLOAT32, 2, (const int64_t[]){BATCH, PIXELS}, allocates ? 4 * BATCH * PIXELS : 0,
         "input"},
        {RH_INT32, 1, (const int64_t[]){BATCH}, allocates ? 4 * BATCH : 0, "input"}};
    rh_op_details details = RH_OP_DETAILS_INIT;
    details.outputs = outputs;
    details.output_count = 2;
    rh_span_describe(tracer, span, &details);
}

/* Spans need no set-up on another thread. The timeline labels its row with the thread's name. */
static void *load(void *user) {
    loader *self = user;
    pthread_setname_np(pthread_self(), "loader");
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        if (self->ready) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        int64_t step = self->step;
        pthread_mutex_unlock(&self->lock);
        rh_span span = rh_span_begin(self->tracer, "input/load_next", "LoadBatch");
        dataset_sample(self->data, step, &self->batches[step % 2]);
        rh_span_end(self->tracer, span);
        describe_batch(self->tracer, span, true);
        pthread_mutex_lock(&self->lock);
        self->ready = true;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

loader *loader_start(const dataset *data, int64_t first_step, rh_tracer *tracer) {
    loader *self = allocate(1, sizeof *self);
    self->data = data;
    self->tracer = tracer;
    self->step = first_step;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (pthread_create(&self->thread, NULL, load, self) != 0)
        check(rh_error_set(&why, RH_RESOURCE_EXHAUSTED, "cannot start the loader's thread"));
    return self;
}

const batch *loader_next(loader *self) {
    rh_span span = rh_span_begin(self->tracer, "input/batch", "WaitForInput");
    pthread_mutex_lock(&self->lock);
    while (!self->ready)
        pthread_cond_wait(&self->changed, &self->lock);
    const batch *next = &self->batches[self->step++ % 2];
    self->ready = false;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    rh_span_end(self->tracer, span);
    describe_batch(self->tracer, span, false);
    return next;
}

void loader_stop(loader *self) {
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
