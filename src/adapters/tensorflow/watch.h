/* The tensors of a run that hooks watch. They are fetched along, and offered after the run. */
#ifndef RHI_ADAPTERS_TENSORFLOW_WATCH_H
#define RHI_ADAPTERS_TENSORFLOW_WATCH_H

#include "adapters/tensorflow/plan.h"

typedef struct rhi_tf_watched {
    TF_Output output;
    rh_tensor value; /* its dtype is 0 unless the value is known before the run */
    bool precedes_writes;
} rhi_tf_watched;

/* A variable as it was before the run. */
typedef struct rhi_tf_snapshot {
    TF_Operation *variable;
    TF_Tensor *live; /* a reference variable's own memory, or NULL */
    rh_tensor value; /* a copy, whose dtype is 0 if it has no value yet */
} rhi_tf_snapshot;

/* Zeroed, it is empty. */
typedef struct rhi_tf_watch {
    RHI_ARRAY(rhi_tf_watched) tensors; /* each after its inputs */
    RHI_ARRAY(TF_Output) fetches;      /* the plan's, and then those whose value is not known */
    RHI_ARRAY(rhi_tf_snapshot) snapshots;
    rhi_arena arena;
    rhi_buffer name;
} rhi_tf_watch;

/* Chooses them, and reads the variables among them. `fetch_count` is that of the plan. */
rh_status rhi_tf_watch_prepare(rhi_tf_watch *watch, rh_session *session, TF_Session *tf_session,
                               const rhi_tf_graph *tf, const rh_run_args *args,
                               const rhi_tf_plan *plan, size_t fetch_count, rh_error *error);

/* `fetched` has the results of the added fetches, which are NULL after a failed run. */
rh_status rhi_tf_watch_offer(rhi_tf_watch *watch, rh_session *session, TF_Tensor *const *fetched,
                             rh_error *error);

void rhi_tf_watch_free(rhi_tf_watch *watch);

#endif
