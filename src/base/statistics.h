/* The middle of some samples. */
#ifndef RHI_BASE_STATISTICS_H
#define RHI_BASE_STATISTICS_H

#include <stdlib.h>

static inline int rhi_compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Sorts the samples, of which there is at least one. */
static inline double rhi_median(double *samples, size_t count) {
    if (count > 1)
        qsort(samples, count, sizeof *samples, rhi_compare_doubles);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

#endif
