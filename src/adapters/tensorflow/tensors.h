/* Between our tensor views and TF_Tensor. */
#ifndef RHI_ADAPTERS_TENSORFLOW_TENSORS_H
#define RHI_ADAPTERS_TENSORFLOW_TENSORS_H

#include "adapters/tensorflow/plan.h"

/* TensorFlow's C API checks no feed's shape, and names no feed whose dtype is wrong. */
rh_status rhi_tf_check_feed(const rh_feed *feed, const rhi_tf_feed_rule *rule, rh_error *error);

/* NULL if memory ran out. */
TF_Tensor *rhi_tf_tensor_from_view(const rh_tensor *view, bool may_borrow);

/* The shape and the list of strings go in the arena. */
rh_status rhi_tf_view_of_tensor(const TF_Tensor *tensor, rhi_arena *arena, rh_tensor *view,
                                rh_error *error);

/* Whether `part` begins in the memory of `whole`. */
bool rhi_tf_lies_in(const TF_Tensor *part, const TF_Tensor *whole);

#endif
