#include "timeline/timeline.h"

#include "base/number.h"
#include "base/tensor.h"
#include "base/text.h"
#include "timeline/lanes.h"
#include "timeline/memory_use.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SPOOL_SIZE = 64 * 1024, ALLOCATORS_PID = 1 };

/* The pid of a track's device, and the tid of its first lane. */
typedef struct track_ids {
    uint32_t pid, tid;
} track_ids;

typedef struct printer {
    const rh_profile *profile;
    rhi_layout layout;
    track_ids *ids;
    uint32_t *key_seen_in; /* by string: the last event, plus 1, that had it as an argument's key */
    int64_t base_ns;
    int64_t flows, backward_flows;
    bool has_events;
    rhi_buffer out;
    rhi_staged_file *file;
    rh_status status; /* of the first write that failed */
    rh_error *error;
} printer;

/* ---- Pieces of JSON ---- */

static void spool(printer *p) {
    if (p->status == RH_OK)
        p->status = rhi_buffer_status(&p->out, p->error);
    if (p->status == RH_OK)
        p->status = rhi_staged_write(p->file, p->out.data, p->out.size, p->error);
    p->out.size = 0;
}

static inline void put(printer *p, const char *text) {
    rhi_buffer_puts(&p->out, text);
}

static inline void put_int(printer *p, const char *before, int64_t value) {
    put(p, before);
    rhi_append_int(&p->out, value);
}

static inline void put_string(printer *p, const char *before, rhi_string string) {
    put(p, before);
    rhi_append_json_string(&p->out, rhi_text(p->profile, string),
                           rhi_text_size(p->profile, string));
}

/* Goes back inside the quotes of the string just put, to add to it. */
static void reopen_string(printer *p) {
    if (!p->out.failed)
        p->out.size--;
}

static inline void put_micros(printer *p, const char *before, int64_t ns) {
    put_int(p, before, ns / 1000);
    int64_t rest = ns % 1000;
    if (rest == 0)
        return;
    char fraction[] = {'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10),
                       (char)('0' + rest % 10)};
    rhi_buffer_append(&p->out, fraction, sizeof fraction);
}

/* Some Perfetto versions read a length as a double, multiply by 1,000 and cut off the rest, which
 * makes 1.001 a nanosecond short. A digit far below the nanosecond tips such a value over. */
static inline void put_length(printer *p, int64_t ns) {
    put_micros(p, ",\"dur\":", ns);
    if (ns % 1000 != 0 && (int64_t)((double)ns / 1000 * 1000) < ns)
        put(p, "0001");
}

