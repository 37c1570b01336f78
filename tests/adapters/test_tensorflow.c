/* The backend against the real libtensorflow. make_graphs.py has the graphs. */
#include "load.h"
#include "support/calculator.h"
#include "support/files.h"
#include "support/harness.h"

#include <runhook/tensorflow.h>

#include <unistd.h>

static tf_model model;
static rh_tensor results[3];

/* What passed between the backend and TensorFlow. */
static struct {
    int runs;
    const void *first_feed, *first_result;
    rh_bytes run_metadata;
} seen;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap fixes these names. */
__typeof__(TF_SessionRun) __real_TF_SessionRun, __wrap_TF_SessionRun;
void __wrap_TF_SessionRun(TF_Session *tf, const TF_Buffer *options, const TF_Output *feeds,
                          TF_Tensor *const *inputs, int input_count, const TF_Output *fetches,
                          TF_Tensor **outputs, int output_count, const TF_Operation *const *targets,
                          int target_count, TF_Buffer *metadata, TF_Status *status) {
    __real_TF_SessionRun(tf, options, feeds, inputs, input_count, fetches, outputs, output_count,
                         targets, target_count, metadata, status);
    seen.runs++;
    seen.first_feed = input_count ? TF_TensorData(inputs[0]) : NULL;
    if (input_count && TF_TensorType(inputs[0]) == TF_STRING)
        seen.first_feed = TF_StringGetDataPointer(seen.first_feed);
    seen.first_result = output_count && outputs[0] ? TF_TensorData(outputs[0]) : NULL;
    if (metadata && metadata->length)
        seen.run_metadata = (rh_bytes){
            memcpy(scratch(metadata->length), metadata->data, metadata->length), metadata->length};
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void load(const char *name) {
    REOPEN(.initial_step = 0);
    tf_model_free(&model);
    model = tf_model_load(format("%s/%s.pb", GRAPHS, name), "");
    OK(rh_tensorflow_attach(session, model.session, model.graph, &why));
}

static rh_run_options options = RH_RUN_OPTIONS_INIT;

/* Any of the three may be NULL. */
static rh_status run(const char *fetch, const char *target, const rh_feed *feed) {
    rh_run_args args = {sizeof args,  &fetch,  fetch != NULL,  feed,
                        feed != NULL, &target, target != NULL, &options};
    rh_status status = rh_session_run(session, &args, results, &why);
    options = (rh_run_options)RH_RUN_OPTIONS_INIT;
    return status;
}

static void load_and_initialize(const char *name) {
    load(name);
    rh_run_args args = {sizeof args, .targets = (const char *[]){"init"}, .target_count = 1};
    OK(rh_session_run_unhooked(session, &args, NULL, &why));
}

static _Alignas(64) float numbers[4];
static const rh_feed VECTOR = {"x", {numbers, RH_FLOAT32, 1, (const int64_t[]){4}, NULL}};
static const rh_feed MATRIX = {"matrix", {numbers, RH_FLOAT32, 2, (const int64_t[]){2, 2}, NULL}};

static void set_numbers(float first) {
    for (int i = 0; i < 4; i++)
        numbers[i] = first + (float)i;
}

static void expect_floats(rh_tensor tensor, float first, float second) {
    assert_int_equal(tensor.dtype, RH_FLOAT32);
    assert_memory_equal(tensor.data, ((float[]){first, second}), 2 * sizeof(float));
}

static rh_status feed_a_and_b(void *user, rh_run *hooked, rh_error *failure) {
    rh_tensor values[] = {scalar(5), scalar(10)};
    return rh_run_add_feed(hooked, "a", &values[0], failure) ||
           rh_run_add_feed(hooked, "b:0", &values[1], failure);
}

static void test_hooks_and_caller_feed_one_run(void **state) {
    load("stateless");
    OK(rh_add_hook(session, &(rh_hook){sizeof(rh_hook), .before_run = feed_a_and_b}, &why));
    OK(run("sum", NULL, &(rh_feed){"c", scalar(20)}));
    assert_true(value_of(results[0]) == 35);
    assert_int_equal(rh_session_global_step(session), 1);
    FAILS(run("sum", NULL, &(rh_feed){"b", scalar(1)}), RH_INVALID_ARGUMENT, "b:0");
}

static void test_numbers_are_copied_only_when_they_must_be(void **state) {
    load("stateless");
    set_numbers(1);
    OK(run("row_sums", NULL, &MATRIX));
    expect_floats(results[0], 3, 7);
    assert_ptr_equal(seen.first_feed, numbers);

    OK(run("row_sums", NULL,
           &(rh_feed){"matrix", {scratch(800), RH_FLOAT32, 2, (const int64_t[]){100, 2}, NULL}}));
    assert_ptr_equal(seen.first_result, results[0].data);

    rh_feed transposed = MATRIX;
    transposed.value.strides = (const int64_t[]){1, 2};
    OK(run("columns:1", NULL, &transposed));
    expect_floats(results[0], 3, 4);
    assert_true(results[0].rank == 2 && results[0].shape[0] == 2 && results[0].shape[1] == 1);

    OK(run("same", NULL, &MATRIX));
    set_numbers(9);
    expect_floats(results[0], 1, 2);
    OK(run("row_sums", NULL, &MATRIX));
    expect_floats(results[0], 19, 23);

    float *many = scratch(800);
    rh_feed large = {"matrix", {many + 1, RH_FLOAT32, 2, (const int64_t[]){99, 2}, NULL}};
    many[1] = many[2] = 7;
    OK(run("same", NULL, &large));
    rh_tensor earlier = results[0];
    many[1] = 8;
    OK(rh_session_run_unhooked(
        session,
        &(rh_run_args){sizeof(rh_run_args), (const char *[]){"same"}, 1, &large, .feed_count = 1},
        results, &why));
    expect_floats(earlier, 7, 7);
    expect_floats(results[0], 8, 7);

    OK(run("same", NULL, &transposed));
    rh_feed twice_transposed = {"matrix", results[0]};
    twice_transposed.value.strides = transposed.value.strides;
    OK(run("same", NULL, &twice_transposed));
    assert_memory_equal(results[0].data, numbers, sizeof numbers);

    OK(run("row_sums", NULL,
           &(rh_feed){"matrix", {NULL, RH_FLOAT32, 2, (const int64_t[]){0, 2}, NULL}}));
    assert_int_equal(rh_tensor_count(&results[0]), 0);
    OK(run("other_half", NULL,
           &(rh_feed){"half", {.data = &(uint16_t){0xc020}, .dtype = RH_BFLOAT16}}));
    assert_true(results[0].dtype == RH_FLOAT16 && value_of(results[0]) == -2.5);
}

static void test_a_variable_never_keeps_the_callers_memory(void **state) {
    load_and_initialize("resource");
    set_numbers(5);
    OK(run(NULL, "train", &VECTOR));
    assert_ptr_equal(seen.first_feed, numbers);
    OK(run(NULL, "set_weights", &VECTOR));
    set_numbers(0);
    OK(run("weights", NULL, NULL));
    expect_floats(results[0], 5, 6);
}

static void test_strings(void **state) {
    load("stateless");
    char *text = memset(scratch(100), 'x', 100);
    rh_bytes words[] = {{text, 100}, {"a\0b", 3}, {NULL, 0}};
    rh_feed feed = {"words", {words, RH_STRING, 1, (const int64_t[]){3}, NULL}};
    OK(run("lengths", NULL, &feed));
    assert_memory_equal(results[0].data, ((int32_t[]){100, 3, 0}), 3 * sizeof(int32_t));
    assert_ptr_equal(seen.first_feed, text);

    OK(run("same_words", NULL, &feed));
    text[0] = 'y';
    const rh_bytes *same = results[0].data;
    assert_true(same[0].size == 100 && *(const char *)same[0].data == 'x' && same[2].size == 0);
    assert_memory_equal(same[1].data, "a\0b", 3);
}

static void test_the_step_is_exact_after_every_run(void **state) {
    const char *graphs[] = {"resource", "reference", "resource_old_cond"};
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        load_and_initialize(graphs[i]);
        OK(rh_session_start(session, &why));
        seen.runs = 0;
        for (int step = 1; step <= 200; step++) {
            OK(run("global_step", "train", &VECTOR));
            assert_int_equal(rh_session_global_step(session), step);
            assert_true(value_of(results[0]) == step);
        }
        assert_int_equal(seen.runs, 200);

        OK(run("loss", NULL, &VECTOR));
        assert_int_equal(rh_session_global_step(session), 200);
        OK(run(NULL, "set_step",
               &(rh_feed){"new_step", {.data = &(int64_t){50}, .dtype = RH_INT64}}));
        assert_int_equal(rh_session_global_step(session), 50);
        for (uint8_t flag = 0; flag < 2; flag++) {
            OK(run(NULL, "maybe_step", &(rh_feed){"flag", {.data = &flag, .dtype = RH_BOOL}}));
            OK(run(NULL, "dead_step", &(rh_feed){"flag", {.data = &flag, .dtype = RH_BOOL}}));
            assert_int_equal(rh_session_global_step(session), 50 + 8 * flag);
        }
    }
}

