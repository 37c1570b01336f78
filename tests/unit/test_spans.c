/* What spans become, seen through the timeline. */
#include "support/faults.h"
#include "support/files.h"
#include "support/harness.h"

#include <math.h>

static const char *finish(void) {
    return timeline_of(end_traced_step());
}

static void test_an_op_is_named_after_its_type_and_carries_its_details(void **state) {
    run_steps(2);
    begin_traced_step();
    advance_ns(1000);
    char name[] = "matmul";
    rh_span span = span_of(name, "MatMul", 2500);
    name[0] = 'X';
    rh_op_output output = {RH_BFLOAT16, 2, (const int64_t[]){2, 3}, 12, "pool"};
    rh_op_details details = {
        sizeof details, "/device:GPU:1", (const char *[]){"x", "w:1"}, 2, &output, 1, 100, 6};
    rh_span_describe(tracer, span, &details);
    const char *timeline = finish();
    HAS(timeline, "\"ts\":1,\"dur\":2.500,\"cat\":\"Op\",\"name\":\"MatMul\",\"args\":{\"name\":"
                  "\"matmul\",\"op\":\"MatMul\",\"input0\":\"x\",\"input1\":\"w:1\",\"output0\":"
                  "\"bfloat16[2,3], 12 bytes\",\"flops\":100,\"parameters\":6,\"id\":3}}");
    HAS(timeline,
        "\"ts\":0,\"dur\":3.500,\"cat\":\"Run\",\"name\":\"SessionRun\",\"args\":{\"name\":"
        "\"SessionRun\",\"id\":3,\"step\":3}}");
    assert_true(number_in(line_with(timeline, "/device:GPU:1 Compute"), "pid") ==
                number_in(line_with(timeline, "MatMul"), "pid"));
}

