#include "hooks/capture_store.h"

#include "base/proto.h"
#include "summary/crc32c.h"
#include "timeline/timeline.h"

#include <runhook/summary.h>

#include <inttypes.h>
#include <stdio.h>

rh_status rhi_capture_store_open(rhi_capture_store *store, const rh_profiler_options *options,
                                 rh_writer *writer, rh_error *error) {
    store->timeline = (rh_timeline_options){.size = sizeof store->timeline,
                                            .hide_dataflow = options->hide_dataflow,
                                            .show_memory = options->show_memory,
                                            .gzip = options->gzip};
    store->skips_graph = options->skip_graph != 0;
    store->repeat = -1;
    store->writer = writer;
    return rhi_directory_open_for_writing(&store->directory, options->output_dir, error);
}

void rhi_capture_store_close(rhi_capture_store *store) {
    rhi_directory_close(&store->directory);
    rhi_graph_free(&store->span_graph);
    rhi_buffer_free(&store->path);
}

/* Moves on to names that no timeline has, compressed or not, and so no tag either. */
static void choose_names(rhi_capture_store *store, int64_t step) {
    store->repeat = step == store->step ? store->repeat + 1 : 0;
    store->step = step;
    for (;; store->repeat++) {
        char number[48];
        int length = snprintf(number, sizeof number, "%" PRId64, step);
        if (store->repeat > 0)
            snprintf(number + length, sizeof number - (size_t)length, "_%" PRId64, store->repeat);
        char names[2][sizeof store->file_name];
        snprintf(names[0], sizeof names[0], "timeline-%s.json", number);
        snprintf(names[1], sizeof names[1], "timeline-%s.json.gz", number);
        if (rhi_directory_has(&store->directory, names[0]) ||
            rhi_directory_has(&store->directory, names[1]))
            continue;
        memcpy(store->file_name, names[store->timeline.gzip != 0], sizeof store->file_name);
        snprintf(store->tag, sizeof store->tag, "step_%s", number);
        return;
    }
}

static rh_status save_timeline(rhi_capture_store *store, const rh_profile *profile, int64_t step,
                               rh_error *error) {
    rhi_staged_file *file;
    rh_status status =
        rhi_timeline_stage(profile, &store->directory, &store->timeline, &file, error);
    /* Another process may take the name between the choice and the publishing. */
    do {
        choose_names(store, step);
    } while (file &&
             (status = rhi_staged_publish(file, store->file_name, 0, error)) == RH_ALREADY_EXISTS);
    rhi_staged_free(file);
    return status;
}

/* TensorBoard shows only a folder's last graph, so that one covers all captures so far. */
static rh_status save_graph(rhi_capture_store *store, rh_session *session, rh_profile *profile,
                            rh_error *error) {
    if (store->skips_graph)
        return RH_OK;
    rh_bytes backend;
    RHI_TRY(rh_session_graph(session, &backend, error));
    RHI_TRY(rhi_proto_check("GraphDef", backend, error));
    RHI_TRY(rhi_graph_add(&store->span_graph, profile, &store->graph_is_unsaved, error));
    uint32_t crc = rhi_crc32c(backend.data, backend.size);
    if (!store->graph_is_unsaved && crc == store->backend_graph_crc)
        return RH_OK;

    rhi_buffer graph = {0};
    rhi_buffer_append(&graph, backend.data, backend.size);
    rhi_graph_serialize(&store->span_graph, &graph);
    rh_status status = rhi_buffer_status(&graph, error);
    if (status == RH_OK)
        status = rh_write_graph(store->writer, graph.data, graph.size, error);
    rhi_buffer_free(&graph);
    store->graph_is_unsaved = status != RH_OK;
    store->backend_graph_crc = crc;
    return status;
}

static rh_status save_run_metadata(rhi_capture_store *store, rh_profile *profile, rh_error *error) {
    rh_bytes bytes;
    RHI_TRY(rh_profile_run_metadata(profile, &bytes, error));
    /* At step 0, as in TensorFlow, so that resuming from an earlier step does not hide it. */
    return rh_write_run_metadata(store->writer, store->tag, bytes.data, bytes.size, 0, error);
}

static int64_t run_length(const rh_profile *profile) {
    for (size_t i = 0; i < profile->events.count; i++) {
        const rhi_event *event = &profile->events.items[i];
        if (event->kind == RHI_RUN)
            return event->end_ns - event->start_ns;
    }
    return 0;
}

rh_status rhi_capture_store_save(rhi_capture_store *store, rh_session *session, rh_capture *capture,
                                 rh_error *error) {
    rh_profile *profile;
    RHI_TRY(rh_session_profile(session, &profile, error));
    rh_status timeline = save_timeline(store, profile, capture->step, error);
    rh_status graph = save_graph(store, session, profile, timeline ? NULL : error);
    rh_status metadata = save_run_metadata(store, profile, timeline || graph ? NULL : error);
    RHI_TRY(timeline ? timeline : graph ? graph : metadata);

    rhi_buffer_free(&store->path);
    rhi_buffer_printf(&store->path, "%s/%s", store->directory.path, store->file_name);
    capture->timeline_path = rhi_buffer_string(&store->path);
    capture->tag = store->tag;
    capture->step_ns = run_length(profile);
    capture->dropped_spans = profile->dropped_spans;
    return rhi_buffer_status(&store->path, error);
}
