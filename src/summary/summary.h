/* What the kinds of summary have in common. */
#ifndef RHI_SUMMARY_SUMMARY_H
#define RHI_SUMMARY_SUMMARY_H

#include "event.pb-c.h"
#include "summary/scope.h"

/* Writes a checked tensor under the target's tag. */
rh_status rhi_put_tensor(rhi_target *target, const rh_tensor *tensor,
                         const rh_summary_metadata *metadata, rh_error *error);

/* Writes one value as an event. `event` has its step and time, and `tensor` may be NULL. */
rh_status rhi_put_value(rhi_target *target, Runhook__Pb__Event event, Runhook__Pb__Value *value,
                        const rh_tensor *tensor, rh_error *error);

rh_status rhi_put_graph_run_metadata(rhi_target *target, rh_bytes run_metadata, bool graphs_only,
                                     rh_error *error);

/* A limit among the options: `fallback` if it is 0. */
rh_status rhi_read_limit(const char *name, int64_t *limit, int64_t fallback, int64_t most,
                         rh_error *error);

#endif
