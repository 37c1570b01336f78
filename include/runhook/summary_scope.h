/* Each thread's defaults for the calls of summary.h, so that code deep in a model can write without
 * being handed a writer and a step.
 *
 * Each push changes one default until the matching rh_summary_pop, and a push that fails needs no
 * pop. A thread starts with no writer, no step, no tag scope, and a condition that is true. The
 * built-in hooks pay no heed to any of this. */
#ifndef RUNHOOK_SUMMARY_SCOPE_H
#define RUNHOOK_SUMMARY_SCOPE_H

#include <runhook/summary.h>

RH_BEGIN_DECLS

/* Keeps the writer open, and flushes it on the pop. NULL means none. */
RH_API rh_status rh_summary_push_writer(rh_writer *writer, rh_error *error);

RH_API rh_status rh_summary_push_step(int64_t step, rh_error *error);

/* Changes the default step in place. RH_DEFAULT_STEP means none. */
RH_API void rh_summary_set_step(int64_t step);

/* Puts "name/" before tags, after that of any scope around it. */
RH_API rh_status rh_summary_push_tag_scope(const char *name, rh_error *error);

/* Each of these replaces the condition, as TensorFlow's record_if does. */
RH_API rh_status rh_summary_push_record_if(int32_t record, rh_error *error);
RH_API rh_status rh_summary_push_record_every(int64_t steps, rh_error *error);
RH_API rh_status rh_summary_push_record_when(int32_t (*callback)(void *user, int64_t step),
                                             void *user, rh_error *error);

/* Undoes the latest push, even if the flush fails. */
RH_API rh_status rh_summary_pop(rh_error *error);

/* False if a summary for this writer and step would be passed over, and so is not worth computing.
 */
RH_API int32_t rh_summary_should_record(const rh_writer *writer, int64_t step);

RH_END_DECLS

#endif
