/* Any thread may end or describe a span, so its records come in no known order. They are read in
 * three passes: what each span has, the spans themselves, and their details. */
#include "trace/collect.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct span_state {
    const rhi_span_record *end; /* or the record of its explicit times */
    uint32_t begin_thread, end_thread;
    uint32_t event; /* its index plus 1, once it has one */
    uint32_t input_count, output_count;
    bool closed; /* the second pass has come by its end */
} span_state;

typedef struct open_region {
    uint32_t span;
    rhi_string path;
} open_region;

typedef struct thread_state {
    rhi_track track;
    uint64_t serial;
    uint32_t default_track;
    RHI_ARRAY(open_region) regions;
} thread_state;

typedef struct collector {
    rh_profile *profile;
    const rhi_recording *recording;
    double ns_per_tick;
    rhi_string last_type, last_allocator; /* which mostly come again */
    span_state *spans;
    rhi_interner serials;
    RHI_ARRAY(thread_state) threads; /* numbered as in `serials` */
    uint32_t thread;                 /* whose chunk is being read */
} collector;

static const char *name_of(const rhi_span_record *record) {
    return (const char *)(record + 1);
}

static const char *extra_of(const rhi_span_record *record) {
    return name_of(record) + record->name_size;
}

static rhi_string intern_name(collector *state, const rhi_span_record *record) {
    return rhi_profile_intern(state->profile, name_of(record), record->name_size);
}

static int64_t wall_of_ns(const collector *state, int64_t ns) {
    return rhi_clamp(rhi_saturating_add(ns, state->recording->wall_offset), 0, RHI_LATEST_NS);
}

static int64_t wall_of_tick(const collector *state, int64_t tick) {
    const rhi_recording *recording = state->recording;
    int64_t ticks =
        rhi_clamp(tick, recording->start.tick, recording->end.tick) - recording->start.tick;
    bool in_ns = recording->start.tick == recording->start.ns;
    int64_t elapsed = in_ns ? ticks : (int64_t)((double)ticks * state->ns_per_tick);
    return wall_of_ns(state, rhi_min(recording->start.ns + elapsed, recording->end.ns));
}

static bool enter_thread(collector *state, const rhi_thread *thread) {
    rh_profile *profile = state->profile;
    state->thread = rhi_intern(&state->serials, &thread->serial, sizeof thread->serial);
    if (state->thread != state->threads.count)
        return state->thread != RHI_NONE;
    thread_state added = {.track = {rhi_profile_string(profile, RHI_DEFAULT_DEVICE),
                                    rhi_profile_string(profile, thread->name), thread->id,
                                    RHI_HOST_THREAD},
                          .serial = thread->serial};
    added.default_track = rhi_profile_track(profile, added.serial, added.track);
    return RHI_PUSH(&state->threads, added);
}

typedef void visitor(collector *state, const rhi_span_record *record, span_state *span);

/* A new name misses the cache in a large table. Returns how far into the chunk it has looked. */
static size_t prefetch_names(const rh_profile *profile, const rhi_chunk *chunk, size_t at,
                             size_t end) {
    while (at < end) {
        const rhi_span_record *record = (const void *)(chunk->data + at);
        at += rhi_record_size(record->name_size, record->extra_size);
        if (record->kind == RHI_RECORD_BEGIN)
            rhi_interner_prefetch(&profile->strings, name_of(record), record->name_size);
    }
    return at;
}

static inline void visit_records(collector *state, visitor *visit, bool interns_names) {
    enum { LOOKAHEAD = 512 };
    rh_profile *profile = state->profile;
    const rhi_chunk *chunk = NULL;
    for (size_t i = 0; i < state->recording->chunk_count; i++) {
        chunk = chunk ? chunk->next : state->recording->chunks;
        profile->out_of_memory |= !enter_thread(state, &chunk->thread);
        size_t size = state->recording->sizes ? state->recording->sizes[i] : chunk->size;
        for (size_t at = 0, ahead = 0; at < size && !profile->out_of_memory;) {
            if (interns_names)
                ahead = prefetch_names(profile, chunk, ahead,
                                       at + LOOKAHEAD < size ? at + LOOKAHEAD : size);
            const rhi_span_record *record = (const void *)(chunk->data + at);
            at += rhi_record_size(record->name_size, record->extra_size);
            if (record->span < state->recording->span_count)
                visit(state, record, &state->spans[record->span]);
        }
    }
}

