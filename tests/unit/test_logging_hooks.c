#include "op_log.pb-c.h"
#include "support/calculator.h"
#include "support/faults.h"
#include "support/files.h"
#include "support/harness.h"

#include <math.h>

static void run_apart(int runs, double secs) {
    for (int i = 0; i < runs; i++) {
        run_steps(1);
        advance_secs(secs);
    }
}

static void run_to(int64_t step) {
    OK(rh_step_begin(session, &why));
    OK(rh_session_set_global_step(session, step, &why));
    OK(rh_step_end(session, &why));
}

static double scalar_at(const char *tag, int64_t step) {
    const rh_record *record = rh_fake_writer_find(fake, RH_RECORD_SCALAR, tag, step);
    assert_non_null(record);
    return record->value;
}

/* ---- StepCounter ---- */

static void test_step_counter_every_10_steps(void **state) {
    OK(rh_fake_writer_stand_in(fake, "logs", &why));
    OK(ADD_HOOK(step_counter, 10, .output_dir = "logs"));
    run_apart(30, 0.25);
    OK(close_session());
    assert_string_equal(fake_steps(RH_RECORD_SCALAR, "global_step/sec"), "11 21");
    assert_true(scalar_at("global_step/sec", 21) == 4);
    assert_string_equal(logged(), "I global_step/sec: 4\nI global_step/sec: 4\n");
}

static void test_step_counter_by_seconds_with_a_named_step(void **state) {
    REOPEN(.global_step_name = "bar/foo");
    OK(ADD_HOOK(step_counter, .every_secs = 0.1, .writer = fake));
    run_apart(3, 0.2);
    assert_string_equal(fake_steps(RH_RECORD_SCALAR, "bar/foo/sec"), "2 3");
}

static void test_step_counter_warns_a_few_times_if_the_step_never_moves(void **state) {
    OK(rh_add_step_counter_hook(session, NULL, &why));
    for (int run = 0; run < 2000; run++)
        run_to(0);
    HAS_TIMES(logged(), "W 'global_step' is still 0", 3);
    OK(close_session());
    HAS(logged(), "after 2000 runs");
}

static void test_step_counter_is_quiet_for_accumulation_and_going_back(void **state) {
    OK(ADD_HOOK(step_counter, 2, .writer = fake));
    for (int run = 1; run <= 64 * 4; run++) {
        run_to(run / 64);
        advance_secs(1);
    }
    run_to(1);
    OK(close_session());
    LACKS(logged(), "W ");
    assert_string_equal(fake_steps(RH_RECORD_SCALAR, NULL), "2 4");
}

/* ---- ExamplesPerSecond ---- */

static void test_examples_per_second_is_silent_for_n_runs_and_the_warm_steps(void **state) {
    const int cases[][3] = {{1, 0, 1}, {5, 0, 1}, {5, 3, 1}, {1, 10, 0}, {5, 10, 0}};
    int logs = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REOPEN(.initial_step = 0);
        OK(ADD_HOOK(examples_per_second, 256, cases[i][0], .warm_steps = cases[i][1]));
        run_apart(cases[i][0], 2);
        HAS_TIMES(logged(), "examples/sec", logs);
        run_steps(1);
        logs += cases[i][2];
        HAS_TIMES(logged(), "128 examples/sec, 128 on average", logs);
    }
}

static void test_examples_per_second_leaves_the_warm_up_out_of_the_average(void **state) {
    OK(ADD_HOOK(examples_per_second, 10, 4, .warm_steps = 3, .writer = fake));
    run_apart(2, 100);
    run_apart(2, 1);
    run_apart(5, 0.25);
    assert_true(scalar_at("examples/sec", 5) == 10 && scalar_at("examples/sec", 9) == 40);
    assert_true(scalar_at("examples/sec_average", 9) == 20);
    FAILS(ADD_HOOK(examples_per_second, .every_steps = 1), RH_INVALID_ARGUMENT,
          "ExamplesPerSecond: batch_size");
}

/* ---- SummarySaver ---- */

static void test_summary_saver_every_8_steps_fetches_only_then(void **state) {
    use_calculator();
    OK(ADD_HOOK(summary_saver, NAMES("step"), .save_steps = 8, .writer = fake));
    for (int run = 1; run <= 30; run++) {
        train(1);
        assert_string_equal(backend.fetches, run % 8 == 1 ? "step " : "");
    }
    assert_int_equal(rh_fake_writer_get(fake, 0, NULL, 0)->session_status, RH_SESSION_START);
    assert_string_equal(fake_steps(0, NULL), "1 1 9 17 25");
    assert_true(scalar_at("step", 17) == 17);
}

