/* Fetches, feeds, targets and options: over a backend, and in a plain loop. */
#include "support/calculator.h"
#include "support/faults.h"
#include "support/harness.h"

typedef struct asker {
    const char *name, *fetch, *feed, *target, *reads;
    double fed;
    rh_run_options options;
    double result;
    size_t caller_feeds;
    int failures;
} asker;

/* It pays no heed to refusals, which must fail the run all the same. */
static rh_status ask(void *user, rh_run *run, rh_error *failure) {
    asker *self = user;
    self->caller_feeds = rh_run_caller_args(run)->feed_count;
    double fed = self->fed;
    if (self->fetch)
        rh_run_add_fetch(run, self->fetch, NULL);
    if (self->feed)
        rh_run_add_feed(run, self->feed, &(rh_tensor){.data = &fed, .dtype = RH_FLOAT64}, NULL);
    if (self->target)
        rh_run_add_target(run, self->target, NULL);
    self->options.size = sizeof self->options;
    rh_run_add_options(run, &self->options, NULL);
    return RH_OK;
}

static rh_status receive(void *user, rh_run *run, rh_error *failure) {
    asker *self = user;
    rh_tensor value;
    if (!self->fetch)
        return RH_OK;
    rh_status status = rh_run_result(run, self->reads ? self->reads : self->fetch, &value, failure);
    return status ? status : rh_tensor_to_doubles(&value, &self->result, 1, failure);
}

static void count_failure(void *user, rh_run *run, const rh_error *cause) {
    ((asker *)user)->failures++;
}

static asker *add_asker(asker plan) {
    asker *self = scratch(sizeof *self);
    *self = plan;
    rh_hook hook = {sizeof hook,          self,
                    .name = plan.name,    .before_run = ask,
                    .after_run = receive, .run_failed = count_failure};
    OK(rh_add_hook(session, &hook, &why));
    return self;
}

static rh_tensor result;

static rh_status fetch(const char *name, const rh_feed *feed) {
    rh_run_args args = {sizeof args, &name, 1, feed, feed != NULL, .target_count = 0};
    return rh_session_run(session, &args, &result, &why);
}

static void test_hooks_and_caller_feed_one_run(void **state) {
    use_calculator();
    add_asker((asker){.feed = "a", .fed = 5});
    asker *second = add_asker((asker){.feed = "b", .fed = 10});
    rh_feed feeds[] = {{"c", scalar(20)}};
    rh_run_args args = {sizeof args, (const char *[]){"a+b+c"}, 1, feeds, 1, .target_count = 0};
    rh_run_args before = args;
    OK(rh_session_run(session, &args, &result, &why));
    assert_true(value_of(result) == 35);
    assert_memory_equal(&args, &before, sizeof args);
    assert_int_equal(second->caller_feeds, 1);
    assert_int_equal(backend.runs, 1);
}

static void test_two_hooks_feed_one_name(void **state) {
    use_calculator();
    add_asker((asker){.name = "first", .feed = "a"});
    add_asker((asker){.name = "second", .feed = "a"});
    FAILS(fetch("a", NULL), RH_INVALID_ARGUMENT, "'a' is fed twice, by first and by second");
    assert_int_equal(backend.runs, 0);
}

static void test_a_hook_and_the_caller_feed_one_name(void **state) {
    use_calculator();
    add_asker((asker){.name = "first", .feed = "a"});
    FAILS(fetch("a", &(rh_feed){"a", scalar(1)}), RH_INVALID_ARGUMENT,
          "'a' is fed twice, by the caller and by first");
    OK(fetch("a", NULL));
}

static void test_everybody_gets_their_own_results(void **state) {
    use_calculator();
    asker *first = add_asker((asker){.fetch = "1", .target = "train"});
    asker *second = add_asker((asker){.fetch = "2", .target = "train"});
    rh_tensor results[3];
    rh_run_args args = {sizeof args, (const char *[]){"3", "2", "3"}, .fetch_count = 3};
    OK(rh_session_run(session, &args, results, &why));
    assert_string_equal(backend.fetches, "3 2 1 ");
    assert_string_equal(backend.targets, "train ");
    assert_true(first->result == 1 && second->result == 2);
    assert_true(value_of(results[0]) == 3 && value_of(results[1]) == 2 &&
                value_of(results[2]) == 3);

    first->reads = "2";
    FAILS(fetch("3", NULL), RH_INVALID_ARGUMENT, "'2' was not fetched in this hook's before_run");
}

