/* From a stopped capture's records to a profile's events. */
#ifndef RHI_TRACE_COLLECT_H
#define RHI_TRACE_COLLECT_H

#include "profile/model.h"
#include "trace/tracer.h"

/* Adds to a profile under construction. A `run_id` other than 0 also adds the span of that run. */
void rhi_profile_add_recording(rh_profile *profile, const rhi_recording *recording, int64_t run_id,
                               int64_t step);

#endif
