/* The order in which hooks are called, and what happens when they or their callers go wrong. */
#include "support/calculator.h"
#include "support/faults.h"
#include "support/harness.h"

typedef struct spy {
    const char *name;
    const char *fails_in; /* a phase */
    const char *stops_in;
    rh_status code;
    bool observer;
    rh_error cause;
} spy;

static char calls[1024];

static const char *take_calls(void) {
    const char *text = format("%s", calls);
    calls[0] = '\0';
    return text;
}

static rh_status visit(spy *self, const char *phase, rh_error *failure) {
    size_t used = strlen(calls);
    snprintf(calls + used, sizeof calls - used, "%s.%s ", self->name, phase);
    if (self->stops_in && strcmp(self->stops_in, phase) == 0)
        rh_request_stop(session);
    if (self->fails_in && strcmp(self->fails_in, phase) == 0)
        return rh_error_set(failure, self->code ? self->code : RH_INTERNAL, "it broke");
    return RH_OK;
}

static rh_status begin(void *user, rh_session *unused, rh_error *failure) {
    return visit(user, "begin", failure);
}

static rh_status created(void *user, rh_session *unused, rh_error *failure) {
    return visit(user, "created", failure);
}

static rh_status before(void *user, rh_run *run, rh_error *failure) {
    return visit(user, "before", failure);
}

static rh_status after(void *user, rh_run *run, rh_error *failure) {
    return visit(user, "after", failure);
}

static void failed(void *user, rh_run *run, const rh_error *cause) {
    ((spy *)user)->cause = *cause;
    assert_false(rh_tracer_is_capturing(tracer));
    visit(user, "failed", NULL);
}

static rh_status end(void *user, rh_session *unused, rh_error *failure) {
    return visit(user, "end", failure);
}

static void destroy(void *user) {
    visit(user, "destroy", NULL);
}

static rh_hook hook_of(spy *self) {
    return (rh_hook){.size = sizeof(rh_hook),
                     .user = self,
                     .destroy = destroy,
                     .name = self->name,
                     .observer = self->observer,
                     .begin = begin,
                     .after_create_session = created,
                     .before_run = before,
                     .after_run = after,
                     .run_failed = failed,
                     .end = end};
}

static spy *add_spy(spy plan) {
    spy *self = scratch(sizeof *self);
    *self = plan;
    rh_hook hook = hook_of(self);
    OK(rh_add_hook(session, &hook, &why));
    calls[0] = '\0';
    return self;
}

static void start(void) {
    OK(rh_session_start(session, &why));
    take_calls();
}

static void test_phases_go_through_the_hooks_in_order(void **state) {
    for (int with_backend = 0; with_backend < 2; with_backend++) {
        REOPEN(.initial_step = 0);
        add_spy((spy){.name = "a"});
        add_spy((spy){.name = "b"});
        if (with_backend)
            use_calculator();
        (with_backend ? train : run_steps)(1);
        OK(close_session());
        assert_string_equal(take_calls(), "a.begin b.begin a.created b.created a.before b.before "
                                          "a.after b.after a.end b.end a.destroy b.destroy ");
    }
}

static void test_every_callback_is_optional(void **state) {
    OK(rh_add_hook(session, &(rh_hook)RH_HOOK_INIT, &why));
    run_steps(2);
    assert_int_equal(rh_session_global_step(session), 2);
    OK(close_session());
}

static void test_a_session_that_never_started_only_destroys(void **state) {
    add_spy((spy){.name = "a"});
    OK(close_session());
    assert_string_equal(take_calls(), "a.destroy ");
}

static void test_a_stop_lets_the_run_finish_and_refuses_the_next(void **state) {
    add_spy((spy){.name = "a", .stops_in = "before"});
    add_spy((spy){.name = "b"});
    start();
    assert_false(rh_should_stop(session));
    run_steps(1);
    assert_string_equal(take_calls(), "a.before b.before a.after b.after ");
    assert_true(rh_should_stop(session));
    FAILS(rh_step_begin(session, &why), RH_CANCELLED, "after a stop");
    assert_string_equal(take_calls(), "");
    OK(close_session());
}

static void test_a_failed_before_run_reaches_the_hooks_that_had_their_turn(void **state) {
    spy *first = add_spy((spy){.name = "a"});
    spy *second = add_spy((spy){.name = "b", .fails_in = "before"});
    add_spy((spy){.name = "c"});
    start();
    FAILS(rh_step_begin(session, &why), RH_INTERNAL, "b: it broke");
    assert_string_equal(take_calls(), "a.before b.before a.failed b.failed ");
    assert_string_equal(first->cause.message, "b: it broke");
    assert_int_equal(rh_session_global_step(session), 0);
    second->fails_in = NULL;
    run_steps(1);
    OK(close_session());
}

static void test_a_failed_after_run_does_not_rob_later_hooks(void **state) {
    add_spy((spy){.name = "a", .fails_in = "after"});
    add_spy((spy){.name = "b", .fails_in = "after"});
    start();
    OK(rh_step_begin(session, &why));
    FAILS(rh_step_end(session, &why), RH_INTERNAL, "a: it broke");
    assert_string_equal(take_calls(), "a.before b.before a.after b.after ");
    assert_string_equal(logged(), "E b: it broke\n");
    assert_int_equal(rh_session_global_step(session), 1);
}