static void test_summary_saver_every_9_seconds(void **state) {
    OK(ADD_HOOK(summary_saver, NAMES("loss"), .save_secs = 9, .writer = fake));
    for (int run = 0; run < 8; run++) {
        OK(step_publishing("loss", run));
        advance_secs(3.1);
    }
    assert_string_equal(fake_steps(RH_RECORD_SCALAR, "loss"), "1 4 7");
}

static void test_summary_saver_saves_lists_and_pays_no_heed_to_scopes(void **state) {
    OK(ADD_HOOK(summary_saver, NAMES("missing", "list", "weights"), .save_steps = 1,
                .writer = fake));
    OK(rh_summary_push_record_if(0, &why));
    OK(rh_summary_push_tag_scope("mine", &why));
    rh_bytes list[] = {{"\x0a\x08\x0a\x01p\x15\0\0\x80\x3f", 10},
                       {"\x0a\x08\x0a\x01q\x15\0\0\0\x40", 10}};
    OK(rh_step_begin(session, &why));
    OK(rh_step_publish(session, "list",
                       &(rh_tensor){list, RH_STRING, 1, (const int64_t[]){2}, NULL}, &why));
    OK(rh_step_publish(session, "weights",
                       &(rh_tensor){"abc", RH_INT8, 1, (const int64_t[]){3}, NULL}, &why));
    OK(rh_step_end(session, &why));
    OK(rh_summary_pop(&why));
    OK(rh_summary_pop(&why));
    assert_true(scalar_at("p", 1) == 1 && scalar_at("q", 1) == 2);
    assert_string_equal(fake_tags(RH_RECORD_HISTOGRAM), "weights");
    FAILS(close_session(), RH_NOT_FOUND, "SummarySaver: 'missing' was wanted");
}

static void test_summary_saver_names_what_is_wrong(void **state) {
    FAILS(ADD_HOOK(summary_saver, .save_steps = 1, .writer = fake), RH_INVALID_ARGUMENT,
          "names is required");
    FAILS(ADD_HOOK(summary_saver, NAMES("a"), .save_steps = 1), RH_INVALID_ARGUMENT,
          "output_dir or a writer");
    FAILS(ADD_HOOK(summary_saver, NAMES("a", NULL), .writer = fake), RH_INVALID_ARGUMENT,
          "names[1] is NULL");
    OK(ADD_HOOK(summary_saver, NAMES("note"), .save_steps = 1, .writer = fake));
    OK(rh_step_begin(session, &why));
    OK(rh_step_publish(session, "note",
                       &(rh_tensor){.data = &(rh_bytes){"hello", 5}, .dtype = RH_STRING}, &why));
    OK(rh_step_end(session, &why));
    FAILS(close_session(), RH_INVALID_ARGUMENT, "SummarySaver: 'note': malformed Summary");
}

/* ---- LoggingTensor ---- */

static void test_logging_tensor_every_10_runs(void **state) {
    OK(ADD_HOOK(logging_tensor, NAMES("run"), .every_steps = 10));
    for (int run = 1; run <= 31; run++) {
        OK(rh_session_set_global_step(session, 0, &why));
        OK(step_publishing("run", run));
        advance_secs(0.15);
    }
    OK(close_session());
    assert_string_equal(
        logged(),
        "I run = 1\nI run = 11 (1.500 sec)\nI run = 21 (1.500 sec)\nI run = 31 (1.500 sec)\n");
}

static void test_logging_tensor_by_seconds_and_at_the_end_over_a_backend(void **state) {
    use_calculator();
    OK(ADD_HOOK(logging_tensor, NAMES("step", "1+1"), .labels = (const char *[]){NULL, "two"},
                .every_secs = 1, .at_end = 1));
    for (int run = 0; run < 4; run++) {
        train(1);
        advance_secs(0.5);
    }
    OK(close_session());
    assert_string_equal(
        logged(),
        "I step = 1, two = 2\nI step = 3, two = 2 (1.000 sec)\nI step = 4, two = 2 (1.000 sec)\n");
}

