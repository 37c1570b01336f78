/* Lanes, flows, memory and the file itself. */
#include "support/faults.h"
#include "support/files.h"
#include "support/harness.h"

static rh_span add_op(const char *name, int64_t start, int64_t end) {
    rh_span_times times = {sizeof times, EPOCH_NS + start, EPOCH_NS + end,
                           .device = "/device:GPU:0"};
    return rh_span_add(tracer, name, "T", &times);
}

static void describe(rh_span span, const char *input, int64_t bytes) {
    rh_op_output output = {.bytes = bytes};
    rh_op_details details = {sizeof details, NULL,    &input,
                             input != NULL,  &output, .output_count = bytes > 0};
    rh_span_describe(tracer, span, &details);
}

static double lane_of(const char *timeline, const char *name) {
    return number_in(line_with(timeline, format("{\"name\":\"%s\",\"op\"", name)), "tid");
}

static void test_overlap_gets_a_lane_and_nesting_does_not(void **state) {
    begin_traced_step();
    add_op("late", 5, 15);
    add_op("early", 0, 10);
    add_op("inside", 1, 2);
    add_op("touching", 10, 20);
    add_op("reusing", 15, 25);
    const char *timeline = timeline_of(end_traced_step());
    assert_true(lane_of(timeline, "early") != lane_of(timeline, "late"));
    assert_true(lane_of(timeline, "early") == lane_of(timeline, "inside"));
    assert_true(lane_of(timeline, "early") == lane_of(timeline, "touching"));
    assert_true(lane_of(timeline, "late") == lane_of(timeline, "reusing"));
    LACKS(timeline, "\"tid\":0");
}

static void test_random_slices_nest_or_are_disjoint_within_a_lane(void **state) {
    enum { COUNT = 300 };
    int64_t starts[COUNT];
    int64_t ends[COUNT];
    double lanes[COUNT];
    begin_traced_step();
    for (size_t i = 0; i < COUNT; i++) {
        starts[i] = random_below(400);
        ends[i] = starts[i] + random_below(30);
        add_op(format("%zu", i), starts[i], ends[i]);
    }
    const char *timeline = timeline_of(end_traced_step());
    for (size_t i = 0; i < COUNT; i++)
        lanes[i] = lane_of(timeline, format("%zu", i));
    for (size_t a = 0; a < COUNT; a++) {
        for (size_t b = 0; b < COUNT; b++)
            assert_false(lanes[a] == lanes[b] && starts[a] < starts[b] && starts[b] < ends[a] &&
                         ends[a] < ends[b]);
    }
}

static void test_adjacent_300_ns_ops_are_exact(void **state) {
    begin_traced_step();
    for (int i = 0; i < 3; i++)
        span_of("op", "T", 300);
    const char *timeline = timeline_of(end_traced_step());
    HAS(timeline, "\"ts\":0,\"dur\":0.300,");
    HAS(timeline, "\"ts\":0.300,\"dur\":0.300,");
    HAS(timeline, "\"ts\":0.600,\"dur\":0.300,");
    HAS(timeline, "\"base_time_ns\":\"1700000000000000000\"");
}

static void test_every_edge_is_a_flow_that_starts_inside_its_producer(void **state) {
    begin_traced_step();
    add_op("a", 0, 1000);
    describe(add_op("touching", 1000, 2000), "a:0", 0);
    describe(add_op("later", 3000, 4000), "a:1", 0);
    describe(add_op("empty", 5000, 5000), "^a", 0);
    describe(add_op("last", 5000, 6000), "empty", 0);
    describe(add_op("dangling", 7000, 8000), "nobody", 0);
    const char *timeline = timeline_of(end_traced_step());
    HAS_TIMES(timeline, "\"ph\":\"s\"", 4);
    HAS_TIMES(timeline, "\"bp\":\"e\"", 4);
    HAS(timeline, "\"ts\":0.999,\"id\":1,\"cat\":\"DataFlow\",\"name\":\"a:0\"");
    HAS(timeline, "\"ts\":1.001,\"bp\":\"e\",\"id\":1,");
    assert_true(lane_of(timeline, "empty") != lane_of(timeline, "last"));
}

static void test_an_input_means_the_latest_run_in_the_nearest_region(void **state) {
    begin_traced_step();
    span_of("x", "T", 1000);
    rh_span region = rh_span_begin(tracer, "block", NULL);
    span_of("x", "T", 1000);
    describe(span_of("x", "T", 1000), "x", 0);
    rh_span_end(tracer, region);
    describe(span_of("y", "T", 1000), "block/x", 0);
    describe(span_of("z", "T", 1000), "x", 0);
    const char *timeline = timeline_of(end_traced_step());
    HAS(timeline, "\"ts\":1.999,\"id\":1,");
    HAS(timeline, "\"ts\":2.999,\"id\":2,");
    HAS(timeline, "\"ts\":0.999,\"id\":3,");
}

