/* Saving captures in an output folder: a timeline, run metadata, and the graph that goes with it.
 */
#ifndef RHI_HOOKS_CAPTURE_STORE_H
#define RHI_HOOKS_CAPTURE_STORE_H

#include "base/directory.h"
#include "profile/graph.h"

#include <runhook/profiler_hook.h>

/* Zeroed, it is closed. */
typedef struct rhi_capture_store {
    rhi_directory directory;
    rh_writer *writer;
    rh_timeline_options timeline;

    rhi_graph span_graph;
    bool skips_graph, graph_is_unsaved;
    uint32_t backend_graph_crc;

    /* The latest capture's names. `repeat` tells captures of one step apart. */
    int64_t step, repeat;
    char file_name[80], tag[64];
    rhi_buffer path;
} rhi_capture_store;

/* The writer is borrowed. Close the store even if this fails. */
rh_status rhi_capture_store_open(rhi_capture_store *store, const rh_profiler_options *options,
                                 rh_writer *writer, rh_error *error);

void rhi_capture_store_close(rhi_capture_store *store);

/* Saves the session's latest run under capture->step, and fills in all the rest but export_ns. If
 * the timeline or the writer fails, the other is still tried. */
rh_status rhi_capture_store_save(rhi_capture_store *store, rh_session *session, rh_capture *capture,
                                 rh_error *error);

#endif
