/* Runs a graph under a debug hook, for the tests that judge it with Python's TensorFlow. It runs
 * the target "init", and then prints FETCH four times. A dump gets only the first and the third.
 *
 * usage: debugged_run GRAPH FETCH dump FOLDER
 *        debugged_run GRAPH FETCH send|hide ADDRESS OP_LOG */
#include "demo.h"
#include "load.h"

#include <runhook/grpc.h>
#include <runhook/tensorflow.h>

#include <stdio.h>

static int32_t watch_odd_runs(void *user, rh_run *run, rh_watch_patterns *patterns) {
    (void)user;
    (void)patterns;
    return rh_session_global_step(rh_run_session(run)) % 2 == 0;
}

static void add_streaming_hook(rh_session *session, char **argv) {
    static char op_log[1 << 20];
    FILE *file = fopen(argv[5], "rb");
    rh_tensorboard_debug_options options = {
        sizeof options, argv[4], .skip_source = strcmp(argv[3], "hide") == 0,
        .op_log = {op_log, file ? fread(op_log, 1, sizeof op_log, file) : 0}};
    if (file)
        fclose(file);
    check(rh_add_tensorboard_debug_hook(session, &options, &why));
}

int main(int argc, char **argv) {
    if (argc < 5)
        return 2;
    tf_model model = tf_model_load(argv[1], "");
    rh_session *session;
    check(rh_session_create(NULL, &session, &why));
    check(rh_tensorflow_attach(session, model.session, model.graph, &why));
    rh_dumping_debug_options dump = {sizeof dump, argv[4], .watch = watch_odd_runs};
    if (argc == 5)
        check(rh_add_dumping_debug_hook(session, &dump, &why));
    else
        add_streaming_hook(session, argv);

    rh_run_args init = {sizeof init, .targets = (const char *[]){"init"}, .target_count = 1};
    check(rh_session_run_unhooked(session, &init, NULL, &why));
    rh_feed feed = {"x", {&(float){1}, .dtype = RH_FLOAT32}};
    rh_run_args args = {sizeof args, (const char *[]){argv[2]}, 1, &feed, .feed_count = 1};
    for (int run = 0; run < 4; run++) {
        rh_tensor result;
        double value;
        check(rh_session_run(session, &args, &result, &why));
        check(rh_tensor_to_doubles(&result, &value, 1, &why));
        printf("%g\n", value);
    }
    check(rh_session_close(session, &why));
    tf_model_free(&model);
    return 0;
}
