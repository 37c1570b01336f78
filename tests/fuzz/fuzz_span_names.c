/* Any bytes as the names of spans. Each line is a letter for what to do, and then a name. */
#include "support.h"

#include <string.h>

static int64_t tick(void *now) {
    return *(int64_t *)now += 1000;
}

static void record(rh_tracer *tracer, char *lines) {
    enum { DEEPEST = 64 };
    rh_span open[DEEPEST];
    size_t depth = 0;
    rh_span last = 0;
    for (const char *line; (line = strsep(&lines, "\n")) != NULL;) {
        const char *name = *line ? line + 1 : line;
        rh_op_output output = {RH_FLOAT32, 0, NULL, 4, name};
        rh_op_details details = {sizeof details, .inputs = &name, .input_count = 1};
        if (*line == '(' && depth < DEEPEST) {
            open[depth++] = rh_span_begin(tracer, name, NULL);
        } else if (*line == ')' && depth > 0) {
            rh_span_end(tracer, open[--depth]);
        } else if (*line == 'i') {
            rh_span_describe(tracer, last, &details);
        } else if (*line == 'd') {
            rh_span_describe(
                tracer, last,
                &(rh_op_details){sizeof details, name, .outputs = &output, .output_count = 1});
        } else if (*line == 'c') {
            rh_trace_counter(tracer, name, 1);
            rh_trace_instant(tracer, name);
        } else {
            last = rh_span_begin(tracer, name, *line == 't' ? name : "Op");
            rh_span_end(tracer, last);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int64_t now = INT64_C(1700000000000000000);
    rh_session_options options = {sizeof options, .clock = tick, .clock_user = &now};
    rh_run_options traced = {sizeof traced, .trace_level = RH_FULL_TRACE};
    rh_session *session;
    REQUIRE(worked(rh_session_create(&options, &session, &why)));
    REQUIRE(worked(rh_step_begin_with(
        session, &(rh_run_args){sizeof(rh_run_args), .options = &traced}, &why)));
    char *lines = text_of(data, size);
    record(rh_session_tracer(session), lines);
    free(lines);
    rh_span_begin_sized(rh_session_tracer(session), (const char *)data, size, (const char *)data,
                        size);
    REQUIRE(worked(rh_step_end(session, &why)));

    rh_recording *recording;
    rh_profile *profile;
    rh_profile *again;
    rh_bytes bytes;
    REQUIRE(worked(rh_session_recording(session, &recording, &why)));
    REQUIRE(worked(rh_recording_profile(recording, &profile, &why)));
    use_profile(profile);
    REQUIRE(worked(rh_profile_graph(profile, &bytes, &why)));
    REQUIRE(worked(rh_profile_run_metadata(profile, &bytes, &why)));
    REQUIRE(worked(rh_profile_parse(bytes.data, bytes.size, &again, &why)));
    use_profile(again);
    rh_profile_destroy(again);
    rh_profile_destroy(profile);
    rh_recording_release(recording);
    REQUIRE(worked(rh_session_close(session, &why)));
    return 0;
}