static void test_logging_tensor_shows_every_dtype(void **state) {
    const struct {
        rh_tensor value;
        const char *text;
    } cases[] = {{{(const float[]){0.1F, -INFINITY}, RH_FLOAT32, 1, (const int64_t[]){2}, NULL},
                  "[0.1 -inf]"},
                 {{.data = &(int64_t){INT64_MIN + 1}, .dtype = RH_INT64}, "-9223372036854775807"},
                 {{.data = (const double[]){1, -2}, .dtype = RH_COMPLEX128}, "(1,-2)"},
                 {{.data = &(rh_bytes){"a\033\"", 3}, .dtype = RH_STRING}, "\"a\\u001b\\\"\""},
                 {{scratch(18), RH_BOOL, 2, (const int64_t[]){2, 9}, NULL},
                  "[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 ...] of bool[2,9]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REOPEN(.initial_step = 0);
        OK(ADD_HOOK(logging_tensor, NAMES("v"), .every_steps = 1));
        OK(rh_step_begin(session, &why));
        OK(rh_step_publish(session, "v", &cases[i].value, &why));
        OK(rh_step_end(session, &why));
        HAS(logged(), format("I v = %s\n", cases[i].text));
    }
}

static rh_status format_qqq(void *user, const rh_tensor *values, size_t count, char *line,
                            size_t capacity, rh_error *failure) {
    snprintf(line, capacity, "qqq=%.1f", value_of(values[0]));
    return value_of(values[0]) < 0 ? rh_error_set(failure, RH_INTERNAL, "too small") : RH_OK;
}

static void test_logging_tensor_logs_a_formatters_line_as_it_is(void **state) {
    OK(ADD_HOOK(logging_tensor, NAMES("foo"), .every_steps = 1, .format = format_qqq));
    OK(step_publishing("foo", 42));
    OK(step_publishing("foo", 42));
    assert_string_equal(logged(), "I qqq=42.0\nI qqq=42.0\n");
    OK(step_publishing("foo", -1));
    FAILS(close_session(), RH_INTERNAL, "LoggingTensor: 'foo': format: too small");
    FAILS(ADD_HOOK(logging_tensor, .at_end = 1), RH_INVALID_ARGUMENT,
          "LoggingTensor: session is NULL");
    REOPEN(.initial_step = 0);
    FAILS(ADD_HOOK(logging_tensor, NAMES("foo")), RH_INVALID_ARGUMENT,
          "every_steps and every_secs, not neither");
}

/* ---- LoggingMetric ---- */

static rh_status note_metric(void *user, const rh_metric *metric, rh_error *failure) {
    const char **seen = user;
    *seen = format("%s%s=%g%s@%d ", *seen, metric->name, metric->value,
                   metric->unit ? metric->unit : "", (int)metric->global_step);
    return RH_OK;
}

static void test_logging_metric_at_the_end_only(void **state) {
    const char *seen = "";
    OK(ADD_HOOK(logging_metric, NAMES("foo", "bar"), .units = (const char *[]){NULL, "ms"},
                .at_end = 1, .on_metric = note_metric, .user = &seen));
    for (int run = 0; run < 3; run++) {
        OK(rh_step_begin(session, &why));
        assert_true(rh_step_wants(session, "foo"));
        OK(rh_step_publish_scalar(session, "foo", 40 + run, &why));
        OK(rh_step_publish_scalar(session, "bar", 43, &why));
        OK(rh_step_end(session, &why));
    }
    assert_string_equal(seen, "");
    OK(close_session());
    assert_string_equal(seen, "foo=42@3 bar=43ms@3 ");
}

static void test_logging_metric_writes_json_lines_through_a_full_disk(void **state) {
    OK(ADD_HOOK(logging_metric, NAMES("a\"b"), .every_steps = 1, .path = "new/metrics.jsonl"));
    OK(step_publishing("a\"b", 0.1));
    faults = (fault_plan){.disk_is_limited = true, .disk_room = 4};
    OK(step_publishing("a\"b", 2));
    faults.disk_is_limited = false;
    OK(step_publishing("a\"b", NAN));
    FAILS(close_session(), RH_RESOURCE_EXHAUSTED, "cannot write 'new/metrics.jsonl'");
    const char *pattern = "{\"name\": \"a\\\"b\", \"value\": ";
    const char *time = "\"timestamp\": 1700000000.000000}\n";
    assert_string_equal(read_file("new/metrics.jsonl", NULL),
                        format("%s0.1, \"unit\": null, \"global_step\": 1, %s{\"na\n%s\"nan\", "
                               "\"unit\": null, \"global_step\": 3, %s",
                               pattern, time, pattern, time));
}

static void test_logging_metric_names_a_wrong_shape_or_a_missing_value(void **state) {
    OK(ADD_HOOK(logging_metric, NAMES("v"), .every_steps = 1, .path = "metrics"));
    OK(rh_step_begin(session, &why));
    OK(rh_step_publish(session, "v", &(rh_tensor){"ab", RH_INT8, 1, (const int64_t[]){2}, NULL},
                       &why));
    OK(rh_step_end(session, &why));
    FAILS(close_session(), RH_INVALID_ARGUMENT,
          "LoggingMetric: 'v': expected 1 real number, got int8[2]");
    REOPEN(.initial_step = 0);
    OK(ADD_HOOK(logging_metric, NAMES("v"), .at_end = 1, .path = "metrics"));
    run_steps(1);
    FAILS(close_session(), RH_NOT_FOUND, "LoggingMetric: the loop never published 'v'");
}

/* ---- MetadataCapture ---- */

static void test_metadata_capture_traces_the_run_after_step_5(void **state) {
    OK(ADD_HOOK(metadata_capture, "logs", .step = 5));
    for (int run = 1; run <= 8; run++) {
        assert_string_equal(list_files("logs", ""),
                            run <= 6 ? "" : "run_meta tfprof_log timeline.json");
        OK(rh_step_begin(session, &why));
        assert_int_equal(rh_tracer_is_capturing(tracer), run == 6);
        rh_span_describe(tracer, span_of("op", "T", 1),
                         &(rh_op_details){sizeof(rh_op_details), .flops = run});
        OK(rh_step_end(session, &why));
    }
    rh_bytes bytes;
    bytes.data = read_file("logs/tfprof_log", &bytes.size);
    Runhook__Pb__OpLog *log = unpack(&runhook__pb__op_log__descriptor, bytes);
    assert_int_equal(log->log_entries[0]->float_ops, 6);
}

static void test_metadata_capture_after_a_jump_a_resume_and_a_rerun(void **state) {
    REOPEN(.initial_step = 9);
    OK(ADD_HOOK(metadata_capture, "logs", .step = 5));
    run_steps(3);
    assert_string_equal(list_files("logs", ""), "");
    for (int attempt = 0; attempt < 3; attempt++) {
        REOPEN(.initial_step = 0);
        OK(ADD_HOOK(metadata_capture, "logs", 5, .overwrite = attempt == 1));
        run_to(50);
        run_steps(1);
    }
    FAILS(close_session(), RH_ALREADY_EXISTS, "'logs/run_meta' exists");
}

static void test_one_missing_value_does_not_cost_the_others(void **state) {
    const char *seen = "";
    OK(ADD_HOOK(logging_tensor, NAMES("a", "b"), .every_steps = 1));
    OK(ADD_HOOK(logging_metric, NAMES("a", "b"), .every_steps = 1, .on_metric = note_metric,
                .user = &seen));
    OK(step_publishing("b", 2));
    assert_string_equal(seen, "b=2@1 ");
    HAS(logged(), "I a = missing, b = 2\n");
    FAILS(close_session(), RH_NOT_FOUND, "LoggingTensor: 'a' was wanted");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_step_counter_every_10_steps),
        TEST(test_step_counter_by_seconds_with_a_named_step),
        TEST(test_step_counter_warns_a_few_times_if_the_step_never_moves),
        TEST(test_step_counter_is_quiet_for_accumulation_and_going_back),
        TEST(test_examples_per_second_is_silent_for_n_runs_and_the_warm_steps),
        TEST(test_examples_per_second_leaves_the_warm_up_out_of_the_average),
        TEST(test_summary_saver_every_8_steps_fetches_only_then),
        TEST(test_summary_saver_every_9_seconds),
        TEST(test_summary_saver_saves_lists_and_pays_no_heed_to_scopes),
        TEST(test_summary_saver_names_what_is_wrong),
        TEST(test_logging_tensor_every_10_runs),
        TEST(test_logging_tensor_by_seconds_and_at_the_end_over_a_backend),
        TEST(test_logging_tensor_shows_every_dtype),
        TEST(test_logging_tensor_logs_a_formatters_line_as_it_is),
        TEST(test_logging_metric_at_the_end_only),
        TEST(test_logging_metric_writes_json_lines_through_a_full_disk),
        TEST(test_logging_metric_names_a_wrong_shape_or_a_missing_value),
        TEST(test_metadata_capture_traces_the_run_after_step_5),
        TEST(test_metadata_capture_after_a_jump_a_resume_and_a_rerun),
        TEST(test_one_missing_value_does_not_cost_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
