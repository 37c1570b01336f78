#include "profile/graph.h"

#include "base/proto.h"
#include "graph.pb-c.h"
#include "profile/node_names.h"

#include <stdlib.h>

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
    node.from_span = true;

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

static bool define(rhi_graph *graph, const char *name, const rhi_buffer *packed, bool *changed) {
    uint32_t id = rhi_intern(&graph->names, name, strlen(name));
    uint32_t definition = rhi_intern(&graph->definitions, packed->data, packed->size);
    if (id == RHI_NONE || definition == RHI_NONE ||
        (id == graph->current.count && !RHI_PUSH(&graph->current, RHI_NONE)))
        return false;
    *changed |= graph->current.items[id] != definition;
    graph->current.items[id] = definition;
    return true;
}

static bool add_nodes(rhi_graph *graph, const rh_profile *profile, bool *changed) {
    rhi_buffer packed = {0};
    rhi_buffer scratch = {0};
    rhi_arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < profile->events.count; i++) {
        packed.size = 0;
        if (rhi_is_span_op(&profile->events.items[i]))
            ok = pack_node(&packed, profile, i, &scratch, &arena) &&
                 define(graph, rhi_node_name(profile, i), &packed, changed);
    }
    rhi_buffer_free(&packed);
    rhi_buffer_free(&scratch);
    rhi_arena_free(&arena);
    return ok;
}

rh_status rhi_graph_add(rhi_graph *graph, rh_profile *profile, bool *changed, rh_error *error) {
    enum { STALE_FACTOR = 8, STALE_MINIMUM = 10000 };
    RHI_TRY(rhi_name_nodes(profile, error));
    size_t known = graph->definitions.entries.count;
    bool ok = add_nodes(graph, profile, changed);
    if (ok && graph->definitions.entries.count > known &&
        known > STALE_FACTOR * profile->events.count + STALE_MINIMUM) {
        rhi_graph_free(graph);
        ok = add_nodes(graph, profile, changed);
    }
    if (!ok)
        rhi_graph_free(graph);
    return ok ? RH_OK : RHI_NO_MEMORY(error);
}

void rhi_graph_serialize(const rhi_graph *graph, rhi_buffer *out) {
    for (size_t i = 0; i < graph->current.count; i++) {
        const rhi_interned *node = &graph->definitions.entries.items[graph->current.items[i]];
        rhi_buffer_append(out, node->text, node->size);
    }
}

void rhi_graph_free(rhi_graph *graph) {
    rhi_interner_free(&graph->names);
    rhi_interner_free(&graph->definitions);
    free(graph->current.items);
    *graph = (rhi_graph){0};
}

rh_status rh_profile_graph(rh_profile *profile, rh_bytes *bytes, rh_error *error) {
    RHI_REQUIRE(profile, error);
    RHI_REQUIRE(bytes, error);
    if (!profile->graph.data || profile->graph.failed) {
        rhi_graph graph = {0};
        bool changed = false;
        RHI_TRY(rhi_graph_add(&graph, profile, &changed, error));
        rhi_buffer_free(&profile->graph);
        rhi_graph_serialize(&graph, &profile->graph);
        rhi_graph_free(&graph);
    }
    *bytes = rhi_buffer_bytes(&profile->graph);
    return rhi_buffer_status(&profile->graph, error);
}