static void test_a_step_that_cannot_be_read(void **state) {
    load("resource");
    FAILS(run(NULL, "train", &VECTOR), RH_FAILED_PRECONDITION, "run its initializer first");
    load_and_initialize("resource");
    REOPEN(.global_step_name = "nonsense");
    FAILS(rh_tensorflow_attach(session, model.session, model.graph, &why), RH_NOT_FOUND,
          "global_step_name: the graph has no 'nonsense'");
    FAILS(rh_tensorflow_attach(session, NULL, model.graph, &why), RH_INVALID_ARGUMENT,
          "tf_session is NULL");
    REOPEN(.global_step_name = "weights:0");
    OK(rh_tensorflow_attach(session, model.session, model.graph, &why));
    FAILS(rh_session_start(session, &why), RH_INVALID_ARGUMENT, "it is float32[4], not one int64");
}

static void test_mistakes_are_named_and_the_session_runs_on(void **state) {
    load("stateless");
    FAILS(run("nonsense", NULL, NULL), RH_NOT_FOUND, "fetch: the graph has no 'nonsense'");
    FAILS(run(NULL, "nonsense", NULL), RH_NOT_FOUND, "target: the graph has no 'nonsense'");
    FAILS(run("sum", NULL, &VECTOR), RH_NOT_FOUND, "feed: the graph has no 'x'");
    FAILS(run("columns:2", NULL, &MATRIX), RH_INVALID_ARGUMENT, "its Split op has 2 outputs");
    FAILS(run("queue", NULL, NULL), RH_UNIMPLEMENTED, "fetch 'queue'");
    FAILS(run("same", NULL, &(rh_feed){"matrix", VECTOR.value}), RH_INVALID_ARGUMENT,
          "feed 'matrix' is float32[4], but the graph wants float32[?,2]");
    FAILS(run("other_half", NULL, &(rh_feed){"half", scalar(1)}), RH_INVALID_ARGUMENT,
          "feed 'half' is float64[], but the graph wants bfloat16[...]");
    FAILS(run("same", NULL, NULL), RH_INVALID_ARGUMENT,
          "You must feed a value for placeholder tensor 'matrix'");

    rh_feed zeros[] = {{"a", scalar(0)}, {"b", scalar(0)}};
    rh_run_args args = {sizeof args, (const char *[]){"checked"}, 1, zeros, .feed_count = 2};
    FAILS(rh_session_run(session, &args, results, &why), RH_INVALID_ARGUMENT,
          "division went wrong : Tensor had NaN values [[{{node checked}}]]");
    assert_int_equal(rh_session_global_step(session), 0);
    OK(run("same", NULL, &MATRIX));
    OK(run(NULL, NULL, NULL));
    OK(close_session());
}

