/* The messages of TensorFlow's debugger, which dumps and the gRPC stream share. Nothing here keeps
 * state of the process's, so an adapter may link it. */
#ifndef RHI_DEBUG_TFDBG_H
#define RHI_DEBUG_TFDBG_H

#include "base/interner.h"

#include <runhook/hook.h>

#define RHI_DEBUG_OP "DebugIdentity"
#define RHI_DEBUG_DEVICE "/device:CPU:0"

/* ---- events.c ---- */

/* A time in microseconds that is later than `last`, as tfdbg orders tensors by it. */
int64_t rhi_debug_next_time(int64_t *last);

/* Appends a name that is fit for a node and for a path below a folder. */
void rhi_append_debug_name(rhi_buffer *out, const char *name);

/* Each of these appends an Event. */
void rhi_pack_debug_message(rhi_buffer *out, int64_t micros, const char *text);
void rhi_pack_debug_graph(rhi_buffer *out, int64_t micros, rh_bytes graph_def);
void rhi_pack_core_metadata(rhi_buffer *out, int64_t micros, int64_t step, int64_t run,
                            const rh_run_args *args);

/* A JSON list of the feeds' names, or of the fetches' and targets'. */
void rhi_append_run_names(rhi_buffer *out, const rh_run_args *args, bool feeds, bool fetches,
                          bool targets);

typedef struct rhi_debug_tensor {
    const char *name; /* from rhi_append_debug_name */
    int64_t slot, step, micros;
    const rh_tensor *value;
    size_t first, count; /* the elements in this event */
    size_t chunk, chunks;
} rhi_debug_tensor;
void rhi_pack_debug_tensor(rhi_buffer *out, const rhi_debug_tensor *tensor);

/* ---- graph.c ---- */

/* The backend's graph, and a node for each other name that was offered. Zeroed, it is empty. */
typedef struct rhi_debug_graph {
    rhi_buffer def;
    rhi_interner names;
    size_t source_size;
    uint32_t source_crc;
} rhi_debug_graph;

/* Starts afresh if the backend's graph has changed, or with `anyway`. Says whether it did. */
rh_status rhi_debug_graph_reset(rhi_debug_graph *graph, rh_bytes backend, bool anyway,
                                bool *is_fresh, rh_error *error);

/* Nothing happens if the name is there. */
rh_status rhi_debug_graph_add(rhi_debug_graph *graph, const char *name, const char *type,
                              rh_error *error);

/* Adds the node by which a server knows that it can ask for this tensor. */
rh_status rhi_debug_graph_add_gate(rhi_debug_graph *graph, const char *name, int64_t slot,
                                   rh_error *error);

void rhi_debug_graph_free(rhi_debug_graph *graph);

#endif
