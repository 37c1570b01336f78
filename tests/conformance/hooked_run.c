/* Our half of test_tensorflow_hooks.py. It is a program of its own because libtensorflow and
 * Python's TensorFlow cannot share a process. Each run takes a quarter of a second by its clock.
 *
 * usage: hooked_run GRAPH LOGS START STEPS COUNTER SUMMARY LOGGING CHECKPOINT PROFILER
 * The last five are intervals in steps. With a START of -1, it resumes from LOGS. */
#include "demo.h"
#include "load.h"

#include <runhook/tensorflow.h>

#include <stdio.h>
#include <stdlib.h>

static int64_t now_ns = 1700000000000000000;

static int64_t read_clock(void *user) {
    (void)user;
    return now_ns;
}

static void print_line(void *user, int32_t level, const char *message) {
    (void)user;
    (void)level;
    puts(message);
}

int main(int argc, char **argv) {
    enum { START, STEPS_TO_RUN, COUNTER, SUMMARY, LOGGING, CHECKPOINT, PROFILER, NUMBERS };
    int64_t number[NUMBERS];
    if (argc != 3 + NUMBERS)
        return 2;
    for (int i = 0; i < NUMBERS; i++)
        number[i] = strtoll(argv[3 + i], NULL, 10);
    const char *logs = argv[2];
    rh_set_log_callback(print_line, NULL);
    tf_model model = tf_model_load(argv[1], "");
    rh_session *session;
    check(rh_session_create(&(rh_session_options){sizeof(rh_session_options), .clock = read_clock},
                            &session, &why));
    check(rh_tensorflow_attach(session, model.session, model.graph, &why));

    rh_step_counter_options counter = {sizeof counter, number[COUNTER], .output_dir = logs};
    rh_summary_saver_options summary = {sizeof summary, (const char *[]){"summaries"}, 1,
                                        number[SUMMARY], .output_dir = logs};
    rh_logging_tensor_options logging = {sizeof logging, (const char *[]){"loss"}, 1,
                                         .every_steps = number[LOGGING]};
    rh_stop_at_step_options stop = {sizeof stop, .num_steps = number[STEPS_TO_RUN]};
    rh_checkpoint_saver_options saver = {sizeof saver, logs, number[CHECKPOINT], .max_to_keep = 3,
                                         .resume = 1};
    rh_profiler_options profiler = {sizeof profiler, logs, number[PROFILER], .skip_first_run = 1};
    check(rh_add_step_counter_hook(session, &counter, &why));
    check(rh_add_summary_saver_hook(session, &summary, &why));
    check(rh_add_logging_tensor_hook(session, &logging, &why));
    check(rh_add_stop_at_step_hook(session, &stop, &why));
    check(rh_add_checkpoint_saver_hook(session, &saver, &why));
    check(rh_add_profiler_hook(session, &profiler, &why));

    rh_feed start = {"start", {.data = &number[START], .dtype = RH_INT64}};
    rh_run_args initialize = {sizeof initialize,          NULL, 0,   &start, 1,
                              (const char *[]){"set_up"}, 1,    NULL};
    if (number[START] >= 0)
        check(rh_session_run_unhooked(session, &initialize, NULL, &why));
    rh_run_args train = {sizeof train, .targets = (const char *[]){"train"}, .target_count = 1};
    for (; !rh_should_stop(session); now_ns += 250000000)
        check(rh_session_run(session, &train, NULL, &why));
    printf("stopped at %lld\n", (long long)rh_session_global_step(session));
    check(rh_session_close(session, &why));
    tf_model_free(&model);
    return 0;
}
