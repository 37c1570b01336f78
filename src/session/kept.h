/* The last published value of each name that a hook reads outside runs. Zeroed, there are none. */
#ifndef RHI_SESSION_KEPT_H
#define RHI_SESSION_KEPT_H

#include "base/interner.h"

#include <runhook/tensor.h>

typedef struct rhi_kept_value {
    bool is_set;
    rh_tensor tensor;
    rhi_arena arena;
} rhi_kept_value;

typedef struct rhi_kept_values {
    rhi_interner names;
    RHI_ARRAY(rhi_kept_value) values; /* numbered as in `names` */
} rhi_kept_values;

/* These two are false if memory ran out. */
bool rhi_kept_add(rhi_kept_values *kept, const char *name);
bool rhi_kept_set(rhi_kept_value *value, const rh_tensor *tensor);

/* NULL if no hook keeps the name, which may be NULL. */
rhi_kept_value *rhi_kept_find(const rhi_kept_values *kept, const char *name);

void rhi_kept_free(rhi_kept_values *kept);

#endif
