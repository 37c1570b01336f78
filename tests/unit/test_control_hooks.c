#include "support/calculator.h"
#include "support/harness.h"

#include <math.h>

/* ---- StopAtStep ---- */

static void test_stop_at_step_from_5_with_num_steps_10(void **state) {
    for (int64_t reached = 14; reached <= 16; reached++) {
        REOPEN(.initial_step = 0);
        use_calculator();
        backend.step = 5;
        backend.stride = reached - 5;
        OK(ADD_HOOK(stop_at_step, .num_steps = 10));
        train(1);
        assert_int_equal(rh_should_stop(session), reached >= 15);
    }
}

static void test_stop_at_step_with_last_step(void **state) {
    REOPEN(.initial_step = 5);
    FAILS(ADD_HOOK(stop_at_step, 1, 1), RH_INVALID_ARGUMENT, "StopAtStep: set exactly one");
    FAILS(rh_add_stop_at_step_hook(session, NULL, &why), RH_INVALID_ARGUMENT, "not neither");
    OK(ADD_HOOK(stop_at_step, .last_step = 7));
    run_steps(2);
    assert_true(rh_should_stop(session));
    REOPEN(.initial_step = 7);
    OK(ADD_HOOK(stop_at_step, .last_step = 7));
    OK(rh_session_start(session, &why));
    assert_true(rh_should_stop(session));
}

/* ---- NanTensor. Its cases with checkpoints are in test_checkpoints.c. ---- */

static void test_nan_tensor_fails_the_run_on_nan_or_inf(void **state) {
    OK(rh_add_nan_tensor_hook(session, NULL, &why));
    OK(step_publishing("loss", 1e308));
    FAILS(step_publishing("loss", NAN), RH_ABORTED, "NanTensor: 'loss' has nan at step 2");
    FAILS(step_publishing("loss", -INFINITY), RH_ABORTED, "'loss' has -inf at step 3");
    assert_false(rh_session_is_sound(session) || rh_should_stop(session));
    OK(step_publishing("loss", 0));
    assert_true(rh_session_is_sound(session));
    FAILS(step_publishing("other", 0), RH_NOT_FOUND, "NanTensor: 'loss' was wanted");
}

static void test_nan_tensor_looks_at_all_of_a_tensor_and_can_just_stop(void **state) {
    OK(ADD_HOOK(nan_tensor, NAMES("g"), .stop_only = 1));
    OK(rh_step_begin(session, &why));
    OK(rh_step_publish(session, "g", &(rh_tensor){.data = &(rh_bytes){"", 0}, .dtype = RH_STRING},
                       &why));
    FAILS(rh_step_end(session, &why), RH_INVALID_ARGUMENT,
          "NanTensor: 'g': expected real numbers, got string[]");

    uint16_t halves[1000] = {[999] = 0x7c00};
    OK(rh_step_begin(session, &why));
    OK(rh_step_publish(session, "g",
                       &(rh_tensor){halves, RH_FLOAT16, 1, (const int64_t[]){1000}, NULL}, &why));
    OK(rh_step_end(session, &why));
    assert_true(rh_should_stop(session));
    assert_string_equal(logged(), "W NanTensor: 'g' has inf at step 2, so training stops\n");
}

/* ---- FeedFn ---- */

static rh_status feed_x_once(void *user, const rh_feed **feeds, size_t *count, rh_error *failure) {
    static rh_feed feed;
    feed = (rh_feed){"x", scalar(1)};
    *feeds = &feed;
    *count = 1;
    return (*(int *)user)++ ? RH_OUT_OF_RANGE : RH_OK;
}

static void test_feed_fn(void **state) {
    use_calculator();
    int calls = 0;
    FAILS(rh_add_feed_fn_hook(session, NULL, &why), RH_INVALID_ARGUMENT,
          "FeedFn: get_feeds is required");
    OK(ADD_HOOK(feed_fn, feed_x_once, &calls));
    rh_run_args args = {sizeof args, (const char *[]){"x+1"}, .fetch_count = 1};
    rh_tensor result;
    OK(rh_session_run(session, &args, &result, &why));
    assert_true(value_of(result) == 2);
    FAILS(rh_session_run(session, &args, &result, &why), RH_OUT_OF_RANGE, "FeedFn: get_feeds");
    assert_true(rh_should_stop(session));

    REOPEN(.initial_step = 0);
    calls = 0;
    OK(ADD_HOOK(feed_fn, feed_x_once, &calls));
    OK(rh_step_begin(session, &why));
    assert_true(value_of(*rh_step_get_feed(session, "x")) == 1);
    OK(rh_step_end(session, &why));
}

