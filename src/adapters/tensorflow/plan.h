/* All that follows from a run's names alone, worked out once for each set of them. */
#ifndef RHI_ADAPTERS_TENSORFLOW_PLAN_H
#define RHI_ADAPTERS_TENSORFLOW_PLAN_H

#include "adapters/tensorflow/graph.h"

#include <runhook/session.h>

/* What the graph declares for a feed. */
typedef struct rhi_tf_feed_rule {
    TF_DataType dtype;
    int rank;                   /* -1 if unknown */
    int64_t shape[RH_MAX_RANK]; /* -1 where unknown */
    bool may_borrow;
} rhi_tf_feed_rule;

typedef struct rhi_tf_plan {
    TF_Output *feeds;
    rhi_tf_feed_rule *rules;
    const TF_Operation **targets;
    /* After the fetches comes the global step as this run leaves it, if `reads_step`. A run of its
     * own for that would cost as much again as a small graph's. */
    TF_Output *fetches;
    bool reads_step;
    /* A result may then be a variable's own memory, which later runs change in place. */
    bool has_references;
} rhi_tf_plan;

/* Zeroed, it is empty. */
typedef struct rhi_tf_plans {
    rhi_interner keys;
    RHI_ARRAY(rhi_tf_plan) plans; /* numbered as in `keys` */
    rhi_arena arena;
    rhi_buffer key;
} rhi_tf_plans;

/* `step` is the variable to read along, or NULL. The plan is good until the next call. */
rh_status rhi_tf_plan_for(rhi_tf_plans *plans, const rhi_tf_graph *tf, const rh_run_args *args,
                          TF_Operation *step, const rhi_tf_plan **plan, rh_error *error);

void rhi_tf_plans_free(rhi_tf_plans *plans);

#endif
