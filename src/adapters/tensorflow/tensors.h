/* Between our tensor views and TF_Tensor. */
#ifndef RHI_ADAPTERS_TENSORFLOW_TENSORS_H
#define RHI_ADAPTERS_TENSORFLOW_TENSORS_H

#include "adapters/tensorflow/plan.h"

/* NULL if memory ran out. */
TF_Tensor *rhi_tf_tensor_of_view(const rh_tensor *view, bool may_borrow);

typedef struct rhi_tf_input_state {
    void *data; /* NULL if the tensor is not for using again */
    size_t size;
    bool is_borrowed;
    rh_dtype dtype;
    int32_t rank;
    int64_t shape[RH_MAX_RANK];
} rhi_tf_input_state;

/* A run's feeds as tensors. Making one costs as much as all else that the backend does, so the last
 * run's are used again where they can be. Zeroed, there are none. */
typedef struct rhi_tf_inputs {
    RHI_ARRAY(TF_Tensor *) tensors;
    RHI_ARRAY(rhi_tf_input_state) states;
} rhi_tf_inputs;

rh_status rhi_tf_inputs_fill(rhi_tf_inputs *inputs, const rh_run_args *args,
                             const rhi_tf_plan *plan, rh_error *error);

/* Whether the result lies in memory that the caller or the next run may change. */
bool rhi_tf_inputs_hold(const rhi_tf_inputs *inputs, const void *result);

void rhi_tf_inputs_free(rhi_tf_inputs *inputs);

/* The shape and the list of strings go in the arena. */
rh_status rhi_tf_view_of_tensor(const TF_Tensor *tensor, rhi_arena *arena, rh_tensor *view,
                                rh_error *error);

#endif