static void test_end_of_input_is_a_clean_stop(void **state) {
    load("stateless");
    int values = 0;
    while (!rh_should_stop(session) && run("next", NULL, NULL) == RH_OK)
        assert_true(value_of(results[0]) == values++);
    assert_true(values == 2 && why.code == RH_OUT_OF_RANGE && rh_should_stop(session));
    OK(close_session());
}

static void test_options_reach_tensorflow(void **state) {
    load("stateless");
    options.timeout_millis = 20;
    assert_int_equal(run("never", NULL, NULL), RH_DEADLINE_EXCEEDED);
    rh_backend_watch watch = {"row_sums", 0, "DebugIdentity", "file://dump"};
    rh_run_options watching = {sizeof watching, .output_partition_graphs = 1, .watches = &watch,
                               .watch_count = 1};
    options = watching;
    FAILS(run("row_sums", NULL, &MATRIX), RH_INVALID_ARGUMENT, "needs an absolute path");
    options = watching;
    watch.url = format("file://%s/dump", getcwd(scratch(4096), 4096));
    OK(run("row_sums", NULL, &MATRIX));
    assert_non_null(memmem(seen.run_metadata.data, seen.run_metadata.size, "_Retval", 7));
    HAS(list_files(format("dump/%s", list_files("dump", "_tfdbg_device")), ""),
        "row_sums_0_DebugIdentity");
}

