#include "profile/node_names.h"

#include "base/text.h"

#include <stdlib.h>

/* TensorBoard keeps nodes in plain JavaScript objects, which already have these keys. */
static bool is_reserved(const char *segment, size_t size) {
    static const char *const words[] = {"constructor",   "hasOwnProperty", "propertyIsEnumerable",
                                        "isPrototypeOf", "toLocaleString", "toString",
                                        "valueOf"};
    if (size > 4 && memcmp(segment, "__", 2) == 0 && memcmp(segment + size - 2, "__", 2) == 0)
        return true;
    for (size_t i = 0; i < RHI_COUNT_OF(words); i++) {
        if (words[i][0] == segment[0] && strlen(words[i]) == size &&
            memcmp(words[i], segment, size) == 0)
            return true;
    }
    return false;
}

static void append_safe_name(rhi_buffer *out, rh_bytes name) {
    const char *text = name.data;
    size_t first = out->size;
    for (size_t start = 0, end = 0; end <= name.size; end++) {
        if (end < name.size && text[end] != '/')
            continue;
        rhi_buffer_append(out, text + start, end - start);
        if (end == start || is_reserved(text + start, end - start))
            rhi_buffer_putc(out, '_');
        if (end < name.size)
            rhi_buffer_putc(out, '/');
        start = end + 1;
    }
    /* In an input, these two would mean an output slot and a control edge. */
    for (size_t i = first; i < out->size; i++) {
        if (out->data[i] == ':' || (i == first && out->data[i] == '^'))
            out->data[i] = '_';
    }
}

typedef struct namer {
    const rh_profile *profile;
    rhi_node_names *result;
    rhi_buffer name;
    RHI_ARRAY(uint32_t) repeats; /* the events whose name was taken */
} namer;

static bool intern_name(namer *state, uint32_t event, bool *is_new) {
    size_t known = state->result->names.entries.count;
    uint32_t id = rhi_intern(&state->result->names, state->name.data, state->name.size);
    state->result->of_event[event] = id;
    *is_new = id == known;
    return id != RHI_NONE && !state->name.failed;
}

static bool name_first_runs(namer *state, bool from_backend) {
    const rh_profile *profile = state->profile;
    for (uint32_t i = 0; i < profile->events.count; i++) {
        const rhi_event *event = &profile->events.items[i];
        if (event->kind != RHI_OP || event->from_backend != from_backend)
            continue;
        rh_bytes name = {rhi_text(profile, event->name), rhi_text_size(profile, event->name)};
        state->name.size = 0;
        if (from_backend)
            rhi_buffer_append(&state->name, name.data, name.size);
        else
            append_safe_name(&state->name, name);
        bool is_new;
        if (!intern_name(state, i, &is_new))
            return false;
        if (!is_new && !from_backend && !RHI_PUSH(&state->repeats, i))
            return false;
    }
    return true;
}

/* "name_1", "name_2" and so on, as in TensorFlow. These come last, so that an op which is really
 * called "name_1" keeps its name. */
static bool name_repeats(namer *state) {
    rhi_node_names *result = state->result;
    uint32_t *last_suffix = rhi_new_array(result->names.entries.count, sizeof *last_suffix);
    bool ok = last_suffix != NULL;
    for (size_t i = 0; ok && i < state->repeats.count; i++) {
        uint32_t event = state->repeats.items[i];
        uint32_t base = result->of_event[event];
        for (bool is_new = false; ok && !is_new;) {
            state->name.size = 0;
            rhi_buffer_puts(&state->name, result->names.entries.items[base].text);
            rhi_buffer_putc(&state->name, '_');
            rhi_append_int(&state->name, ++last_suffix[base]);
            ok = intern_name(state, event, &is_new);
        }
    }
    free(last_suffix);
    return ok;
}

rh_status rhi_name_nodes(rh_profile *profile, rh_error *error) {
    if (profile->node_names)
        return RH_OK;
    namer state = {.profile = profile, .result = calloc(1, sizeof *state.result)};
    if (!state.result)
        return RHI_NO_MEMORY(error);
    state.result->of_event = rhi_new_array(profile->events.count, sizeof(uint32_t));
    bool ok = state.result->of_event && name_first_runs(&state, true) &&
              name_first_runs(&state, false) && name_repeats(&state);
    rhi_buffer_free(&state.name);
    free(state.repeats.items);
    if (!ok) {
        rhi_node_names_free(state.result);
        return RHI_NO_MEMORY(error);
    }
    profile->node_names = state.result;
    return RH_OK;
}

void rhi_node_names_free(rhi_node_names *names) {
    if (!names)
        return;
    rhi_interner_free(&names->names);
    free(names->of_event);
    free(names);
}

void rhi_append_node_input(rhi_buffer *out, const rh_profile *profile, const rhi_input *input) {
    if (input->slot == RHI_CONTROL_SLOT)
        rhi_buffer_putc(out, '^');
    if (input->producer != RHI_NONE) {
        rhi_buffer_puts(out, rhi_node_name(profile, input->producer));
    } else {
        rh_bytes name = {rhi_text(profile, input->name), rhi_text_size(profile, input->name)};
        rhi_split_input(&name);
        append_safe_name(out, name);
    }
    if (input->slot > 0) {
        rhi_buffer_putc(out, ':');
        rhi_append_int(out, input->slot);
    }
}

void rhi_append_node_device(rhi_buffer *out, const char *device) {
    /* A device's number is written like an output's slot. */
    rh_bytes stem = {device, strlen(device)};
    if (device[0] != '^')
        rhi_split_input(&stem);
    const char *number = device[stem.size] ? device + stem.size : ":0";

    size_t type = stem.size;
    while (type > 0 && device[type - 1] != ':')
        type--;
    const size_t marker = strlen("device:");
    if (type >= marker && type < stem.size &&
        memcmp(device + type - marker, "device:", marker) == 0) {
        rhi_buffer_append(out, device, stem.size);
    } else {
        rhi_buffer_puts(out, "/device:");
        size_t first = device[0] == '/' && stem.size > 1;
        if (rhi_starts_with(device + first, "device:") && stem.size > first + marker)
            first += marker;
        for (size_t i = first; i < stem.size; i++)
            rhi_buffer_append(out, device[i] == ':' || device[i] == '/' ? "_" : device + i, 1);
    }
    rhi_buffer_puts(out, number);
}