static void test_a_failed_start_goes_on_from_the_hook_that_failed(void **state) {
    add_spy((spy){.name = "a"});
    spy *second = add_spy((spy){.name = "b", .fails_in = "begin"});
    FAILS(rh_step_begin(session, &why), RH_INTERNAL, "b: it broke");
    second->fails_in = NULL;
    OK(rh_session_start(session, &why));
    assert_string_equal(take_calls(), "a.begin b.begin b.begin a.created b.created ");
}

static void test_a_failed_end_still_ends_and_destroys_the_rest(void **state) {
    add_spy((spy){.name = "a", .fails_in = "end"});
    add_spy((spy){.name = "b"});
    start();
    FAILS(close_session(), RH_INTERNAL, "a: it broke");
    assert_string_equal(take_calls(), "a.end b.end a.destroy b.destroy ");
}

static void test_an_observers_failures_wait_for_close(void **state) {
    add_spy((spy){.name = "a", .fails_in = "after", .observer = true});
    add_spy((spy){.name = "b", .fails_in = "before", .observer = true});
    start();
    run_steps(1);
    assert_string_equal(take_calls(), "a.before b.before b.failed a.after ");
    run_steps(99);
    HAS_TIMES(logged(), "E a: it broke", 7);
    FAILS(close_session(), RH_INTERNAL, "the first of 200 failures: b: it broke");
}

static void test_a_strict_session_fails_the_step_for_an_observer(void **state) {
    REOPEN(.strict = 1);
    add_spy((spy){.name = "a", .fails_in = "after", .observer = true});
    OK(rh_step_begin(session, &why));
    FAILS(rh_step_end(session, &why), RH_INTERNAL, "a: it broke");
    OK(close_session());
}

static void test_an_aborted_step_does_not_count_and_turns_tracing_off(void **state) {
    spy *hook = add_spy((spy){.name = "a"});
    start();
    begin_traced_step();
    assert_true(rh_tracer_is_capturing(tracer));
    OK(rh_step_abort(session, NULL, &why));
    assert_string_equal(take_calls(), "a.before a.failed ");
    assert_int_equal(hook->cause.code, RH_ABORTED);
    assert_int_equal(rh_session_global_step(session), 0);
    assert_false(rh_should_stop(session));
}

static void test_end_of_input_is_a_clean_stop_from_loop_or_hook(void **state) {
    OK(rh_step_begin(session, &why));
    OK(rh_step_abort(session, &(rh_error){RH_OUT_OF_RANGE, "no more"}, &why));
    assert_true(rh_should_stop(session));

    REOPEN(.initial_step = 0);
    add_spy((spy){.name = "a", .fails_in = "before", .code = RH_OUT_OF_RANGE});
    FAILS(rh_step_begin(session, &why), RH_OUT_OF_RANGE, "a: ");
    assert_true(rh_should_stop(session));
    OK(close_session());
    HAS(take_calls(), "a.end");
}

static void test_calls_out_of_order(void **state) {
    spy *hook = add_spy((spy){.name = "a"});
    FAILS(rh_step_end(session, &why), RH_FAILED_PRECONDITION, "rh_step_end: no step is open");
    FAILS(rh_step_abort(session, NULL, &why), RH_FAILED_PRECONDITION, "no step is open");
    FAILS(rh_step_publish_scalar(session, "x", 1, &why), RH_FAILED_PRECONDITION, "no step is open");
    FAILS(rh_session_run(session, NULL, NULL, &why), RH_FAILED_PRECONDITION, "has no backend");
    run_steps(1);
    take_calls();
    rh_hook late = hook_of(hook);
    FAILS(rh_add_hook(session, &late, &why), RH_FAILED_PRECONDITION, "a comes too late");
    assert_string_equal(take_calls(), "a.destroy ");
    rh_profile *profile;
    FAILS(latest_profile(&profile), RH_FAILED_PRECONDITION, "was not traced");

    begin_traced_step();
    FAILS(latest_profile(&profile), RH_FAILED_PRECONDITION, "has not ended");
    FAILS(rh_step_begin(session, &why), RH_FAILED_PRECONDITION, "a step is still open");
    FAILS(close_session(), RH_FAILED_PRECONDITION, "rh_session_close: a step is still open");
    assert_string_equal(take_calls(), "a.before a.failed a.end a.destroy ");
}

static rh_status reenter(void *user, rh_run *run, rh_error *failure) {
    const char *words = "a hook cannot re-enter";
    FAILS(rh_step_begin(session, &why), RH_FAILED_PRECONDITION, words);
    FAILS(rh_step_end(session, &why), RH_FAILED_PRECONDITION, words);
    FAILS(rh_session_close(session, &why), RH_FAILED_PRECONDITION, words);
    FAILS(rh_run_add_fetch(run, "x", &why), RH_FAILED_PRECONDITION, "only for before_run");
    return 1000;
}