static void test_a_capture_has_all_of_tensorflows_bytes_and_the_hosts_spans(void **state) {
    load_and_initialize("resource");
    OK(close_session());
    OK(rh_session_create(NULL, &session, &why));
    OK(rh_tensorflow_attach(session, model.session, model.graph, &why));
    rh_profiler_options profiler = {sizeof profiler, "logs", 2, .writer = fake};
    OK(rh_add_profiler_hook(session, &profiler, &why));
    tracer = rh_session_tracer(session);
    rh_run_args args = {sizeof args, .feeds = &VECTOR, .feed_count = 1,
                        .targets = (const char *[]){"train"}, .target_count = 1};
    for (int step = 1; step <= 3; step++) {
        OK(rh_step_begin_with(session, &args, &why));
        span_of("prepare", "HostWork", 0);
        OK(rh_step_run(session, NULL, &why));
        OK(rh_step_end(session, &why));
    }
    assert_string_equal(fake_tags(RH_RECORD_RUN_METADATA), "step_1 step_3");
    rh_bytes written = rh_fake_writer_get(fake, RH_RECORD_RUN_METADATA, "step_3", 0)->payload;
    assert_true(written.size > seen.run_metadata.size);
    assert_memory_equal(written.data, seen.run_metadata.data, seen.run_metadata.size);

    assert_int_equal(rh_fake_writer_count(fake, RH_RECORD_GRAPH, NULL), 1);
    rh_bytes graph = rh_fake_writer_get(fake, RH_RECORD_GRAPH, NULL, 0)->payload;
    assert_true(memmem(graph.data, graph.size, "HostWork", 8) &&
                memmem(graph.data, graph.size, "set_step", 8));

    const char *timeline = read_file("logs/timeline-3.json", NULL);
    double start = number_in(line_with(timeline, "ResourceApplyGradientDescent"), "ts");
    assert_true(number_in(line_with(timeline, "HostWork"), "ts") < start);
    assert_true(start < number_in(line_with(timeline, "SessionRun"), "dur"));
}

static void test_a_graph_that_cannot_be_placed(void **state) {
    load("misplaced");
    OK(rh_session_start(session, &why));
    assert_int_equal(rh_session_global_step(session), 0);
    FAILS(run("noisy", NULL, NULL), RH_INVALID_ARGUMENT, "Cannot assign a device");
    OK(close_session());
}

