/* The ops recorded as spans, as a RunMetadata. Nodes are packed one at a time, so the memory that
 * this needs is little more than its result. */
#include "base/number.h"
#include "base/proto.h"
#include "base/sort.h"
#include "base/tensor.h"
#include "profile/node_names.h"
#include "profile/stored_spans.h"
#include "run_metadata.pb-c.h"

#include <stdlib.h>

enum { STEP_STATS_FIELD = 1, DEV_STATS_FIELD = 1 };

typedef struct packer {
    const rh_profile *profile;
    rhi_arena arena;   /* one node's messages */
    rhi_buffer text;   /* one node's label */
    rhi_buffer device; /* one packed DeviceStats */
    bool *track_named;
} packer;

/* An output with all its parts. TensorBoard drops the colouring if one has no shape. */
typedef struct output_messages {
    Runhook__Pb__NodeOutput output;
    Runhook__Pb__TensorDescription tensor;
    Runhook__Pb__Shape shape;
    Runhook__Pb__Allocation allocation;
    Runhook__Pb__MemoryUse memory;
} output_messages;

/* Adds the output's bytes to its allocator's entry, for which `spare` serves if there is none. */
static void count_memory(Runhook__Pb__NodeStats *node, const Runhook__Pb__Allocation *allocation,
                         Runhook__Pb__MemoryUse *spare) {
    size_t i = 0;
    while (i < node->n_memory && node->memory[i]->allocator_name != allocation->allocator_name)
        i++;
    if (i == node->n_memory) {
        spare->allocator_name = allocation->allocator_name;
        node->memory[node->n_memory++] = spare;
    }
    Runhook__Pb__MemoryUse *use = node->memory[i];
    use->total_bytes = rhi_saturating_add(use->total_bytes, allocation->requested_bytes);
    use->peak_bytes = use->live_bytes = use->total_bytes;
}

static bool add_output(packer *state, const rhi_output *output, Runhook__Pb__NodeStats *node) {
    output_messages *made = rhi_arena_alloc(&state->arena, sizeof *made);
    if (!made)
        return false;
    *made = (output_messages){RUNHOOK__PB__NODE_OUTPUT__INIT, RUNHOOK__PB__TENSOR_DESCRIPTION__INIT,
                              RUNHOOK__PB__SHAPE__INIT, RUNHOOK__PB__ALLOCATION__INIT,
                              RUNHOOK__PB__MEMORY_USE__INIT};
    const rhi_dtype_info *dtype = rhi_dtype(output->dtype);
    made->output.slot = output->slot;
    made->output.tensor_description = &made->tensor;
    made->tensor.dtype = dtype ? dtype->tensorflow : 0;
    made->tensor.shape = &made->shape;
    if (output->bytes > 0) {
        made->tensor.allocation_description = &made->allocation;
        made->allocation.requested_bytes = made->allocation.allocated_bytes = output->bytes;
        made->allocation.allocator_name = rhi_unconst(rhi_text(state->profile, output->allocator));
        count_memory(node, &made->allocation, &made->memory);
    }
    node->output[node->n_output++] = &made->output;
    const int64_t *shape =
        output->shape.count ? &state->profile->dimensions.items[output->shape.first] : NULL;
    return rhi_proto_shape(shape, output->shape.count, &state->arena, &made->shape);
}

static const char *make_label(packer *state, uint32_t index) {
    const rh_profile *profile = state->profile;
    const rhi_event *event = &profile->events.items[index];
    rhi_buffer *label = &state->text;
    label->size = 0;
    rhi_buffer_puts(label, rhi_node_name(profile, index));
    rhi_buffer_puts(label, " = ");
    rhi_buffer_puts(label, rhi_text(profile, event->type));
    rhi_buffer_putc(label, '(');
    for (uint32_t i = 0; i < event->inputs.count; i++) {
        if (i > 0)
            rhi_buffer_puts(label, ", ");
        rhi_append_node_input(label, profile, &profile->inputs.items[event->inputs.first + i]);
    }
    rhi_buffer_putc(label, ')');
    return rhi_buffer_string(label);
}