static inline void begin_event(printer *p, const char *phase, uint32_t pid) {
    if (p->out.size >= SPOOL_SIZE)
        spool(p);
    put(p, p->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    p->has_events = true;
    put(p, phase);
    put_int(p, "\",\"pid\":", pid);
}

static inline void begin_in_lane(printer *p, const char *phase, uint32_t event, int64_t time_ns) {
    track_ids ids = p->ids[p->profile->events.items[event].track];
    begin_event(p, phase, ids.pid);
    put_int(p, ",\"tid\":", ids.tid + p->layout.placements[event].lane);
    put_micros(p, ",\"ts\":", time_ns - p->base_ns);
}

/* ---- Processes and lanes ---- */

static void name_process(printer *p, uint32_t pid, const char *name, const char *suffix) {
    begin_event(p, "M", pid);
    put(p, ",\"name\":\"process_name\",\"args\":{\"name\":");
    rhi_append_json_string(&p->out, name, strlen(name));
    reopen_string(p);
    put(p, suffix);
    put(p, "\"}}");
}

static void name_lane(printer *p, uint32_t track_index, uint32_t lane) {
    const rhi_track *track = &p->profile->tracks.items[track_index];
    track_ids ids = p->ids[track_index];
    begin_event(p, "M", ids.pid);
    put_int(p, ",\"tid\":", ids.tid + lane);
    put_string(p, ",\"name\":\"thread_name\",\"args\":{\"name\":", track->name);
    reopen_string(p);
    if (!track->name)
        put_int(p, "thread ", track->thread_id);
    if (lane > 0)
        put_int(p, " +", lane);
    put(p, "\"}}");
    begin_event(p, "M", ids.pid);
    put_int(p, ",\"tid\":", ids.tid + lane);
    put_int(p, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":", ids.tid + lane);
    put(p, "}}");
}

/* Perfetto takes tid 0 for the pid, and a tid that equals a pid for that process's main thread. So
 * all pids and tids in a file differ, and none is 0. */
static bool number_tracks(printer *p) {
    const rh_profile *profile = p->profile;
    uint32_t *pid_of_device = rhi_new_array(profile->strings.entries.count, sizeof(uint32_t));
    if (!pid_of_device)
        return false;
    uint32_t next_id = ALLOCATORS_PID + 1;
    for (uint32_t i = 0; i < profile->tracks.count; i++) {
        rhi_string device = profile->tracks.items[i].device;
        uint32_t lanes = p->layout.lane_counts[i];
        if (lanes > 0 && !pid_of_device[device]) {
            pid_of_device[device] = next_id++;
            name_process(p, pid_of_device[device], rhi_text(profile, device), " Compute");
        }
        p->ids[i] = (track_ids){pid_of_device[device], next_id};
        next_id += lanes;
        for (uint32_t lane = 0; lane < lanes; lane++)
            name_lane(p, i, lane);
    }
    free(pid_of_device);
    return true;
}

/* ---- Slices ---- */

static bool may_clash(const char *key) {
    static const char *const keys[] = {"name", "op", "id", "flops", "parameters", "clipped"};
    for (size_t i = 0; i < RHI_COUNT_OF(keys); i++) {
        if (strcmp(key, keys[i]) == 0)
            return true;
    }
    return strchr(key, '#') ||
           (rhi_starts_with(key, "input") && rhi_is_digit(key[strlen("input")])) ||
           (rhi_starts_with(key, "output") && rhi_is_digit(key[strlen("output")]));
}

/* A JSON object keeps only one of two equal keys, so a user's that clashes gets "#<position>". */
static void put_arguments(printer *p, uint32_t index) {
    rhi_range range = p->profile->events.items[index].arguments;
    for (uint32_t i = 0; i < range.count; i++) {
        const rhi_argument *argument = &p->profile->arguments.items[range.first + i];
        put_string(p, ",", argument->key);
        if (p->key_seen_in[argument->key] == index + 1 ||
            may_clash(rhi_text(p->profile, argument->key))) {
            reopen_string(p);
            put_int(p, "#", i + 1);
            put(p, "\"");
        }
        p->key_seen_in[argument->key] = index + 1;
        put_string(p, ":", argument->value);
    }
}

static void put_output(printer *p, uint32_t position, const rhi_output *output) {
    const rhi_dtype_info *dtype = rhi_dtype(output->dtype);
    put_int(p, ",\"output", position);
    put(p, "\":\"");
    put(p, dtype ? dtype->name : "unknown");
    put(p, "[");
    for (uint32_t i = 0; i < output->shape.count; i++)
        put_int(p, i ? "," : "", p->profile->dimensions.items[output->shape.first + i]);
    put_int(p, "], ", output->bytes);
    put(p, " bytes\"");
}

static void put_op_details(printer *p, const rhi_event *event) {
    put_string(p, ",\"op\":", event->type);
    for (uint32_t i = 0; i < event->inputs.count; i++) {
        put_int(p, ",\"input", i);
        put_string(p, "\":", p->profile->inputs.items[event->inputs.first + i].name);
    }
    for (uint32_t i = 0; i < event->outputs.count; i++)
        put_output(p, i, &p->profile->outputs.items[event->outputs.first + i]);
    if (event->flops)
        put_int(p, ",\"flops\":", event->flops);
    if (event->parameters)
        put_int(p, ",\"parameters\":", event->parameters);
}

static void put_slice(printer *p, uint32_t index) {
    static const char *const categories[] = {[RHI_OP] = ",\"cat\":\"Op\",\"name\":",
                                             [RHI_REGION] = ",\"cat\":\"Region\",\"name\":",
                                             [RHI_RUN] = ",\"cat\":\"Run\",\"name\":",
                                             [RHI_INSTANT] = ",\"cat\":\"Instant\",\"name\":"};
    const rhi_event *event = &p->profile->events.items[index];
    begin_in_lane(p, event->kind == RHI_INSTANT ? "i" : "X", index, event->start_ns);
    if (event->kind == RHI_INSTANT)
        put(p, ",\"s\":\"t\"");
    else
        put_length(p, event->end_ns - event->start_ns);
    put_string(p, categories[event->kind], event->kind == RHI_OP ? event->type : event->name);
    put_string(p, ",\"args\":{\"name\":", event->name);
    if (event->kind == RHI_OP)
        put_op_details(p, event);
    if (event->run_id)
        put_int(p, ",\"id\":", event->run_id);
    if (event->clipped)
        put(p, ",\"clipped\":true");
    put_arguments(p, index);
    put(p, "}}");
}

static void put_counter(printer *p, const rhi_event *event) {
    begin_event(p, "C", p->ids[event->track].pid);
    put_micros(p, ",\"ts\":", event->start_ns - p->base_ns);
    put_string(p, ",\"name\":", event->name);
    put(p, ",\"args\":{\"value\":");
    /* Perfetto cannot parse a subnormal number. */
    put(p, fabs(event->value) < DBL_MIN ? "0" : rhi_real(event->value, 0).text);
    put(p, "}}");
}

static void put_memory_use(void *user, rhi_string allocator, int64_t time_ns, int64_t bytes) {
    printer *p = user;
    begin_event(p, "C", ALLOCATORS_PID);
    put_micros(p, ",\"ts\":", time_ns - p->base_ns);
    put_string(p, ",\"cat\":\"Memory\",\"name\":", allocator);
    put_int(p, ",\"args\":{\"bytes\":", bytes);
    put(p, "}}");
}

/* ---- Flows ---- */

static void put_flow_end(printer *p, const char *phase, uint32_t event, int64_t time_ns,
                         rhi_string name) {
    begin_in_lane(p, phase, event, time_ns);
    put_int(p, *phase == 'f' ? ",\"bp\":\"e\",\"id\":" : ",\"id\":", p->flows);
    put_string(p, ",\"cat\":\"DataFlow\",\"name\":", name);
    put(p, "}");
}

/* Both ends stay off the edges of their slices where they can, since a viewer that rounds may give
 * an edge to the neighbour. No viewer draws a flow that goes back in time. */
static void put_flow(printer *p, uint32_t consumer, const rhi_input *input) {
    const rhi_event *events = p->profile->events.items;
    const rhi_placement *placements = p->layout.placements;
    int64_t earliest = events[input->producer].start_ns;
    int64_t finish =
        rhi_min(rhi_max(events[consumer].start_ns, earliest) + 1, placements[consumer].last_own_ns);
    if (finish < earliest) {
        p->backward_flows++;
        return;
    }
    p->flows++;
    put_flow_end(p, "s", input->producer, rhi_min(placements[input->producer].last_own_ns, finish),
                 input->name);
    put_flow_end(p, "f", consumer, finish, input->name);
}

/* After all slices, so that at equal times a flow's slice is already there. */
static void put_flows(printer *p) {
    for (uint32_t i = 0; i < p->profile->events.count; i++) {
        rhi_range inputs = p->profile->events.items[i].inputs;
        for (uint32_t k = 0; k < inputs.count; k++) {
            const rhi_input *input = &p->profile->inputs.items[inputs.first + k];
            if (input->producer != RHI_NONE)
                put_flow(p, i, input);
        }
    }
}

/* ---- The file ---- */

/* Viewers hide "otherData", and a trace with holes must not look whole. */
static void put_dropped_notice(printer *p) {
    begin_event(p, "i", p->profile->tracks.count ? p->ids[0].pid : ALLOCATORS_PID);
    put_int(p, ",\"ts\":0,\"s\":\"p\",\"cat\":\"Dropped\",\"name\":\"", p->profile->dropped_spans);
    put(p, " spans dropped\"}");
}

static bool put_trace(printer *p, const rh_timeline_options *options) {
    const rh_profile *profile = p->profile;
    put(p, "{\"traceEvents\":[");
    if (!number_tracks(p))
        return false;
    for (size_t i = 0; i < profile->events.count && p->status == RH_OK; i++) {
        uint32_t index = p->layout.order[i].index;
        if (profile->events.items[index].kind == RHI_COUNTER)
            put_counter(p, &profile->events.items[index]);
        else
            put_slice(p, index);
    }
    if (!options->hide_dataflow)
        put_flows(p);
    if (options->show_memory) {
        name_process(p, ALLOCATORS_PID, "Allocators", "");
        if (!rhi_visit_memory_use(profile, put_memory_use, p))
            return false;
    }
    if (profile->dropped_spans > 0)
        put_dropped_notice(p);
    /* In quotes, because a JSON number cannot hold this one exactly. */
    put_int(p, "\n],\"otherData\":{\"base_time_ns\":\"", p->base_ns);
    put_int(p, "\",\"dropped_spans\":", profile->dropped_spans);
    put_int(p, ",\"backward_flows\":", p->backward_flows);
    put(p, "}}\n");
    spool(p);
    return true;
}

rh_status rhi_timeline_stage(const rh_profile *profile, const rhi_directory *directory,
                             const rh_timeline_options *options, rhi_staged_file **file,
                             rh_error *error) {
    *file = NULL;
    printer p = {.profile = profile,
                 .base_ns = profile->events.count ? profile->events.items[0].start_ns : 0,
                 .error = error};
    RHI_TRY(rhi_staged_open(directory, options->gzip, &p.file, error));
    p.ids = rhi_new_array(profile->tracks.count, sizeof *p.ids);
    p.key_seen_in = rhi_new_array(profile->strings.entries.count, sizeof *p.key_seen_in);
    bool ok = p.ids && p.key_seen_in && rhi_lay_out(profile, !options->hide_dataflow, &p.layout) &&
              put_trace(&p, options);
    if (!ok && p.status == RH_OK)
        p.status = RHI_NO_MEMORY(error);

    rhi_layout_free(&p.layout);
    rhi_buffer_free(&p.out);
    free(p.ids);
    free(p.key_seen_in);
    if (p.status == RH_OK)
        *file = p.file;
    else
        rhi_staged_free(p.file);
    return p.status;
}

rh_status rh_profile_write_timeline(const rh_profile *profile, const char *path,
                                    const rh_timeline_options *options, rh_error *error) {
    RHI_REQUIRE(profile, error);
    RHI_REQUIRE(path, error);
    rh_timeline_options given;
    RHI_TRY(RHI_IMPORT(rh_timeline_options, &given, options, error));
    rhi_directory directory;
    const char *name;
    RHI_TRY(rhi_directory_open_parent(&directory, path, &name, error));

    rhi_staged_file *file;
    rh_status status = rhi_timeline_stage(profile, &directory, &given, &file, error);
    if (status == RH_OK)
        status = rhi_staged_publish(file, name, given.overwrite ? RHI_PUBLISH_REPLACE : 0, error);
    rhi_staged_free(file);
    rhi_directory_close(&directory);
    return status;
}