static void test_a_hook_cannot_reenter_and_need_not_explain_itself(void **state) {
    OK(rh_add_hook(session, &(rh_hook){sizeof(rh_hook), .after_run = reenter}, &why));
    OK(rh_step_begin(session, &why));
    FAILS(rh_step_end(session, &why), RH_UNKNOWN, "hook 1: failed with UNKNOWN");
}

static void test_null_and_contradictory_arguments(void **state) {
    rh_session *other = session;
    FAILS(rh_session_create(NULL, NULL, &why), RH_INVALID_ARGUMENT, "session is NULL");
    rh_session_options options = {sizeof options, .initial_step = -1};
    FAILS(rh_session_create(&options, &other, &why), RH_INVALID_ARGUMENT,
          "initial_step is negative");
    assert_null(other);
    options = (rh_session_options){sizeof options, .max_spans = -1};
    FAILS(rh_session_create(&options, &other, &why), RH_INVALID_ARGUMENT, "max_spans is -1");
    FAILS(rh_step_begin(NULL, &why), RH_INVALID_ARGUMENT, "rh_step_begin: session is NULL");
    FAILS(rh_add_hook(session, NULL, &why), RH_INVALID_ARGUMENT, "hook is NULL");
    assert_int_equal(rh_step_end(session, NULL), RH_FAILED_PRECONDITION);
    assert_true(rh_should_stop(NULL));
    assert_null(rh_session_tracer(NULL));
    OK(rh_session_close(NULL, &why));
}

static void test_structs_may_be_shorter_or_longer(void **state) {
    struct {
        rh_session_options known;
        int64_t future;
    } newer = {{sizeof newer, .initial_step = 7}, 0};
    rh_session *other;
    OK(rh_session_create(&newer.known, &other, &why));
    assert_int_equal(rh_session_global_step(other), 7);
    OK(rh_session_close(other, &why));
    newer.future = 1;
    FAILS(rh_session_create(&newer.known, &other, &why), RH_UNIMPLEMENTED, "does not have");

    rh_session_options older = {offsetof(rh_session_options, global_step_name), .initial_step = 3,
                                .max_spans = -1};
    OK(rh_session_create(&older, &other, &why));
    assert_string_equal(rh_session_global_step_name(other), "global_step");
    OK(rh_session_close(other, &why));
    older.size = 0;
    FAILS(rh_session_create(&older, &other, &why), RH_INVALID_ARGUMENT,
          "rh_session_options.size is 0");
}

static void test_a_plain_loops_step_may_stand_still_jump_or_go_back(void **state) {
    REOPEN(.initial_step = 10, .global_step_name = "bar/foo");
    assert_string_equal(rh_session_global_step_name(session), "bar/foo");
    run_steps(1);
    assert_int_equal(rh_session_global_step(session), 11);
    const int64_t steps[] = {11, 50, 5};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int64_t before_step = rh_session_global_step(session);
        OK(rh_step_begin(session, &why));
        OK(rh_session_set_global_step(session, steps[i], &why));
        assert_int_equal(rh_session_global_step(session), before_step);
        OK(rh_step_end(session, &why));
        assert_int_equal(rh_session_global_step(session), steps[i]);
    }
    OK(rh_session_set_global_step(session, 100, &why));
    run_steps(1);
    assert_int_equal(rh_session_global_step(session), 101);
    FAILS(rh_session_set_global_step(session, -1, &why), RH_INVALID_ARGUMENT, "negative");
}

static void test_an_observer_that_failed_to_begin_is_only_destroyed(void **state) {
    add_spy((spy){.name = "a", .fails_in = "begin", .observer = true});
    run_steps(1);
    FAILS(close_session(), RH_INTERNAL, "a: it broke");
    assert_string_equal(take_calls(), "a.begin a.destroy ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_phases_go_through_the_hooks_in_order),
        TEST(test_every_callback_is_optional),
        TEST(test_a_session_that_never_started_only_destroys),
        TEST(test_a_stop_lets_the_run_finish_and_refuses_the_next),
        TEST(test_a_failed_before_run_reaches_the_hooks_that_had_their_turn),
        TEST(test_a_failed_after_run_does_not_rob_later_hooks),
        TEST(test_a_failed_start_goes_on_from_the_hook_that_failed),
        TEST(test_a_failed_end_still_ends_and_destroys_the_rest),
        TEST(test_an_observers_failures_wait_for_close),
        TEST(test_a_strict_session_fails_the_step_for_an_observer),
        TEST(test_an_aborted_step_does_not_count_and_turns_tracing_off),
        TEST(test_end_of_input_is_a_clean_stop_from_loop_or_hook),
        TEST(test_calls_out_of_order),
        TEST(test_a_hook_cannot_reenter_and_need_not_explain_itself),
        TEST(test_null_and_contradictory_arguments),
        TEST(test_structs_may_be_shorter_or_longer),
        TEST(test_a_plain_loops_step_may_stand_still_jump_or_go_back),
        TEST(test_an_observer_that_failed_to_begin_is_only_destroyed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