static void test_regions_scope_the_ops_inside_them(void **state) {
    begin_traced_step();
    span_of("before", "T", 0);
    rh_span outer = rh_span_begin(tracer, "outer#layer=1#", NULL);
    rh_span inner = rh_span_begin(tracer, "inner", "");
    rh_span holder = rh_span_begin(tracer, "holder", "T");
    span_of("held", "T", 0);
    rh_span_end(tracer, holder);
    rh_span_end(tracer, inner);
    span_of("beside", "T", 0);
    rh_span_end(tracer, outer);
    span_of("after", "T", 0);
    const char *timeline = finish();
    const char *names[] = {"before", "outer/inner/holder", "outer/inner/held", "outer/beside",
                           "after"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        HAS(timeline, format("{\"name\":\"%s\",\"op\"", names[i]));
    HAS(timeline, "\"cat\":\"Region\",\"name\":\"inner\"");
}

static void test_names_carry_arguments(void **state) {
    begin_traced_step();
    span_of("conv#size=3,shape=[2,3],rule=a=b#", "T", 1);
    span_of("clash#name=x,k=1,k=2#", "T", 1);
    span_of("c#", "T", 1);
    span_of("#1 of #2#", "T", 1);
    const char *timeline = finish();
    HAS(line_with(timeline, "\"conv\""), "\"size\":\"3\",\"shape\":\"[2,3]\",\"rule\":\"a=b\"}");
    HAS(line_with(timeline, "\"clash\""), "\"name#1\":\"x\",\"k\":\"1\",\"k#3\":\"2\"}");
    HAS(timeline, "\"c#\"");
    HAS(timeline, "\"#1 of #2#\"");
}

static void test_names_of_every_length_are_copied_and_long_ones_cut(void **state) {
    char *letters = scratch(5001);
    for (size_t i = 0; i < 5000; i++)
        letters[i] = (char)('a' + i % 23);
    begin_traced_step();
    for (size_t size = 1; size <= 70; size++)
        rh_span_end(tracer, rh_span_begin_sized(tracer, letters, size, letters + 1, size));
    span_of(letters, letters, 1);
    const char *timeline = finish();
    for (int size = 1; size <= 70; size++)
        HAS(timeline,
            format("\"name\":\"%.*s\",\"op\":\"%.*s\"", size, letters, size, letters + 1));
    HAS(timeline, format("\"name\":\"%.4095s\",\"op\":\"%.255s\"", letters, letters));
}

static void test_outside_a_capture_and_without_a_tracer_nothing_happens(void **state) {
    rh_tracer *tracers[] = {NULL, tracer};
    for (size_t i = 0; i < COUNT_OF(tracers); i++) {
        assert_false(rh_tracer_is_capturing(tracers[i]) || (rh_tracer_is_capturing)(tracers[i]));
        assert_int_equal(rh_span_begin(tracers[i], "idle", "T"), 0);
        assert_int_equal((rh_span_begin)(tracers[i], "idle", "T"), 0);
        assert_int_equal(rh_span_add(tracers[i], "idle", "T", NULL), 0);
        (rh_span_end)(tracers[i], 12345);
        rh_span_describe(tracers[i], 0, NULL);
        rh_trace_counter(tracers[i], "idle", 1);
        rh_trace_instant(tracers[i], "idle");
    }
    begin_traced_step();
    (rh_span_end)(tracer, (rh_span_begin)(tracer, NULL, "Exported"));
    const char *timeline = finish();
    LACKS(timeline, "idle");
    HAS(timeline, "\"name\":\"\",\"op\":\"Exported\"");
}

static void test_an_open_span_is_clipped_and_cannot_touch_the_next_capture(void **state) {
    begin_traced_step();
    rh_span open = rh_span_begin(tracer, "open", "T");
    advance_ns(7000);
    const char *line = line_with(finish(), "\"open\"");
    assert_true(number_in(line, "dur") == 7);
    HAS(line, "\"clipped\":true");

    begin_traced_step();
    rh_span next = rh_span_begin(tracer, "next", "T");
    rh_span_end(tracer, open);
    advance_ns(2000);
    rh_span_end(tracer, next);
    advance_ns(2000);
    rh_span_end(tracer, next);
    const char *timeline = finish();
    assert_true(number_in(line_with(timeline, "\"next\""), "dur") == 2);
    LACKS(timeline, "clipped");
}

static void test_a_device_clock_that_starts_at_zero(void **state) {
    int64_t anchor = rh_tracer_now(tracer);
    advance_ns(50000);
    begin_traced_step();
    rh_span_times times = {sizeof times, 52000, 55000, "/device:GPU:0", 7, 0, anchor};
    rh_span_add(tracer, "kernel", "Gemm", &times);
    advance_ns(10000);
    const char *timeline = finish();
    HAS(line_with(timeline, "Gemm"), "\"ts\":2,\"dur\":3,");
    HAS(line_with(timeline, "SessionRun"), "\"ts\":0,\"dur\":10,");
    assert_true(number_in(line_with(timeline, "stream 7"), "tid") ==
                number_in(line_with(timeline, "Gemm"), "tid"));
}

static void test_counters_and_instants(void **state) {
    begin_traced_step();
    advance_ns(1000);
    rh_trace_counter(tracer, "queue", 0.1);
    rh_trace_instant(tracer, "epoch#n=2#");
    const char *timeline = finish();
    HAS(line_with(timeline, "\"C\""), "\"ts\":1,\"name\":\"queue\",\"args\":{\"value\":0.1}}");
    HAS(line_with(timeline, "\"i\""), "\"name\":\"epoch\",\"id\":1,\"n\":\"2\"");
}

static void test_what_is_invalid_is_counted(void **state) {
    begin_traced_step();
    rh_trace_counter(tracer, "bad", NAN);
    rh_span_add(tracer, "bad", "T", NULL);
    rh_span_add(tracer, "bad", "T", &(rh_span_times){sizeof(rh_span_times), .start_ns = 1});
    rh_span_add(tracer, "extreme", "T",
                &(rh_span_times){sizeof(rh_span_times), INT64_MIN, INT64_MAX, .anchor_host_ns = 1});
    const char *timeline = finish();
    LACKS(timeline, "bad");
    HAS(timeline, "\"dropped_spans\":3");
}

static void test_room_for_100_spans_and_150_recorded(void **state) {
    REOPEN(.max_spans = 100);
    for (int capture = 0; capture < 2; capture++) {
        begin_traced_step();
        rh_span outer = rh_span_begin(tracer, "outer", "T");
        for (int i = 1; i < 150; i++)
            span_of("op", "T", 10);
        rh_span_end(tracer, outer);
        const char *timeline = finish();
        HAS_TIMES(timeline, "\"cat\":\"Op\"", 100);
        HAS(timeline, "\"name\":\"50 spans dropped\"");
        HAS(timeline, "\"dropped_spans\":50");
        LACKS(timeline, "clipped");
    }
}

static void test_long_names_cannot_outgrow_the_memory_bound(void **state) {
    REOPEN(.max_spans = 20000);
    char *name = memset(scratch(4001), 'x', 4000);
    begin_traced_step();
    faults.count_allocations = true;
    int recorded = 0;
    for (int i = 0; i < 20000; i++)
        recorded += span_of(name, "T", 1) != 0;
    assert_in_range(faults.allocations, 1, ((16 << 20) + 20000 * 256) / (16 << 10));
    const char *timeline = finish();
    assert_true(number_in(line_with(timeline, "otherData"), "dropped_spans") == 20000 - recorded);
    assert_null(strstr(timeline, "clipped"));
}

static void test_buffers_are_reused(void **state) {
    for (int capture = 0; capture < 3; capture++) {
        faults.count_allocations = capture > 0;
        begin_traced_step();
        for (int i = 0; i < 10000; i++)
            assert_true(span_of("op", "T", 1));
        OK(rh_step_end(session, &why));
    }
    assert_int_equal(faults.allocations, 0);
}

static void test_sessions_are_independent(void **state) {
    rh_run_options traced = {sizeof traced, .trace_level = RH_FULL_TRACE};
    rh_session *sessions[6];
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        OK(rh_session_create(NULL, &sessions[i], &why));
        OK(rh_step_begin_with(sessions[i], &(rh_run_args){sizeof(rh_run_args), .options = &traced},
                              &why));
    }
    for (size_t i = 0; i < 10 * COUNT_OF(sessions); i++) {
        tracer = rh_session_tracer(sessions[i % COUNT_OF(sessions)]);
        span_of("op", format("T%zu", i % COUNT_OF(sessions)), 0);
    }
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        OK(close_session());
        session = sessions[i];
        const char *timeline = finish();
        HAS_TIMES(timeline, "\"cat\":\"Op\"", 10);
        HAS_TIMES(timeline, format("\"op\":\"T%zu\"", i), 10);
    }
}

