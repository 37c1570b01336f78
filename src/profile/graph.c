#include "profile/graph.h"

#include "base/proto.h"
#include "graph.pb-c.h"
#include "profile/node_names.h"

/* Moves the text out of `scratch`. NULL if memory ran out. */
static char *take_text(rhi_buffer *scratch, rhi_arena *arena) {
    char *text = scratch->failed ? NULL : rhi_arena_copy(arena, scratch->data, scratch->size);
    scratch->size = 0;
    return text;
}

static bool pack_node(rhi_buffer *out, const rh_profile *profile, size_t index, rhi_buffer *scratch,
                      rhi_arena *arena) {
    const rhi_event *event = &profile->events.items[index];
    Runhook__Pb__Node node = RUNHOOK__PB__NODE__INIT;
    node.name = rhi_unconst(rhi_node_name(profile, index));
    node.op = rhi_unconst(rhi_text(profile, event->type));

    rhi_arena_reset(arena);
    rhi_append_node_device(scratch, rhi_text(profile, profile->tracks.items[event->track].device));
    node.device = take_text(scratch, arena);
    node.input = rhi_arena_alloc(arena, event->inputs.count * sizeof *node.input);
    if (!node.device || !node.input)
        return false;
    for (uint32_t i = 0; i < event->inputs.count; i++) {
        rhi_append_node_input(scratch, profile, &profile->inputs.items[event->inputs.first + i]);
        node.input[node.n_input] = take_text(scratch, arena);
        if (!node.input[node.n_input++])
            return false;
    }

    Runhook__Pb__Graph piece = RUNHOOK__PB__GRAPH__INIT;
    piece.n_node = 1;
    piece.node = (Runhook__Pb__Node *[]){&node};
    rhi_proto_pack(out, &piece.base);
    return !out->failed;
}

rh_status rhi_graph_add(rhi_graph *graph, rh_profile *profile, bool *changed, rh_error *error) {
    enum { STALE_FACTOR = 8, STALE_MINIMUM = 10000 };
    RHI_TRY(rhi_name_nodes(profile, error));
    bool stale = graph->nodes.entries.count > STALE_FACTOR * profile->events.count + STALE_MINIMUM;

    rhi_buffer scratch = {0};
    rhi_arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < profile->events.count; i++) {
        if (!rhi_is_span_op(&profile->events.items[i]))
            continue;
        const char *name = rhi_node_name(profile, i);
        size_t known = graph->nodes.entries.count;
        uint32_t id = rhi_intern(&graph->nodes, name, strlen(name));
        if (id < known)
            continue;
        *changed = true;
        if (stale) {
            rhi_graph_free(graph);
            return rhi_graph_add(graph, profile, changed, error);
        }
        ok = id != RHI_NONE && pack_node(&graph->bytes, profile, i, &scratch, &arena);
    }
    rhi_buffer_free(&scratch);
    rhi_arena_free(&arena);
    if (!ok)
        rhi_graph_free(graph);
    return ok ? RH_OK : RHI_NO_MEMORY(error);
}

void rhi_graph_free(rhi_graph *graph) {
    rhi_buffer_free(&graph->bytes);
    rhi_interner_free(&graph->nodes);
}

rh_status rh_profile_graph(rh_profile *profile, rh_bytes *bytes, rh_error *error) {
    RHI_REQUIRE(profile, error);
    RHI_REQUIRE(bytes, error);
    if (!profile->graph.data) {
        rhi_graph graph = {0};
        bool changed;
        RHI_TRY(rhi_graph_add(&graph, profile, &changed, error));
        profile->graph = graph.bytes;
        rhi_interner_free(&graph.nodes);
    }
    *bytes = rhi_buffer_bytes(&profile->graph);
    return RH_OK;
}