/* ---- First pass ---- */

static void take_stock(collector *state, const rhi_span_record *record, span_state *span) {
    if (record->kind == RHI_RECORD_TIMES || (record->kind == RHI_RECORD_END && !span->end)) {
        span->end = record;
        span->end_thread = state->thread;
    }
    span->input_count += record->kind == RHI_RECORD_INPUT;
    span->output_count += record->kind == RHI_RECORD_OUTPUT;
}

/* ---- Second pass ---- */

/* A value runs to the last comma before the next key's "=", so it can be "[2,3]". */
static const char *end_of_value(const char *value, const char *limit) {
    const char *comma = NULL;
    for (const char *at = value; at < limit; at++) {
        if (*at == ',')
            comma = at;
        else if (*at == '=' && comma)
            return comma;
    }
    return limit;
}

/* Takes the arguments off "name#key=value,key=value#". Any other "#" is part of the name. */
static rh_bytes split_arguments(rh_profile *profile, const rhi_span_record *record,
                                rhi_range *arguments) {
    const char *name = name_of(record);
    size_t size = record->name_size;
    *arguments = (rhi_range){.first = (uint32_t)profile->arguments.count};
    const char *open = size > 0 && name[size - 1] == '#' ? memchr(name, '#', size - 1) : NULL;
    if (!open)
        return (rh_bytes){name, size};

    const char *close = name + size - 1;
    const char *equals;
    for (const char *key = open + 1;
         key < close && (equals = memchr(key, '=', (size_t)(close - key))) != NULL;) {
        const char *value = equals + 1;
        const char *end = end_of_value(value, close);
        rhi_argument argument = {rhi_profile_intern(profile, key, (size_t)(equals - key)),
                                 rhi_profile_intern(profile, value, (size_t)(end - value))};
        RHI_PROFILE_PUSH(profile, arguments, argument);
        arguments->count++;
        key = end + 1;
    }
    return (rh_bytes){name, arguments->count ? (size_t)(open - name) : size};
}

static rhi_string join_path(rh_profile *profile, rhi_string scope, rh_bytes name) {
    if (!scope)
        return rhi_profile_intern(profile, name.data, name.size);
    rhi_buffer *path = &profile->scratch;
    path->size = 0;
    rhi_buffer_append(path, rhi_text(profile, scope), rhi_text_size(profile, scope));
    rhi_buffer_putc(path, '/');
    rhi_buffer_append(path, name.data, name.size);
    return rhi_profile_intern(profile, path->data, path->size);
}

/* The order of a thread's own records settles what is inside a region, even at equal times. */
static rhi_string scope_at(collector *state, thread_state *thread, int64_t tick) {
    for (; thread->regions.count > 0; thread->regions.count--) {
        const open_region *region = &thread->regions.items[thread->regions.count - 1];
        const span_state *span = &state->spans[region->span];
        bool ended_elsewhere =
            span->end && span->end_thread != state->thread && span->end->tick <= tick;
        if (!span->closed && !ended_elsewhere)
            return region->path;
    }
    return 0;
}

static void open_scope(rh_profile *profile, thread_state *thread, uint32_t span, rhi_string outer,
                       rh_bytes name) {
    /* Regions that are never ended would otherwise cost the square of their number. */
    enum { DEEPEST_SCOPE = 32 };
    bool extends = name.size > 0 && thread->regions.count < DEEPEST_SCOPE;
    open_region region = {span, extends ? join_path(profile, outer, name) : outer};
    profile->out_of_memory |= !RHI_PUSH(&thread->regions, region);
}