static bool pack_node(packer *state, uint32_t index) {
    const rh_profile *profile = state->profile;
    const rhi_event *event = &profile->events.items[index];
    const rhi_track *track = &profile->tracks.items[event->track];
    int64_t length = event->end_ns - event->start_ns;

    Runhook__Pb__NodeStats node = RUNHOOK__PB__NODE_STATS__INIT;
    node.node_name = rhi_unconst(rhi_node_name(profile, index));
    node.timeline_label = rhi_unconst(make_label(state, index));
    node.thread_id = track->thread_id;
    /* TensorBoard reads only microseconds, and ignores a start or a length of 0. */
    node.all_start_micros = rhi_max(event->start_ns / 1000, 1);
    node.all_end_rel_micros = node.op_end_rel_micros = rhi_max((length + 500) / 1000, 1);
    node.all_start_nanos = rhi_max(event->start_ns, 1);
    node.all_end_rel_nanos = node.op_end_rel_nanos = length;

    rhi_arena_reset(&state->arena);
    node.output = rhi_arena_alloc(&state->arena, event->outputs.count * sizeof(void *));
    node.memory = rhi_arena_alloc(&state->arena, event->outputs.count * sizeof(void *));
    node.span = rhi_store_op(profile, event, node.node_name, &state->arena);
    if (!node.output || !node.memory || !node.span)
        return false;
    for (uint32_t i = 0; i < event->outputs.count; i++) {
        if (!add_output(state, &profile->outputs.items[event->outputs.first + i], &node))
            return false;
    }

    Runhook__Pb__ThreadName thread = RUNHOOK__PB__THREAD_NAME__INIT;
    thread.key = track->thread_id;
    thread.value = rhi_unconst(rhi_text(profile, track->name));
    Runhook__Pb__DeviceStats piece = RUNHOOK__PB__DEVICE_STATS__INIT;
    piece.n_node_stats = 1;
    piece.node_stats = (Runhook__Pb__NodeStats *[]){&node};
    piece.n_thread_names = !state->track_named[event->track];
    piece.thread_names = (Runhook__Pb__ThreadName *[]){&thread};
    state->track_named[event->track] = true;
    rhi_proto_pack(&state->device, &piece.base);
    return true;
}

/* Appends a RunMetadata with one device, whose ops are `keys`. */
static bool pack_device(packer *state, const rhi_sort_key *keys, size_t count, rhi_buffer *out) {
    state->text.size = state->device.size = 0;
    rhi_append_node_device(&state->text, rhi_text(state->profile, (rhi_string)keys->major));
    Runhook__Pb__DeviceStats head = RUNHOOK__PB__DEVICE_STATS__INIT;
    head.device = rhi_unconst(rhi_buffer_string(&state->text));
    rhi_proto_pack(&state->device, &head.base);
    for (size_t i = 0; i < count; i++) {
        if (!pack_node(state, keys[i].index))
            return false;
    }

    rhi_buffer *inner = &state->text;
    inner->size = 0;
    rhi_proto_open_field(inner, DEV_STATS_FIELD, state->device.size);
    rhi_proto_open_field(out, STEP_STATS_FIELD, inner->size + state->device.size);
    rhi_buffer_append(out, inner->data, inner->size);
    rhi_buffer_append(out, state->device.data, state->device.size);
    return !state->text.failed && !state->device.failed && !out->failed;
}

static bool pack_spans(const rh_profile *profile, rhi_buffer *out) {
    packer state = {.profile = profile,
                    .track_named = rhi_new_array(profile->tracks.count, sizeof(bool))};
    rhi_sort_key *keys = rhi_new_array(profile->events.count, sizeof *keys);
    size_t count = 0;
    for (uint32_t i = 0; keys && i < profile->events.count; i++) {
        const rhi_event *event = &profile->events.items[i];
        if (rhi_is_span_op(event))
            keys[count++] =
                (rhi_sort_key){.major = profile->tracks.items[event->track].device, .index = i};
    }
    bool ok = keys && state.track_named && rhi_sort(keys, count);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && keys[end].major == keys[first].major)
            end++;
        ok = pack_device(&state, keys + first, end - first, out);
    }
    free(keys);
    free(state.track_named);
    rhi_arena_free(&state.arena);
    rhi_buffer_free(&state.text);
    rhi_buffer_free(&state.device);
    return ok;
}

rh_status rh_profile_run_metadata(rh_profile *profile, rh_bytes *bytes, rh_error *error) {
    RHI_REQUIRE(profile, error);
    RHI_REQUIRE(bytes, error);
    rhi_buffer *out = &profile->run_metadata;
    if (!profile->spans_in_run_metadata) {
        RHI_TRY(rhi_name_nodes(profile, error));
        size_t backend_size = out->size;
        if (!pack_spans(profile, out) || !rhi_store_capture(profile, out)) {
            out->size = backend_size;
            out->failed = false;
            return RHI_NO_MEMORY(error);
        }
        profile->spans_in_run_metadata = true;
    }
    *bytes = rhi_buffer_bytes(out);
    return RH_OK;
}