static void test_options_merge(void **state) {
    use_calculator();
    rh_backend_watch watches[] = {{"u", 0, "DebugIdentity", "file:///u"},
                                  {"v", 0, "DebugIdentity", "file:///v"}};
    add_asker((asker){.options = {.trace_level = RH_HARDWARE_TRACE,
                                  .timeout_millis = 10,
                                  .output_partition_graphs = 1,
                                  .watches = watches,
                                  .watch_count = 1}});
    add_asker((asker){.options = {.timeout_millis = 30, .report_allocations_on_oom = 2}});
    rh_run_options mine = {sizeof mine, RH_SOFTWARE_TRACE, 20, .watches = watches + 1,
                           .watch_count = 1};
    OK(rh_session_run(session, &(rh_run_args){sizeof(rh_run_args), .options = &mine}, NULL, &why));
    assert_int_equal(backend.options.trace_level, RH_HARDWARE_TRACE);
    assert_int_equal(backend.options.timeout_millis, 30);
    assert_true(backend.options.output_partition_graphs &&
                backend.options.report_allocations_on_oom);
    assert_string_equal(backend.watches, "v u ");
    assert_true(mine.trace_level == RH_SOFTWARE_TRACE && mine.watch_count == 1);
}

static rh_status run_unhooked(void *user, rh_run *run, rh_error *failure) {
    rh_run_args args = {sizeof args, (const char *[]){"step+100"}, .fetch_count = 1};
    rh_tensor value;
    for (int i = 0; i < 2; i++)
        OK(rh_session_run_unhooked(rh_run_session(run), &args, &value, &why));
    *(double *)user = value_of(value);
    return RH_OK;
}

static void test_a_hook_can_run_the_backend_without_hooks(void **state) {
    use_calculator();
    double seen = 0;
    OK(rh_add_hook(session, &(rh_hook){sizeof(rh_hook), &seen, .after_run = run_unhooked}, &why));
    asker *later = add_asker((asker){.fetch = "7", .target = "train"});
    OK(fetch("8", NULL));
    assert_true(seen == 101 && later->result == 7 && value_of(result) == 8);
    assert_string_equal(backend.fetches, "step+100 ");
}

static void test_results_can_feed_the_next_run_and_are_all_released(void **state) {
    use_calculator();
    result = scalar(0);
    for (int i = 0; i < 5; i++)
        OK(fetch("x+1", &(rh_feed){"x", result}));
    assert_true(value_of(result) == 5);
    assert_int_equal(backend.live_replies, 1);
    OK(close_session());
    assert_true(backend.live_replies == 0 && backend.destroyed == 1);
}

static void test_the_session_runs_on_after_a_backend_failure(void **state) {
    use_calculator();
    asker *hook = add_asker((asker){.options.trace_level = RH_FULL_TRACE});
    FAILS(fetch("nonsense", NULL), RH_NOT_FOUND, "no tensor 'nonsense'");
    FAILS(fetch("forgotten", NULL), RH_INTERNAL, "no valid tensor for 'forgotten'");
    assert_int_equal(hook->failures, 2);
    assert_false(rh_tracer_is_capturing(tracer) || rh_should_stop(session));
    OK(fetch("1", NULL));
    OK(close_session());
    assert_int_equal(backend.live_replies, 0);
}

static void test_end_of_input_is_a_clean_stop(void **state) {
    use_calculator();
    backend.next_failure = RH_OUT_OF_RANGE;
    assert_int_equal(fetch("1", NULL), RH_OUT_OF_RANGE);
    assert_true(rh_should_stop(session));
    OK(close_session());
    assert_string_equal(logged(), "");
}

static void test_a_backends_step_is_fetched(void **state) {
    use_calculator();
    backend.step = 40;
    assert_int_equal(rh_session_global_step(session), 40);
    backend.stride = 5;
    train(2);
    OK(fetch("1", NULL));
    assert_int_equal(rh_session_global_step(session), 50);
    FAILS(rh_session_set_global_step(session, 1, &why), RH_FAILED_PRECONDITION,
          "the backend keeps");
    backend.step_failure = RH_NOT_FOUND;
    FAILS(fetch("1", NULL), RH_NOT_FOUND, "cannot read the global step 'global_step'");
}