static void set_explicit_times(collector *state, const rhi_span_record *record, rhi_event *event) {
    rhi_times_extra times;
    memcpy(&times, extra_of(record), sizeof times);
    event->start_ns = wall_of_ns(state, times.start_ns);
    event->end_ns = wall_of_ns(state, times.end_ns);
    if (record->name_size > 0) {
        char name[32];
        snprintf(name, sizeof name, "stream %lld", (long long)times.stream);
        rhi_track track = {intern_name(state, record), rhi_profile_string(state->profile, name),
                           (uint32_t)times.stream, RHI_STREAM};
        event->track = rhi_profile_track(state->profile, (uint64_t)times.stream, track);
    }
}

static void set_end(collector *state, const span_state *span, rhi_event *event) {
    int64_t last_tick = state->recording->end.tick;
    if (span->end && span->end->kind == RHI_RECORD_TIMES) {
        set_explicit_times(state, span->end, event);
        return;
    }
    event->clipped = !span->end || span->end->tick > last_tick;
    int64_t end = wall_of_tick(state, event->clipped ? last_tick : span->end->tick);
    event->end_ns = rhi_max(end, event->start_ns);
}

/* Sets aside a range for the third pass to fill. */
#define SET_ASIDE(profile, array, range, wanted)                                                   \
    do {                                                                                           \
        (range).first = (uint32_t)(profile)->array.count;                                          \
        size_t total = (profile)->array.count + (wanted);                                          \
        if (total < INT32_MAX && RHI_RESERVE(&(profile)->array, total))                            \
            (profile)->array.count = total;                                                        \
        else                                                                                       \
            (profile)->out_of_memory = true;                                                       \
    } while (0)

static void add_event(collector *state, const rhi_span_record *record, span_state *span) {
    if (record->kind > RHI_RECORD_INSTANT) {
        span->closed |= record == span->end && span->event && span->end_thread == state->thread;
        return;
    }
    const rhi_recording *recording = state->recording;
    if (record->tick > recording->end.tick ||
        (recording->joined_late && record->tick < recording->start.tick))
        return;
    rh_profile *profile = state->profile;
    thread_state *thread = &state->threads.items[state->thread];
    rhi_event event = {.track = thread->default_track,
                       .scope = scope_at(state, thread, record->tick)};
    event.start_ns = event.end_ns = wall_of_tick(state, record->tick);
    /* A counter keeps its whole name, since that alone tells one plot from another. */
    rh_bytes name = record->kind == RHI_RECORD_COUNTER
                        ? (rh_bytes){name_of(record), record->name_size}
                        : split_arguments(profile, record, &event.arguments);

    if (record->kind == RHI_RECORD_COUNTER) {
        event.kind = RHI_COUNTER;
        memcpy(&event.value, extra_of(record), sizeof event.value);
    } else if (record->kind == RHI_RECORD_INSTANT) {
        event.kind = RHI_INSTANT;
    } else if (record->extra_size == 0) {
        event.kind = RHI_REGION;
        set_end(state, span, &event);
        open_scope(profile, thread, record->span, event.scope, name);
    } else {
        event.kind = RHI_OP;
        event.type = rhi_profile_intern_again(profile, extra_of(record), record->extra_size,
                                              &state->last_type);
        set_end(state, span, &event);
        SET_ASIDE(profile, inputs, event.inputs, span->input_count);
        SET_ASIDE(profile, outputs, event.outputs, span->output_count);
    }
    event.name = join_path(profile, event.kind == RHI_OP ? event.scope : 0, name);
    RHI_PROFILE_PUSH(profile, events, event);
    span->event = (uint32_t)profile->events.count;
    span->begin_thread = state->thread;
}

/* ---- Third pass ---- */

