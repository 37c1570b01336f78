/* Threads, signals, fork and sudden death. */
#include "support/files.h"
#include "support/harness.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t start_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
    return thread;
}

static void *record_1000(void *argument) {
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < 1000; i++)
        span_of("op", "Work", 1);
    return NULL;
}

static void test_threads_start_and_exit_inside_a_capture(void **state) {
    for (int capture = 0; capture < 2; capture++) {
        begin_traced_step();
        rh_span region = rh_span_begin(tracer, "main", NULL);
        for (int wave = 0; wave < 2; wave++) {
            pthread_t threads[] = {start_thread(record_1000, NULL),
                                   start_thread(record_1000, NULL)};
            pthread_join(threads[0], NULL);
            pthread_join(threads[1], NULL);
        }
        rh_span_end(tracer, region);
        const char *timeline = timeline_of(end_traced_step());
        HAS_TIMES(timeline, "{\"name\":\"op\",\"op\":\"Work\"", 4000);
        HAS_TIMES(timeline, "{\"name\":\"worker\"}", 4);
    }
}

static void *end_span(void *span) {
    advance_ns(3000);
    rh_span_end(tracer, *(rh_span *)span);
    return NULL;
}

static void test_another_thread_may_end_a_span(void **state) {
    begin_traced_step();
    rh_span span = rh_span_begin(tracer, "transfer", NULL);
    pthread_join(start_thread(end_span, &span), NULL);
    span_of("next", "T", 1000);
    const char *timeline = timeline_of(end_traced_step());
    assert_true(number_in(line_with(timeline, "transfer"), "dur") == 3);
    HAS(timeline, "{\"name\":\"next\",");
}

static atomic_bool has_started, stopping;
static atomic_long recorded;

static void *record_until_stopped(void *argument) {
    has_started = true;
    while (!stopping) {
        rh_span span = rh_span_begin(argument, "racer", "Race");
        rh_span_describe(argument, span, &(rh_op_details){sizeof(rh_op_details), .flops = 7});
        rh_span_end(argument, span);
        recorded += span != 0;
    }
    return NULL;
}

static void test_captures_start_stop_and_close_under_a_recording_thread(void **state) {
    REOPEN(.max_spans = 500);
    stopping = false;
    pthread_t thread = start_thread(record_until_stopped, tracer);
    for (int capture = 0; capture < 30; capture++) {
        begin_traced_step();
        for (long seen = recorded; recorded < seen + 3 && span_of("probe", NULL, 1);)
            usleep(100);
        const char *timeline = timeline_of(end_traced_step());
        if (strstr(timeline, "Race"))
            HAS(line_with(timeline, "Race"), "{\"name\":\"racer\",\"op\":\"Race\"");
    }
    begin_traced_step();
    assert_int_equal(close_session(), RH_FAILED_PRECONDITION);
    stopping = true;
    pthread_join(thread, NULL);
    assert_true(recorded > 0);
}

static void *write_500(void *tag) {
    rh_writer *writer;
    rh_status status = rh_writer_open("logs", NULL, &writer, NULL);
    for (int step = 0; step < 500 && status == RH_OK; step++)
        status = rh_write_scalar(writer, tag, 1, step, NULL);
    return rh_writer_close(writer, NULL) || status ? tag : NULL;
}

static void test_threads_share_an_event_file(void **state) {
    pthread_t threads[] = {start_thread(write_500, format("a")),
                           start_thread(write_500, format("b"))};
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    HAS_TIMES(read_events("logs"), "a@", 500);
    HAS_TIMES(read_events("logs"), "b@", 500);
}

static void stop_session(int number) {
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it is async-signal-safe */
    rh_request_stop(session);
}

static void test_a_signal_handler_may_request_a_stop(void **state) {
    signal(SIGUSR2, stop_session);
    OK(rh_step_begin(session, &why));
    raise(SIGUSR2);
    OK(rh_step_end(session, &why));
    assert_true(rh_should_stop(session));
    signal(SIGUSR2, SIG_DFL);
}