static void test_a_backend_without_a_step_has_its_runs_counted(void **state) {
    rh_backend vtable = calculator_vtable();
    vtable.global_step = NULL;
    OK(rh_session_set_backend(session, &vtable, &why));
    backend.stride = 5;
    train(3);
    assert_int_equal(rh_session_global_step(session), 3);
}

static void reenter(void) {
    const char *words = "the backend cannot re-enter";
    FAILS(rh_session_run(session, NULL, NULL, &why), RH_FAILED_PRECONDITION, words);
    FAILS(rh_session_run_unhooked(session, NULL, NULL, &why), RH_FAILED_PRECONDITION, words);
}

static void test_bad_backends_and_bad_arguments(void **state) {
    rh_backend vtable = calculator_vtable();
    vtable.run = NULL;
    FAILS(rh_session_set_backend(session, &vtable, &why), RH_INVALID_ARGUMENT, "run is NULL");
    assert_int_equal(backend.destroyed, 1);
    use_calculator();
    vtable = calculator_vtable();
    FAILS(rh_session_set_backend(session, &vtable, &why), RH_FAILED_PRECONDITION, "has a backend");

    FAILS(fetch(NULL, NULL), RH_INVALID_ARGUMENT, "the name of a fetch is NULL");
    FAILS(fetch("x", &(rh_feed){"x", {.dtype = RH_INT8}}), RH_INVALID_ARGUMENT,
          "feed 'x': the data is NULL for int8[]");
    rh_run_args args = {sizeof args, .fetch_count = 1};
    FAILS(rh_session_run(session, &args, NULL, &why), RH_INVALID_ARGUMENT, "results is NULL");
    FAILS(rh_session_run(session, &args, &result, &why), RH_INVALID_ARGUMENT, "fetches is NULL");
    args = (rh_run_args){sizeof args,
                         .options = &(rh_run_options){sizeof(rh_run_options), .trace_level = 9}};
    FAILS(rh_session_run(session, &args, NULL, &why), RH_INVALID_ARGUMENT,
          "9 is not a trace level");
    assert_int_equal(backend.runs, 0);
    backend.during_run = reenter;
    train(1);
}

static void test_a_run_in_three_parts_mixes_host_and_backend(void **state) {
    use_calculator();
    asker *hook = add_asker((asker){.fetch = "from_host"});
    double x = 0;
    rh_feed feed = {"x", {.data = &x, .dtype = RH_FLOAT64}};
    rh_run_args args = {sizeof args, (const char *[]){"x+1"}, 1, &feed, .feed_count = 1};
    OK(rh_step_begin_with(session, &args, &why));
    x = 4;
    OK(rh_step_publish_scalar(session, "from_host", 9, &why));
    OK(rh_step_run(session, &result, &why));
    FAILS(rh_step_run(session, &result, &why), RH_FAILED_PRECONDITION, "has had its run");
    OK(rh_step_end(session, &why));
    assert_true(value_of(result) == 5 && hook->result == 9);
}

static void test_a_plain_loop_publishes_what_is_wanted(void **state) {
    asker *hook = add_asker((asker){
        .name = "logger", .fetch = "loss", .feed = "rate", .fed = 0.5, .target = "evaluate"});
    assert_false(rh_step_wants(session, "loss"));
    OK(rh_step_begin(session, &why));
    assert_true(rh_step_wants(session, "loss") && rh_step_wants(session, "evaluate"));
    assert_false(rh_step_wants(session, "rate") || rh_step_wants(session, "other"));
    assert_true(value_of(*rh_step_get_feed(session, "rate")) == 0.5);
    assert_null(rh_step_get_feed(session, "loss"));
    float loss = 3;
    OK(rh_step_publish(session, "loss", &(rh_tensor){.data = &loss, .dtype = RH_FLOAT32}, &why));
    loss = 4;
    OK(rh_step_publish_scalar(session, "other", loss, &why));
    FAILS(rh_step_publish(session, "other", NULL, &why), RH_INVALID_ARGUMENT, "value 'other'");
    OK(rh_step_end(session, &why));
    assert_true(hook->result == 3);

    OK(rh_step_begin(session, &why));
    FAILS(rh_step_end(session, &why), RH_NOT_FOUND,
          "logger: 'loss' was wanted in this step, but the loop did not publish it");
}