static void test_a_flow_back_in_time_is_counted_instead(void **state) {
    begin_traced_step();
    describe(span_of("reader", "T", 1000), "writer", 0);
    span_of("writer", "T", 1000);
    const char *timeline = timeline_of(end_traced_step());
    LACKS(timeline, "DataFlow");
    HAS(timeline, "\"backward_flows\":1");
}

static void test_memory_lives_until_the_last_consumer_ends(void **state) {
    begin_traced_step();
    describe(add_op("a", 0, 1000), NULL, 100);
    describe(add_op("b", 1000, 2000), "a", 20);
    describe(add_op("control", 2000, 9000), "^a", 0);
    describe(add_op("empty", 3000, 3000), NULL, 5);
    const char *timeline = timeline_of(end_traced_step());
    const char *samples[][2] = {{"0", "100"}, {"1", "120"}, {"2", "0"}, {"3", "5"}, {"3.001", "0"}};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        HAS(timeline,
            format("\"ts\":%s,\"cat\":\"Memory\",\"name\":\"default\",\"args\":{\"bytes\":%s}",
                   samples[i][0], samples[i][1]));
    HAS_TIMES(timeline, "\"Memory\"", COUNT_OF(samples));
}

static void test_odd_names_stay_text(void **state) {
    begin_traced_step();
    span_of("q\"b\\\n\x01\xff(é)", "T", 1);
    HAS(timeline_of(end_traced_step()), "\"q\\\"b\\\\\\u000a\\u0001\xef\xbf\xbd(é)\"");
}

static void test_no_file_is_overwritten_or_left_half_written(void **state) {
    begin_traced_step();
    const rh_profile *profile = end_traced_step();
    for (int no_links = 0; no_links < 2; no_links++) {
        faults.no_links = no_links;
        const char *folder = no_links ? "fat" : "a/b";
        const char *path = format("%s/t.json", folder);
        OK(rh_profile_write_timeline(profile, path, NULL, &why));
        write_file(path, "mine");
        FAILS(rh_profile_write_timeline(profile, path, NULL, &why), RH_ALREADY_EXISTS, path);
        assert_string_equal(read_file(path, NULL), "mine");
        assert_string_equal(list_files(folder, ""), "t.json");
    }
    faults = (fault_plan){.disk_is_limited = true, .disk_room = 20};
    FAILS(rh_profile_write_timeline(profile, "full/t.json", NULL, &why), RH_RESOURCE_EXHAUSTED,
          "cannot write in 'full': No space left");
    assert_string_equal(list_files("full", ""), "");
    FAILS(rh_profile_write_timeline(profile, "a/", NULL, &why), RH_INVALID_ARGUMENT,
          "not name a file");
}

static void test_gzip_holds_the_same_text(void **state) {
    begin_traced_step();
    for (int i = 0; i < 3000; i++)
        span_of(format("%u", random_below(1U << 30)), "T", random_below(9999));
    const rh_profile *profile = end_traced_step();
    rh_timeline_options options = {sizeof options, .show_memory = 1, .gzip = 1};
    OK(rh_profile_write_timeline(profile, "t.json.gz", &options, &why));
    assert_string_equal(read_file("t.json.gz", NULL), timeline_of(profile));
    FILE *file = fopen("t.json.gz", "rb");
    assert_int_equal(fgetc(file), 0x1f);
    fclose(file);
}

static void test_an_op_that_has_run_comes_before_a_nearer_one_that_has_not(void **state) {
    begin_traced_step();
    span_of("add", "T", 1000);
    rh_span region = rh_span_begin(tracer, "block", NULL);
    describe(span_of("norm", "T", 1000), "add", 0);
    describe(span_of("add", "T", 1000), "norm", 0);
    rh_span_end(tracer, region);
    HAS_TIMES(timeline_of(end_traced_step()), "\"ph\":\"s\"", 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_overlap_gets_a_lane_and_nesting_does_not),
        TEST(test_random_slices_nest_or_are_disjoint_within_a_lane),
        TEST(test_adjacent_300_ns_ops_are_exact),
        TEST(test_every_edge_is_a_flow_that_starts_inside_its_producer),
        TEST(test_an_input_means_the_latest_run_in_the_nearest_region),
        TEST(test_a_flow_back_in_time_is_counted_instead),
        TEST(test_memory_lives_until_the_last_consumer_ends),
        TEST(test_odd_names_stay_text),
        TEST(test_no_file_is_overwritten_or_left_half_written),
        TEST(test_gzip_holds_the_same_text),
        TEST(test_an_op_that_has_run_comes_before_a_nearer_one_that_has_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