static void test_the_real_clock_agrees_with_the_systems(void **state) {
    OK(close_session());
    OK(rh_session_create(NULL, &session, &why));
    tracer = rh_session_tracer(session);
    int64_t before = rh_tracer_now(tracer);
    begin_traced_step();
    rh_span span = rh_span_begin(tracer, "op", "T");
    int64_t start = rh_tracer_now(tracer);
    while (rh_tracer_now(tracer) - start < 2000000)
        continue;
    rh_span_end(tracer, span);
    const char *timeline = finish();
    assert_in_range(number_in(line_with(timeline, "\"op\""), "dur"), 1990,
                    (rh_tracer_now(tracer) - before) / 1000);
}

static void test_a_closed_sessions_tracer_stays_idle(void **state) {
    rh_tracer *closed = tracer;
    REOPEN(.initial_step = 0);
    begin_traced_step();
    assert_int_equal(rh_span_begin(closed, "stale", "T"), 0);
    finish();
}

static void test_regions_that_never_end_do_not_lengthen_names_for_ever(void **state) {
    begin_traced_step();
    for (int i = 0; i < 100; i++)
        rh_span_begin(tracer, "r", NULL);
    span_of("op", "T", 1);
    HAS_TIMES(line_with(finish(), "\"op\""), "r/", 32);
}

static void test_odd_counters_and_keys(void **state) {
    begin_traced_step();
    rh_trace_counter(tracer, "q#gpu=0#", 5e-324);
    span_of("b#name#2=1,name=2#", "T", 1);
    const char *timeline = finish();
    HAS(timeline, "\"q#gpu=0#\",\"args\":{\"value\":0}");
    HAS(timeline, "\"name#2#1\":\"1\",\"name#2\":\"2\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_an_op_is_named_after_its_type_and_carries_its_details),
        TEST(test_regions_scope_the_ops_inside_them),
        TEST(test_names_carry_arguments),
        TEST(test_names_of_every_length_are_copied_and_long_ones_cut),
        TEST(test_outside_a_capture_and_without_a_tracer_nothing_happens),
        TEST(test_an_open_span_is_clipped_and_cannot_touch_the_next_capture),
        TEST(test_a_device_clock_that_starts_at_zero),
        TEST(test_counters_and_instants),
        TEST(test_what_is_invalid_is_counted),
        TEST(test_room_for_100_spans_and_150_recorded),
        TEST(test_long_names_cannot_outgrow_the_memory_bound),
        TEST(test_buffers_are_reused),
        TEST(test_sessions_are_independent),
        TEST(test_the_real_clock_agrees_with_the_systems),
        TEST(test_a_closed_sessions_tracer_stays_idle),
        TEST(test_regions_that_never_end_do_not_lengthen_names_for_ever),
        TEST(test_odd_counters_and_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
