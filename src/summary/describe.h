/* Taking an Event apart into a record, for writers and readers alike. */
#ifndef RHI_SUMMARY_DESCRIBE_H
#define RHI_SUMMARY_DESCRIBE_H

#include "base/memory.h"
#include "event.pb-c.h"

#include <runhook/summary.h>

int32_t rhi_kind_of_plugin(const char *name);

/* "" if the value names none. */
const char *rhi_plugin_of(const Runhook__Pb__Value *value);

/* These fill in the kind and what goes with it. */
rh_record rhi_describe_value(const Runhook__Pb__Value *value, const char *plugin_name);
rh_record rhi_describe_event(const Runhook__Pb__Event *event); /* one that is no summary */

/* One string that is not UTF-8 makes Python refuse the whole message. This repairs the tags and the
 * session log's texts, and is false if memory ran out. */
bool rhi_repair_event(Runhook__Pb__Event *event, rhi_arena *arena);

/* Unpacks the bare event of a dump's file. `tensor` is where the record's is kept. */
rh_status rhi_describe_dumped_tensor(rh_bytes bytes, rhi_arena *arena, rh_tensor *tensor,
                                     rh_record *record, rh_error *error);

#endif