static void test_a_steady_loop_allocates_nothing(void **state) {
    use_calculator();
    add_asker((asker){.fetch = "a", .feed = "a", .target = "train"});
    train(3);
    faults.count_allocations = true;
    train(100);
    assert_int_equal(faults.allocations, 0);
}

static rh_status read_feed_after_unhooked_runs(void *user, rh_run *run, rh_error *failure) {
    run_unhooked(user, run, failure);
    *(double *)user = value_of(rh_run_caller_args(run)->feeds[0].value);
    return RH_OK;
}

static void test_results_outlive_failed_runs_and_the_hooks_own(void **state) {
    use_calculator();
    double seen = 0;
    rh_hook hook = {sizeof hook, &seen, .before_run = read_feed_after_unhooked_runs,
                    .after_run = read_feed_after_unhooked_runs};
    OK(rh_add_hook(session, &hook, &why));
    rh_tensor initial;
    OK(rh_session_run_unhooked(
        session, &(rh_run_args){sizeof(rh_run_args), (const char *[]){"7"}, .fetch_count = 1},
        &initial, &why));
    OK(fetch("x+1", &(rh_feed){"x", initial}));
    assert_int_equal(fetch("nonsense", &(rh_feed){"x", result}), RH_NOT_FOUND);
    OK(fetch("x+1", &(rh_feed){"x", result}));
    assert_true(seen == 8 && value_of(result) == 9 && value_of(initial) == 7);
    OK(close_session());
    assert_int_equal(backend.live_replies, 0);
}

static rh_status ask_and_fail(void *user, rh_run *run, rh_error *failure) {
    ask(user, run, failure);
    return RH_INTERNAL;
}

static void test_a_failed_observer_leaves_no_trace_in_the_run(void **state) {
    use_calculator();
    asker plan = {
        .fetch = "1", .feed = "rate", .target = "t", .options.trace_level = RH_FULL_TRACE};
    OK(rh_add_hook(session,
                   &(rh_hook){sizeof(rh_hook), &plan, .observer = 1, .before_run = ask_and_fail},
                   &why));
    OK(fetch("1", NULL));
    assert_string_equal(format("%s|%s|%s", backend.fetches, backend.feeds, backend.targets),
                        "1 ||");
    assert_int_equal(backend.options.trace_level, RH_NO_TRACE);
}

static void test_a_step_that_skips_its_run_and_a_step_kept_twice(void **state) {
    use_calculator();
    rh_run_args args = {sizeof args, .targets = (const char *[]){"train"}, .target_count = 1};
    OK(rh_step_begin_with(session, &args, &why));
    FAILS(rh_step_end(session, &why), RH_FAILED_PRECONDITION, "had no rh_step_run");
    REOPEN(.initial_step = 5);
    rh_backend vtable = calculator_vtable();
    FAILS(rh_session_set_backend(session, &vtable, &why), RH_INVALID_ARGUMENT,
          "initial_step is set");
}

static void test_a_refused_name_is_put_down_to_its_hook(void **state) {
    use_calculator();
    add_asker((asker){"Fine", .fetch = "1"});
    add_asker((asker){"Typo", .fetch = "lsos"});
    FAILS(fetch("2", NULL), RH_NOT_FOUND, "Typo fetches 'lsos': no tensor");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_hooks_and_caller_feed_one_run),
        TEST(test_two_hooks_feed_one_name),
        TEST(test_a_hook_and_the_caller_feed_one_name),
        TEST(test_everybody_gets_their_own_results),
        TEST(test_options_merge),
        TEST(test_a_hook_can_run_the_backend_without_hooks),
        TEST(test_results_can_feed_the_next_run_and_are_all_released),
        TEST(test_the_session_runs_on_after_a_backend_failure),
        TEST(test_end_of_input_is_a_clean_stop),
        TEST(test_a_backends_step_is_fetched),
        TEST(test_a_backend_without_a_step_has_its_runs_counted),
        TEST(test_bad_backends_and_bad_arguments),
        TEST(test_a_run_in_three_parts_mixes_host_and_backend),
        TEST(test_a_plain_loop_publishes_what_is_wanted),
        TEST(test_a_steady_loop_allocates_nothing),
        TEST(test_results_outlive_failed_runs_and_the_hooks_own),
        TEST(test_a_failed_observer_leaves_no_trace_in_the_run),
        TEST(test_a_step_that_skips_its_run_and_a_step_kept_twice),
        TEST(test_a_refused_name_is_put_down_to_its_hook),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