/* Returns the child's wait status. A hang ends in SIGALRM. */
static int in_child(bool (*work)(rh_writer *), rh_writer *writer) {
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(!work(writer));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static bool write_and_die(rh_writer *writer) {
    return rh_writer_open("logs", NULL, &writer, NULL) == RH_OK &&
           rh_write_scalar(writer, "x", 1, 1, NULL) == RH_OK && raise(SIGKILL) == 0;
}

static void test_one_scalar_and_then_kill_9(void **state) {
    assert_int_equal(WTERMSIG(in_child(write_and_die, NULL)), SIGKILL);
    assert_string_equal(read_events("logs"), "[ version x@1 ]");
}

static bool drop_inherited_handles(rh_writer *writer) {
    rh_writer *own = NULL;
    for (int i = 0; i < 1000; i++)
        span_of("child", "T", 1);
    return rh_write_scalar(writer, "inherited", 1, 1, &why) == RH_FAILED_PRECONDITION &&
           strstr(why.message, "inherited through fork") &&
           rh_writer_flush(writer, 0, NULL) == RH_FAILED_PRECONDITION &&
           rh_step_end(session, NULL) == RH_FAILED_PRECONDITION && rh_should_stop(session) &&
           rh_writer_open("logs", NULL, &own, NULL) == RH_OK &&
           rh_write_scalar(own, "own", 1, 1, NULL) == RH_OK &&
           rh_writer_close(own, NULL) == RH_OK && rh_writer_close(writer, NULL) == RH_OK &&
           close_session() == RH_OK && rh_session_create(NULL, &session, NULL) == RH_OK &&
           rh_step_begin(session, NULL) == RH_OK;
}

static void test_fork_with_events_queued_and_a_capture_running(void **state) {
    rh_writer *writer;
    OK(rh_writer_open("logs", &(rh_writer_options){sizeof(rh_writer_options), .max_queue = 10},
                      &writer, &why));
    rh_profiler_options options = {sizeof options, "logs", .save_steps = 1};
    OK(rh_add_profiler_hook(session, &options, &why));
    OK(rh_write_scalar(writer, "queued", 1, 1, &why));
    OK(rh_step_begin(session, &why));
    span_of("parent", "T", 1);
    assert_int_equal(in_child(drop_inherited_handles, writer), 0);
    OK(rh_step_end(session, &why));
    OK(rh_writer_close(writer, &why));
    assert_string_equal(read_events("logs"), "[ version queued@1 graph step_1 ][ version own@1 ]");
    assert_string_equal(list_files("logs", "timeline"), "timeline-1.json");
    LACKS(read_file("logs/timeline-1.json", NULL), "child");
}

static void *record_one(void *argument) {
    span_of("op", "Work", 1);
    rh_span_begin(tracer, "never ended", NULL);
    return NULL;
}

static void test_threads_come_and_go_by_the_thousand(void **state) {
    for (int capture = 0; capture < 2; capture++) {
        begin_traced_step();
        for (int wave = 0; wave < 250; wave++) {
            pthread_t threads[4];
            for (size_t i = 0; i < COUNT_OF(threads); i++)
                threads[i] = start_thread(record_one, NULL);
            for (size_t i = 0; i < COUNT_OF(threads); i++)
                pthread_join(threads[i], NULL);
        }
        HAS_TIMES(timeline_of(end_traced_step()), "\"op\":\"Work\"", 1000);
    }
}

static void test_spans_outlive_their_session(void **state) {
    OK(ADD_HOOK(profiler, "logs", 1));
    OK(rh_step_begin(session, &why));
    rh_span span = rh_span_begin(tracer, "open", "T");
    assert_true(span);
    FAILS(close_session(), RH_FAILED_PRECONDITION, "step");
    pthread_join(start_thread(end_span, &span), NULL);
    rh_span_describe(tracer, span, &(rh_op_details){sizeof(rh_op_details), .flops = 7});
    rh_span_end(tracer, span);
    assert_int_equal(rh_span_begin(tracer, "late", "T"), 0);
}

static atomic_long written;

static void *write_until_stopped(void *writer) {
    while (!stopping && written < 5000) {
        rh_writer *second = NULL;
        if (rh_writer_open("logs", NULL, &second, NULL) ||
            rh_write_scalar(writer, "parent", 1, 1, NULL) || rh_writer_close(second, NULL))
            return writer;
        written++;
    }
    while (!stopping)
        usleep(1000);
    return NULL;
}

static bool profile_in_child(rh_writer *inherited) {
    span_of("child", "T", 1);
    rh_writer_close(inherited, NULL);
    close_session();
    return rh_session_create(NULL, &session, NULL) == RH_OK &&
           ADD_HOOK(profiler, "children", 1) == RH_OK && rh_step_begin(session, NULL) == RH_OK &&
           rh_span_begin(rh_session_tracer(session), "own", "T") &&
           rh_step_end(session, NULL) == RH_OK && close_session() == RH_OK;
}

static void ignore_message(void *user, int32_t level, const char *message) {}

static void test_fork_while_others_record_write_and_export(void **state) {
    enum { FORKS = 20 };
    rh_writer *writer;
    rh_set_log_callback(ignore_message, NULL);
    REOPEN(.max_spans = 500);
    OK(rh_writer_open("logs", NULL, &writer, &why));
    OK(ADD_HOOK(profiler, "logs", 1, .background = 1, .max_queue = FORKS));
    has_started = stopping = false;
    pthread_t threads[] = {start_thread(record_until_stopped, tracer),
                           start_thread(write_until_stopped, writer)};
    /* A sanitizer holds locks of its own while a thread starts or ends. */
    run_steps(1);
    while (!has_started || written == 0 || access("logs/timeline-1.json", F_OK) != 0)
        usleep(100);
    int failures = 0;
    for (int i = 0; i < FORKS; i++) {
        OK(rh_step_begin(session, &why));
        span_of("parent", "T", 1);
        failures += in_child(profile_in_child, writer) != 0;
        OK(rh_step_end(session, &why));
    }
    stopping = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    assert_int_equal(failures, 0);
    OK(close_session());
    OK(rh_writer_close(writer, &why));
    HAS_TIMES(read_events("logs"), "parent@", (int)written);
    HAS_TIMES(list_files("logs", "timeline"), "timeline", FORKS + 1);
    HAS_TIMES(read_events("children"), "step_1", FORKS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_threads_start_and_exit_inside_a_capture),
        TEST(test_another_thread_may_end_a_span),
        TEST(test_captures_start_stop_and_close_under_a_recording_thread),
        TEST(test_threads_share_an_event_file),
        TEST(test_a_signal_handler_may_request_a_stop),
        TEST(test_one_scalar_and_then_kill_9),
        TEST(test_fork_with_events_queued_and_a_capture_running),
        TEST(test_threads_come_and_go_by_the_thousand),
        TEST(test_spans_outlive_their_session),
        TEST(test_fork_while_others_record_write_and_export),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
