/* Histograms with TensorFlow 2's buckets. Two passes go over the values, a block at a time, in
 * loops that are shaped for the compiler to vectorize. */
#include "base/number.h"
#include "base/tensor.h"
#include "summary/summary.h"

#include <inttypes.h>
#include <math.h>

enum { DEFAULT_BUCKETS = 30, MOST_BUCKETS = 65536, BLOCK = 512, LANES = 8, TALLIES = 4 };

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef struct histogram {
    size_t buckets;
    double least, greatest;
    /* Several counts for each bucket, so that a run of equal values does not wait on itself. One
     * more bucket at the end takes what is not finite. */
    uint64_t (*tallies)[TALLIES];
} histogram;

/* The end of the last block is NaN. */
ALWAYS_INLINE void read_block(const rh_tensor *tensor, size_t first, size_t count, double *block) {
    if (count - first >= BLOCK && tensor->dtype == RH_FLOAT32 && !tensor->strides) {
        for (size_t i = 0; i < BLOCK; i++) {
            float value;
            memcpy(&value, (const char *)tensor->data + (first + i) * sizeof value, sizeof value);
            block[i] = value;
        }
        return;
    }
    size_t taken = count - first < BLOCK ? count - first : BLOCK;
    rhi_tensor_read(tensor, first, taken, block);
    for (size_t i = taken; i < BLOCK; i++)
        block[i] = NAN;
}

/* Turns an infinity into NaN, which then loses every comparison. */
ALWAYS_INLINE double finite_or_nan(double value) {
    return value + value * 0;
}

ALWAYS_INLINE void find_range(const rh_tensor *tensor, size_t count, histogram *result) {
    double block[BLOCK];
    double least[BLOCK / LANES];
    double greatest[BLOCK / LANES];
    for (size_t lane = 0; lane < BLOCK / LANES; lane++) {
        least[lane] = INFINITY;
        greatest[lane] = -INFINITY;
    }
    for (size_t first = 0; first < count; first += BLOCK) {
        read_block(tensor, first, count, block);
        for (size_t row = 0; row < LANES; row++) {
            for (size_t lane = 0; lane < BLOCK / LANES; lane++) {
                double value = finite_or_nan(block[row * (BLOCK / LANES) + lane]);
                least[lane] = value < least[lane] ? value : least[lane];
                greatest[lane] = value > greatest[lane] ? value : greatest[lane];
            }
        }
    }
    for (size_t lane = 1; lane < BLOCK / LANES; lane++) {
        least[0] = fmin(least[0], least[lane]);
        greatest[0] = fmax(greatest[0], greatest[lane]);
    }
    bool is_empty = least[0] > greatest[0];
    result->least = is_empty ? 0 : least[0];
    result->greatest = is_empty ? 0 : greatest[0];
}

ALWAYS_INLINE void count_values(const rh_tensor *tensor, size_t count, histogram *result) {
    /* Halving is exact, and keeps the range of even the largest doubles finite. */
    double origin = result->least / 2;
    double last = (double)result->buckets - 1;
    double width = (result->greatest / 2 - origin) / (last + 1);
    /* As in TensorFlow, values that are all equal go in the last bucket. */
    double shift = width > 0 ? 0 : last;
    width = width > 0 ? width : 1;

    double block[BLOCK];
    int32_t places[BLOCK];
    for (size_t first = 0; first < count; first += BLOCK) {
        read_block(tensor, first, count, block);
        for (size_t i = 0; i < BLOCK; i++) {
            double place = (finite_or_nan(block[i]) / 2 - origin) / width + shift;
            place = last < place ? last : place;
            block[i] = place < last + 1 ? place : last + 1;
        }
        for (size_t i = 0; i < BLOCK; i++)
            places[i] = (int32_t)block[i];
        for (size_t i = 0; i < BLOCK; i += TALLIES) {
            for (size_t k = 0; k < TALLIES; k++)
                result->tallies[places[i + k]][k]++;
        }
    }
}

ALWAYS_INLINE void fill_with_any_instructions(const rh_tensor *tensor, histogram *result) {
    size_t count = rhi_tensor_count(tensor);
    find_range(tensor, count, result);
    count_values(tensor, count, result);
}

#if defined(__x86_64__) && !RHI_PORTABLE
__attribute__((target("avx2"))) static void fill_with_avx2(const rh_tensor *tensor,
                                                           histogram *result) {
    fill_with_any_instructions(tensor, result);
}
#endif

static void fill(const rh_tensor *tensor, histogram *result) {
#if defined(__x86_64__) && !RHI_PORTABLE
    if (__builtin_cpu_supports("avx2")) {
        fill_with_avx2(tensor, result);
        return;
    }
#endif
    fill_with_any_instructions(tensor, result);
}

static double edge(const histogram *counted, size_t index) {
    if (index == 0 || index == counted->buckets)
        return index == 0 ? counted->least : counted->greatest;
    double half_width = (counted->greatest / 2 - counted->least / 2) / (double)counted->buckets;
    double place = 2 * (counted->least / 2 + half_width * (double)index);
    return fmin(fmax(place, counted->least), counted->greatest);
}

static rh_status put_histogram(rhi_target *target, const rh_tensor *values,
                               const rh_histogram_options *options, rh_error *error) {
    rh_histogram_options given;
    RHI_TRY(RHI_IMPORT(rh_histogram_options, &given, options, error));
    RHI_TRY(rhi_read_limit("buckets", &given.buckets, DEFAULT_BUCKETS, MOST_BUCKETS, error));
    RHI_TRY(rhi_tensor_check_real(values, error));
    histogram counted = {.buckets = (size_t)given.buckets};
    size_t tallies_size = (counted.buckets + 1) * sizeof *counted.tallies;
    counted.tallies = rhi_arena_alloc(&target->arena, tallies_size);
    double(*rows)[3] = rhi_arena_alloc(&target->arena, counted.buckets * sizeof *rows);
    if (!counted.tallies || !rows)
        return RHI_NO_MEMORY(error);
    memset(counted.tallies, 0, tallies_size);
    rh_tensor view = *values;
    view.strides = rhi_tensor_is_dense(values) ? NULL : values->strides;
    fill(&view, &counted);

    uint64_t left_out = rhi_tensor_count(values);
    for (size_t i = 0; i < counted.buckets; i++) {
        uint64_t total = 0;
        for (size_t k = 0; k < TALLIES; k++)
            total += counted.tallies[i][k];
        rows[i][0] = edge(&counted, i);
        rows[i][1] = edge(&counted, i + 1);
        rows[i][2] = (double)total;
        left_out -= total;
    }
    if (left_out > 0)
        rhi_log(RH_LOG_WARNING,
                "histogram '%s' of step %" PRId64 " leaves out %" PRIu64
                " of %zu values, which are NaN or infinite",
                target->tag, target->step, left_out, rhi_tensor_count(values));
    rh_tensor table = {rows, RH_FLOAT64, 2, (const int64_t[]){given.buckets, 3}, NULL};
    return rhi_put_tensor(
        target, &table,
        &(rh_summary_metadata){.description = given.description, .plugin_name = "histograms"},
        error);
}

rh_status rh_write_histogram(rh_writer *writer, const char *tag, const rh_tensor *values,
                             const rh_histogram_options *options, int64_t step, rh_error *error) {
    rhi_target target;
    rh_status status = rhi_target_for_tag(&target, writer, tag, step, error);
    if (rhi_target_is_wanted(&target, status))
        status = put_histogram(&target, values, options, error);
    return rhi_target_close(&target, status, error);
}