static void add_output(collector *state, const rhi_span_record *record, rhi_event *event) {
    rh_profile *profile = state->profile;
    rhi_output_extra extra;
    memcpy(&extra, extra_of(record), record->extra_size);
    size_t rank = (record->extra_size - offsetof(rhi_output_extra, shape)) / sizeof(int64_t);
    rh_bytes allocator = record->name_size ? (rh_bytes){name_of(record), record->name_size}
                                           : (rh_bytes){"default", strlen("default")};
    rhi_output output = {.bytes = rhi_max(extra.bytes, 0),
                         .slot = (int32_t)event->outputs.count,
                         .dtype = (rh_dtype)extra.dtype,
                         .allocator = rhi_profile_intern_again(
                             profile, allocator.data, allocator.size, &state->last_allocator),
                         .shape = rhi_profile_shape(profile, extra.shape, rank)};
    profile->outputs.items[event->outputs.first + event->outputs.count++] = output;
}

static void move_to_device(collector *state, const rhi_span_record *record, const span_state *span,
                           rhi_event *event) {
    if (span->end && span->end->kind == RHI_RECORD_TIMES && span->end->name_size > 0)
        return; /* it is on that device's stream already */
    rhi_track track = state->profile->tracks.items[event->track];
    track.device = intern_name(state, record);
    event->track =
        rhi_profile_track(state->profile, state->threads.items[span->begin_thread].serial, track);
}

static void add_detail(collector *state, const rhi_span_record *record, span_state *span) {
    rh_profile *profile = state->profile;
    if (record->kind <= RHI_RECORD_TIMES || !span->event)
        return;
    rhi_event *event = &profile->events.items[span->event - 1];
    if (event->kind != RHI_OP)
        return;
    if (record->kind == RHI_RECORD_INPUT) {
        /* An op often reads the one before it, which spares a search. */
        rhi_string before = span->event > 1 ? event[-1].name : 0;
        profile->inputs.items[event->inputs.first + event->inputs.count++] = (rhi_input){
            .name = rhi_profile_intern_again(profile, name_of(record), record->name_size, &before)};
    } else if (record->kind == RHI_RECORD_OUTPUT) {
        add_output(state, record, event);
    } else if (record->kind == RHI_RECORD_DEVICE) {
        move_to_device(state, record, span, event);
    } else {
        rhi_cost_extra cost;
        memcpy(&cost, extra_of(record), sizeof cost);
        event->flops = cost.flops > 0 ? cost.flops : event->flops;
        event->parameters = cost.parameters > 0 ? cost.parameters : event->parameters;
    }
}

void rhi_profile_add_recording(rh_profile *profile, const rhi_recording *recording, int64_t run_id,
                               int64_t step) {
    int64_t ticks = rhi_max(recording->end.tick - recording->start.tick, 1);
    collector state = {.profile = profile,
                       .recording = recording,
                       .ns_per_tick =
                           (double)(recording->end.ns - recording->start.ns) / (double)ticks,
                       .spans = rhi_new_array(recording->span_count, sizeof(span_state))};
    profile->dropped_spans += recording->dropped;
    profile->run_id = run_id;
    if (!state.spans || !rhi_interner_reserve(&profile->strings, recording->span_count) ||
        !enter_thread(&state, &recording->driver) ||
        !RHI_RESERVE(&profile->events, profile->events.count + recording->span_count + 1)) {
        profile->out_of_memory = true;
    } else {
        rhi_event run = {.kind = RHI_RUN,
                         .name = rhi_profile_string(profile, "SessionRun"),
                         .start_ns = wall_of_ns(&state, recording->start.ns),
                         .end_ns =
                             wall_of_ns(&state, rhi_max(recording->end.ns, recording->start.ns)),
                         .step = step,
                         .track = state.threads.items[0].default_track};
        if (run_id)
            RHI_PROFILE_PUSH(profile, events, run);
        visit_records(&state, take_stock, false);
        visit_records(&state, add_event, true);
        visit_records(&state, add_detail, false);
    }
    for (size_t i = 0; i < state.threads.count; i++)
        free(state.threads.items[i].regions.items);
    free(state.threads.items);
    rhi_interner_free(&state.serials);
    free(state.spans);
}
