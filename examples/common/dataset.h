/* Fashion-MNIST: 28 by 28 pictures of ten kinds of clothing, collected and labelled by Zalando. */
#ifndef EXAMPLES_DATASET_H
#define EXAMPLES_DATASET_H

#include <stddef.h>
#include <stdint.h>

enum { SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10, BATCH = 100 };

typedef struct dataset {
    size_t count;
    uint8_t *images; /* count rows of PIXELS */
    uint8_t *labels;
} dataset;

typedef struct batch {
    float images[BATCH][PIXELS]; /* from 0 to 1 */
    int32_t labels[BATCH];
} batch;

/* Reads Debian's copy, or the folder in $FASHION_MNIST_DIR. Failing that it generates data. Either
 * way it says what it did. */
void dataset_load(dataset *train, dataset *test);

void dataset_free(dataset *data);

/* A random batch that depends only on the step. */
void dataset_sample(const dataset *data, int64_t step, batch *out);

/* The batch that starts at `first`. */
void dataset_slice(const dataset *data, size_t first, batch *out);

/* How many of the batch's rows of scores are highest at the right label. */
size_t count_correct(const batch *examples, const float *scores);

#endif
