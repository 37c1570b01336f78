/* Spans to RunMetadata and graphs, and a backend's RunMetadata to a profile. */
#include "graph.pb-c.h"
#include "run_metadata.pb-c.h"
#include "support/calculator.h"
#include "support/files.h"
#include "support/harness.h"

static Runhook__Pb__StepStats *stats_of(rh_profile *profile) {
    rh_bytes bytes;
    OK(rh_profile_run_metadata(profile, &bytes, &why));
    return ((Runhook__Pb__RunMetadata *)unpack(&runhook__pb__run_metadata__descriptor, bytes))
        ->step_stats;
}

static Runhook__Pb__Graph *graph_of(rh_profile *profile) {
    rh_bytes bytes;
    OK(rh_profile_graph(profile, &bytes, &why));
    return unpack(&runhook__pb__graph__descriptor, bytes);
}

static void test_an_op_that_runs_12_times_is_12_nodes(void **state) {
    begin_traced_step();
    for (int i = 0; i < 12; i++) {
        rh_op_details details = {sizeof details, .inputs = (const char *[]){"cell:1"},
                                 .input_count = i > 0};
        rh_span_describe(tracer, span_of("cell", "Lstm", 50000), &details);
        advance_ns(100000);
    }
    span_of("cell_2", "Mine", 100);
    rh_profile *profile = end_traced_step();
    Runhook__Pb__DeviceStats *device = stats_of(profile)->dev_stats[0];
    Runhook__Pb__Graph *graph = graph_of(profile);
    assert_string_equal(device->device, "/device:CPU:0");
    assert_true(device->n_node_stats == 13 && graph->n_node == 13);
    for (size_t i = 0; i < 12; i++) {
        const char *name = i == 0 ? "cell" : format("cell_%zu", i == 1 ? 1 : i + 1);
        assert_string_equal(device->node_stats[i]->node_name, name);
        assert_string_equal(graph->node[i]->name, name);
        assert_int_equal(device->node_stats[i]->all_end_rel_micros, 50);
        assert_int_equal(device->node_stats[i]->op_end_rel_micros, 50);
    }
    assert_string_equal(graph->node[2]->input[0], "cell_1:1");
    assert_string_equal(device->node_stats[2]->timeline_label, "cell_3 = Lstm(cell_1:1)");
    assert_string_equal(graph->node[12]->name, "cell_2");
    assert_int_equal(device->node_stats[12]->all_end_rel_micros, 1);
    assert_int_equal(device->node_stats[12]->all_end_rel_nanos, 100);
}

static void test_a_stored_capture_gives_the_same_timeline(void **state) {
    REOPEN(.max_spans = 9);
    begin_traced_step();
    rh_span region = rh_span_begin(tracer, "block#k=v#", NULL);
    rh_op_output output = {RH_FLOAT16, 1, (const int64_t[]){2}, 4, "arena"};
    rh_op_details details = {sizeof details, "npu", (const char *[]){"a:b"}, 1, &output, 1, 5, 6};
    for (int i = 0; i < 2; i++)
        rh_span_describe(tracer, span_of("a:b", "T(x)", 1234), &details);
    rh_span_end(tracer, region);
    rh_span_add(
        tracer, "kernel", "K",
        &(rh_span_times){sizeof(rh_span_times), EPOCH_NS + 5, EPOCH_NS + 9, "gpu", .stream = 2});
    rh_trace_counter(tracer, "queue", 0.1);
    rh_span_begin(tracer, "open", "T");
    for (int i = 0; i < 5; i++)
        rh_trace_instant(tracer, "mark");
    advance_ns(1);
    rh_profile *live = end_traced_step();
    rh_bytes bytes;
    rh_profile *stored;
    OK(rh_profile_run_metadata(live, &bytes, &why));
    OK(rh_profile_parse(bytes.data, bytes.size, &stored, &why));
    HAS(timeline_of(live), "2 spans dropped");
    assert_string_equal(timeline_of(stored), timeline_of(live));
    rh_profile_destroy(stored);
}

