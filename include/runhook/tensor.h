/* Tensors: borrowed views of the host's memory. */
#ifndef RUNHOOK_TENSOR_H
#define RUNHOOK_TENSOR_H

#include <runhook/base.h>

RH_BEGIN_DECLS

/* DLPack's type code in the low byte, and the width in bits above it. */
typedef uint32_t rh_dtype;
enum {
    RH_INT8 = 0x0800,
    RH_INT16 = 0x1000,
    RH_INT32 = 0x2000,
    RH_INT64 = 0x4000,
    RH_UINT8 = 0x0801,
    RH_UINT16 = 0x1001,
    RH_UINT32 = 0x2001,
    RH_UINT64 = 0x4001,
    RH_FLOAT16 = 0x1002,
    RH_FLOAT32 = 0x2002,
    RH_FLOAT64 = 0x4002,
    RH_BFLOAT16 = 0x1004,
    RH_COMPLEX64 = 0x4005,
    RH_COMPLEX128 = 0x8005,
    RH_BOOL = 0x0806,
    RH_STRING = 0x00ff /* each element is an rh_bytes */
};

#define RH_MAX_RANK 16

/* A scalar has rank 0 and needs no shape. The data is always in host memory, and this struct never
 * grows. */
typedef struct rh_tensor {
    const void *data; /* the element whose indices are all 0 */
    rh_dtype dtype;
    int32_t rank;
    const int64_t *shape;
    const int64_t *strides; /* in elements, of any sign; NULL for dense row-major */
} rh_tensor;

/* The number of elements, or -1 if the view is not valid. */
RH_API int64_t rh_tensor_count(const rh_tensor *tensor);

/* Copies the elements to `out` in row-major order. It must have exactly their `size` in bytes. */
RH_API rh_status rh_tensor_gather(const rh_tensor *tensor, void *out, size_t size, rh_error *error);

/* Converts a tensor of exactly `count` real numbers or booleans, in row-major order. */
RH_API rh_status rh_tensor_to_doubles(const rh_tensor *tensor, double *values, size_t count,
                                      rh_error *error);

RH_END_DECLS

#endif