/* ---- FinalOps ---- */

static rh_status keep_result(void *user, const rh_tensor *values, size_t count, rh_error *failure) {
    *(double *)user = value_of(values[count - 1]);
    return RH_OK;
}

static void test_final_ops_over_a_backend(void **state) {
    use_calculator();
    double result = 0;
    double fed = 40;
    rh_feed feed = {"x", {.data = &fed, .dtype = RH_FLOAT64}};
    OK(ADD_HOOK(final_ops, (const char *[]){"x+step"}, 1, &feed, 1, (const char *[]){"finish"}, 1,
                keep_result, &result));
    fed = 0;
    train(2);
    assert_string_equal(backend.fetches, "");
    OK(close_session());
    assert_true(result == 42);
    assert_string_equal(backend.targets, "finish ");

    REOPEN(.initial_step = 0);
    use_calculator();
    OK(ADD_HOOK(final_ops, (const char *[]){"1"}, .fetch_count = 1));
    train(1);
    backend.next_failure = RH_OUT_OF_RANGE;
    FAILS(close_session(), RH_ABORTED, "FinalOps: its ops read from an input that has ended");
}

static void test_final_ops_in_a_plain_loop(void **state) {
    double result = 0;
    OK(ADD_HOOK(final_ops, (const char *[]){"accuracy"}, 1, .on_results = keep_result,
                .user = &result));
    run_steps(2);
    OK(rh_step_publish_scalar(session, "accuracy", 0.75, &why));
    OK(close_session());
    assert_true(result == 0.75);
}

/* ---- GlobalStepWaiter ---- */

static rh_status let_others_train(void *user, rh_session *waiting, double secs, rh_error *failure) {
    advance_secs(secs);
    backend.step += 400;
    return user ? rh_session_set_global_step(waiting, backend.step, failure) : RH_OK;
}

static void test_the_waiter_holds_only_the_first_run(void **state) {
    use_calculator();
    OK(ADD_HOOK(global_step_waiter, 1000, .wait = let_others_train));
    train(1);
    assert_true(backend.step == 1201 && test_clock(NULL) == EPOCH_NS + 1500000000);
    backend.step = 0;
    train(2);
    assert_int_equal(backend.step, 2);

    REOPEN(.initial_step = 0);
    OK(ADD_HOOK(global_step_waiter, 500, .wait = let_others_train, .user = &backend));
    run_steps(1);
    assert_int_equal(rh_session_global_step(session), 803);
}

static void test_the_waiter_never_waits_in_vain(void **state) {
    OK(ADD_HOOK(global_step_waiter, .wait_until_step = 0));
    OK(ADD_HOOK(global_step_waiter, .wait_until_step = 5));
    FAILS(rh_step_begin(session, &why), RH_FAILED_PRECONDITION,
          "GlobalStepWaiter: nothing could advance");
    REOPEN(.initial_step = 0);
    FAILS(ADD_HOOK(global_step_waiter, 5, .poll_secs = NAN), RH_INVALID_ARGUMENT,
          "poll_secs is nan");
    OK(ADD_HOOK(global_step_waiter, 5, 1, .timeout_secs = 3, .wait = let_others_train));
    FAILS(rh_step_begin(session, &why), RH_DEADLINE_EXCEEDED,
          "is 0 after 3 seconds, and not yet 5");
}

/* ---- Sweep ---- */

static const char *events;

static rh_status note_event(void *user, int32_t event, int32_t is_row, int64_t sweeps_done,
                            rh_error *failure) {
    const char *names[] = {
        [RH_SWEEP_INIT] = "init", [RH_SWEEP_PREPARE] = "prepare", [RH_SWEEP_SWITCH] = "switch"};
    events =
        format("%s%s:%s:%d ", events, names[event], is_row ? "rows" : "columns", (int)sweeps_done);
    return RH_OK;
}