static void test_names_and_devices_take_forms_that_tensorboard_colours(void **state) {
    const char *cases[][4] = {{"", "_", "gpu0", "/device:gpu0:0"},
                              {"/a//b/", "_/a/_/b/_", "/gpu:1", "/device:gpu:1"},
                              {"constructor/__proto__", "constructor_/__proto___",
                               "/job:a/device:TPU:2", "/job:a/device:TPU:2"},
                              {"^a:0", "_a_0", "/device:GPU:0/stream:3", "/device:GPU_0_stream:3"},
                              {"f(x) \xff", "f(x) \xef\xbf\xbd", "/device:npu", "/device:npu:0"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_traced_step();
        rh_span_describe(tracer, span_of(cases[i][0], "T", 1),
                         &(rh_op_details){sizeof(rh_op_details), .device = cases[i][2]});
        Runhook__Pb__DeviceStats *device = stats_of(end_traced_step())->dev_stats[0];
        assert_string_equal(device->node_stats[0]->node_name, cases[i][1]);
        assert_string_equal(device->device, cases[i][3]);
    }
}

static void test_outputs_always_have_a_shape_and_add_up_by_allocator(void **state) {
    begin_traced_step();
    rh_op_output outputs[] = {{RH_FLOAT32, 1, (const int64_t[]){5}, 20, "a"},
                              {.bytes = 4, .allocator = "a"},
                              {.bytes = 0}};
    rh_op_details details = {sizeof details, .outputs = outputs, .output_count = 3};
    rh_span_describe(tracer, span_of("op", "T", 1), &details);
    Runhook__Pb__NodeStats *node = stats_of(end_traced_step())->dev_stats[0]->node_stats[0];
    assert_true(node->n_memory == 1 && node->memory[0]->total_bytes == 24);
    assert_int_equal(node->output[0]->tensor_description->dtype, 1);
    assert_int_equal(node->output[0]->tensor_description->shape->dim[0]->size, 5);
    assert_int_equal(node->output[2]->slot, 2);
    assert_non_null(node->output[2]->tensor_description->shape);
}

/* One op of 5 us, and a field that we do not know. */
static rh_bytes metadata_with(const char *device_name, const char *name, const char *label,
                              int64_t start_micros) {
    Runhook__Pb__NodeStats node = RUNHOOK__PB__NODE_STATS__INIT;
    node.node_name = format("%s", name);
    node.timeline_label = format("%s", label);
    node.all_start_micros = start_micros;
    node.all_end_rel_micros = 5;
    Runhook__Pb__DeviceStats device = RUNHOOK__PB__DEVICE_STATS__INIT;
    device.device = format("%s", device_name);
    device.n_node_stats = 1;
    device.node_stats = (Runhook__Pb__NodeStats *[]){&node};
    Runhook__Pb__StepStats stats = RUNHOOK__PB__STEP_STATS__INIT;
    stats.n_dev_stats = 1;
    stats.dev_stats = (Runhook__Pb__DeviceStats *[]){&device};
    Runhook__Pb__RunMetadata metadata = RUNHOOK__PB__RUN_METADATA__INIT;
    metadata.step_stats = &stats;
    uint8_t *bytes = scratch(1024);
    size_t size = runhook__pb__run_metadata__pack(&metadata, bytes);
    memcpy(bytes + size, "\x7a\x05other", sizeof "\x7a\x05other");
    return (rh_bytes){bytes, size + 7};
}

static void test_labels(void **state) {
    const char *cases[][4] = {
        {"/cpu:0", "m", "[cpu 1KB 1KB] m = MatMul(a, b:1)",
         "\"m\",\"op\":\"MatMul\",\"input0\":\"a\",\"input1\":\"b:1\"}"},
        {"/cpu:0", "a = b", "a = b = T(f(x, y), z)",
         "\"op\":\"T\",\"input0\":\"f(x, y)\",\"input1\":\"z\"}"},
        {"/cpu:0", "n", "n = NoOp()", "\"op\":\"NoOp\"}"},
        {"/cpu:0", "n", "free text", "\"op\":\"unknown\"}"},
        {"/cpu:0", "RecvTensor", "[4B] edge_1", "\"op\":\"RecvTensor\"}"},
        {"/gpu:0/stream:all", "k", "gemm@@net/m:MatMul#id=1#", "\"net/m\",\"op\":\"MatMul\"}"},
        {"/gpu:0/memcpy", "copy:MEMCPYHtoD", "", "\"copy\",\"op\":\"MEMCPYHtoD\"}"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rh_bytes bytes = metadata_with(cases[i][0], cases[i][1], cases[i][2], 1);
        rh_profile *profile;
        OK(rh_profile_parse(bytes.data, bytes.size, &profile, &why));
        HAS(timeline_of(profile), cases[i][3]);
        rh_profile_destroy(profile);
    }
}

static void record_span(void) {
    span_of("m", "Host", 10000);
}

static void test_a_backends_bytes_are_kept_and_spans_follow_them(void **state) {
    use_calculator();
    backend.run_metadata =
        metadata_with("/job:a/device:CPU:0", "m", "m = MatMul()", EPOCH_NS / 1000 + 2);
    backend.during_run = record_span;
    begin_traced_step();
    OK(rh_step_run(session, NULL, &why));
    rh_profile *profile = end_traced_step();
    rh_bytes bytes;
    OK(rh_profile_run_metadata(profile, &bytes, &why));
    assert_memory_equal(bytes.data, backend.run_metadata.data, backend.run_metadata.size);
    assert_string_equal(stats_of(profile)->dev_stats[1]->node_stats[0]->node_name, "m_1");
    HAS(timeline_of(profile),
        "\"ts\":2,\"dur\":5,\"cat\":\"Op\",\"name\":\"MatMul\",\"args\":{\"name\":"
        "\"m\",\"op\":\"MatMul\",\"id\":1}");
}

static void test_malformed_run_metadata(void **state) {
    rh_profile *profile;
    rh_bytes good = metadata_with("/cpu:0", "m", "m = T(a)", 1);
    FAILS(rh_profile_parse(good.data, 10, &profile, &why), RH_INVALID_ARGUMENT,
          "malformed RunMetadata: no whole protobuf field at byte 0 of 10");
    FAILS(rh_profile_parse("\x0a\x02\x0a\x7f", 4, &profile, &why), RH_INVALID_ARGUMENT,
          "RunMetadata.step_stats");
    FAILS(rh_profile_parse("\x0a\x04\x0a\x02\x08\x01", 6, &profile, &why), RH_INVALID_ARGUMENT,
          "mistyped");
    FAILS(rh_profile_parse(NULL, 4, &profile, &why), RH_INVALID_ARGUMENT, "is NULL");
    const int64_t starts[] = {-1, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        rh_bytes bad = metadata_with("/cpu:0", "m", "", starts[i]);
        FAILS(rh_profile_parse(bad.data, bad.size, &profile, &why), RH_INVALID_ARGUMENT,
              "node 'm' starts at");
    }

    int accepted = 0;
    for (int round = 0; round < 1000; round++) {
        uint8_t *bytes = memcpy(scratch(good.size), good.data, good.size);
        bytes[random_below((uint32_t)good.size)] = (uint8_t)random_below(256);
        if (rh_profile_parse(bytes, good.size, &profile, &why) == RH_OK) {
            accepted++;
            HAS(timeline_of(profile), "otherData");
            rh_profile_destroy(profile);
        } else {
            HAS(why.message, "malformed RunMetadata");
        }
    }
    assert_in_range(accepted, 1, 999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_an_op_that_runs_12_times_is_12_nodes),
        TEST(test_a_stored_capture_gives_the_same_timeline),
        TEST(test_names_and_devices_take_forms_that_tensorboard_colours),
        TEST(test_outputs_always_have_a_shape_and_add_up_by_allocator),
        TEST(test_labels),
        TEST(test_a_backends_bytes_are_kept_and_spans_follow_them),
        TEST(test_malformed_run_metadata),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