static void test_variables_share_no_memory_with_feeds_or_results(void **state) {
    const char *graphs[] = {"resource", "reference"};
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        load_and_initialize(graphs[i]);
        char *text = memset(scratch(100), 'x', 100);
        OK(run(NULL, "jot",
               &(rh_feed){"note",
                          {&(rh_bytes){text, 100}, RH_STRING, 1, (const int64_t[]){1}, NULL}}));
        text[0] = 'y';
        OK(run("notes", NULL, NULL));
        assert_memory_equal(((const rh_bytes *)results[0].data)->data, "xx", 2);

        rh_tensor before;
        OK(rh_session_run_unhooked(
            session,
            &(rh_run_args){sizeof(rh_run_args), (const char *[]){"large"}, .fetch_count = 1},
            &before, &why));
        OK(run("large", "grow", NULL));
        expect_floats(before, 0, 0);
        expect_floats(results[0], 1, 1);
    }
    OK(run("large", NULL, &(rh_feed){"global_step", {.data = &(int64_t){999}, .dtype = RH_INT64}}));
    assert_int_equal(rh_session_global_step(session), 0);
}

static void test_checkpoints_save_and_restore_real_variables(void **state) {
    const char *graphs[] = {"resource", "reference"};
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        rh_checkpoint_saver_options saver = {sizeof saver,     graphs[i],   2,
                                             .max_to_keep = 2, .resume = 1, .writer = fake};
        load_and_initialize(graphs[i]);
        OK(rh_add_checkpoint_saver_hook(session, &saver, &why));
        set_numbers(1);
        for (int step = 1; step <= 4; step++)
            OK(run("weights", "train", &VECTOR));
        const float *trained = memcpy(scratch(8), results[0].data, 8);
        assert_true(trained[0] < 1);

        load(graphs[i]); /* with nothing initialized */
        assert_string_equal(list_files(graphs[i], "ckpt"), "ckpt-3 ckpt-4");
        OK(rh_add_checkpoint_saver_hook(session, &saver, &why));
        OK(rh_session_start(session, &why));
        assert_int_equal(rh_session_global_step(session), 4);
        OK(run("weights", NULL, NULL));
        expect_floats(results[0], trained[0], trained[1]);
        FAILS(rh_session_restore(session, "nowhere/model", &why), RH_NOT_FOUND, "nowhere/model");
    }
    assert_int_equal(rh_fake_writer_count(fake, RH_RECORD_META_GRAPH, NULL), 4);
    load("stateless");
    FAILS(rh_session_save(session, "model", &why), RH_FAILED_PRECONDITION, "no variables");
}

static void test_resuming_from_an_odd_folder_and_from_a_file_cut_short(void **state) {
    for (int attempt = 0; attempt < 3; attempt++) {
        load_and_initialize("resource");
        OK(ADD_HOOK(checkpoint_saver, "lr[0.1]", 1, .resume = 1));
        if (attempt == 2) {
            assert_int_equal(truncate("lr[0.1]/ckpt-2/model.data-00000-of-00001", 100), 0);
            FAILS(run(NULL, "train", &VECTOR), RH_DATA_LOSS, "CheckpointSaver: cannot resume from");
        } else {
            OK(run(NULL, "train", &VECTOR));
            assert_int_equal(rh_session_global_step(session), attempt + 1);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_hooks_and_caller_feed_one_run),
        TEST(test_numbers_are_copied_only_when_they_must_be),
        TEST(test_a_variable_never_keeps_the_callers_memory),
        TEST(test_strings),
        TEST(test_the_step_is_exact_after_every_run),
        TEST(test_a_step_that_cannot_be_read),
        TEST(test_mistakes_are_named_and_the_session_runs_on),
        TEST(test_end_of_input_is_a_clean_stop),
        TEST(test_options_reach_tensorflow),
        TEST(test_a_capture_has_all_of_tensorflows_bytes_and_the_hosts_spans),
        TEST(test_a_graph_that_cannot_be_placed),
        TEST(test_variables_share_no_memory_with_feeds_or_results),
        TEST(test_checkpoints_save_and_restore_real_variables),
        TEST(test_resuming_from_an_odd_folder_and_from_a_file_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