static rh_status sweep_over(int32_t first, int32_t last, bool is_row) {
    int32_t indices[8];
    for (int32_t i = first; i <= last; i++)
        indices[i - first] = i;
    events = "";
    OK(rh_step_begin(session, &why));
    assert_true(value_of(*rh_step_get_feed(session, "is_row")) == is_row);
    OK(rh_step_publish(
        session, "seen",
        &(rh_tensor){indices, RH_INT32, 1, (const int64_t[]){last - first + 1}, NULL}, &why));
    return rh_step_end(session, &why);
}

static void test_sweep_over_5_rows_and_7_columns(void **state) {
    OK(ADD_HOOK(sweep, 5, 7, "seen", .is_row_feed = "is_row", .on_event = note_event));
    OK(sweep_over(0, 2, true));
    assert_string_equal(events, "init:rows:0 prepare:rows:0 ");
    OK(sweep_over(3, 4, true));
    assert_string_equal(events, "switch:columns:1 ");
    OK(sweep_over(0, 4, false));
    assert_string_equal(events, "prepare:columns:1 ");
    OK(sweep_over(4, 6, false));
    assert_string_equal(events, "switch:rows:2 ");

    FAILS(sweep_over(0, 5, true), RH_INVALID_ARGUMENT, "Sweep: 'seen': 5 is not one of the 5 rows");
    OK(sweep_over(4, 4, true));
    assert_string_equal(events, "");
}

static const char *targets;

static void note_targets(void) {
    targets = format("%s%s", targets, backend.targets);
}

static void test_sweep_over_a_backend_that_says_when(void **state) {
    use_calculator();
    targets = "";
    backend.during_run = note_targets;
    FAILS(ADD_HOOK(sweep, .indices = "seen"), RH_INVALID_ARGUMENT, "needs a row_count");
    OK(ADD_HOOK(sweep, .done = "value", .max_sweeps = 2, .init_target = "init",
                .row_prepare_target = "rows", .column_prepare_target = "columns",
                .switch_target = "switch"));
    train(1);
    backend.value = 1;
    train(2);
    assert_string_equal(targets, "init rows train train switch columns train switch ");
    assert_true(rh_should_stop(session));
}

static void test_sweep_resumes_without_initializing(void **state) {
    REOPEN(.initial_step = 9);
    int64_t sweeps = 0;
    OK(ADD_HOOK(sweep, 5, 7, "seen", .max_sweeps = 4, .sweeps_done = &sweeps,
                .is_row_feed = "is_row", .on_event = note_event));
    sweeps = 3;
    OK(sweep_over(0, 6, false));
    assert_string_equal(events, "prepare:columns:3 switch:rows:4 ");
    assert_true(sweeps == 4 && rh_should_stop(session));
}

static void test_final_ops_in_a_loop_that_had_no_step_to_make(void **state) {
    for (int steps = 0; steps < 2; steps++) {
        REOPEN(.initial_step = 5);
        OK(ADD_HOOK(final_ops, (const char *[]){"loss"}, .fetch_count = 1));
        OK(rh_session_start(session, &why));
        run_steps(steps);
        assert_int_equal(close_session(), steps ? RH_NOT_FOUND : RH_OK);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_stop_at_step_from_5_with_num_steps_10),
        TEST(test_stop_at_step_with_last_step),
        TEST(test_nan_tensor_fails_the_run_on_nan_or_inf),
        TEST(test_nan_tensor_looks_at_all_of_a_tensor_and_can_just_stop),
        TEST(test_feed_fn),
        TEST(test_final_ops_over_a_backend),
        TEST(test_final_ops_in_a_plain_loop),
        TEST(test_the_waiter_holds_only_the_first_run),
        TEST(test_the_waiter_never_waits_in_vain),
        TEST(test_sweep_over_5_rows_and_7_columns),
        TEST(test_sweep_over_a_backend_that_says_when),
        TEST(test_sweep_resumes_without_initializing),
        TEST(test_final_ops_in_a_loop_that_had_no_step_to_make),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
