/* Writing for TensorBoard. Protobuf messages are passed serialized. An event of 2 GiB or more,
 * which no reader could load, is refused. */
#ifndef RUNHOOK_SUMMARY_H
#define RUNHOOK_SUMMARY_H

#include <runhook/writer.h>

RH_BEGIN_DECLS

/* Event files keep the value as a float32, the only kind of scalar that TensorBoard plots. */
RH_API rh_status rh_write_scalar(rh_writer *writer, const char *tag, double value, int64_t step,
                                 rh_error *error);

/* A GraphDef. TensorBoard shows the last one that a directory got. */
RH_API rh_status rh_write_graph(rh_writer *writer, const void *graph_def, size_t size,
                                rh_error *error);

/* A RunMetadata, which TensorBoard lays over the graph. Give each its own tag. */
RH_API rh_status rh_write_run_metadata(rh_writer *writer, const char *tag, const void *run_metadata,
                                       size_t size, int64_t step, rh_error *error);

enum { RH_SESSION_START = 1, RH_SESSION_STOP = 2, RH_SESSION_CHECKPOINT = 3 };

/* `text` is a checkpoint's path or else a message, and may be NULL.
 *
 * RH_SESSION_START makes TensorBoard forget what the directory holds for `step` and later. Write it
 * with the first step that a resumed run will log, and its curves do not double back. Graphs are at
 * step 0, so a START at 0 goes before the graph. */
RH_API rh_status rh_write_session_log(rh_writer *writer, int32_t status, const char *text,
                                      int64_t step, rh_error *error);

RH_END_DECLS

#endif
