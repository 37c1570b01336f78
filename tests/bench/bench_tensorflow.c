/* What the wrapper adds to a bare TF_SessionRun, on a graph so small that it can be seen. */
#include "demo.h"
#include "load.h"
#include "measure.h"

#include <runhook/tensorflow.h>

#include <stdio.h>

static tf_model model;
static rh_session *session;
static _Alignas(64) float x[4];
static const int64_t SHAPE[] = {4};

static TF_Operation *op(const char *name) {
    return TF_GraphOperationByName(model.graph, name);
}

/* The least that a C program could do: the names are looked up and the feed is made only once. */
static void run_directly(int64_t count, int fetch_count) {
    TF_Output feed = {op("x"), 0};
    TF_Output fetches[] = {{op("loss"), 0}, {op("runhook/global_step/read.after.train"), 0}};
    const TF_Operation *target = op("train");
    TF_Status *status = TF_NewStatus();
    TF_Tensor *input = TF_AllocateTensor(TF_FLOAT, SHAPE, 1, sizeof x);
    memcpy(TF_TensorData(input), x, sizeof x);
    for (int64_t i = 0; i < count; i++) {
        TF_Tensor *outputs[2];
        TF_SessionRun(model.session, NULL, &feed, &input, 1, fetches, outputs, fetch_count, &target,
                      1, NULL, status);
        if (TF_GetCode(status) != TF_OK)
            check(rh_error_set(&why, RH_INTERNAL, TF_Message(status)));
        for (int k = 0; k < fetch_count; k++)
            TF_DeleteTensor(outputs[k]);
    }
    TF_DeleteTensor(input);
    TF_DeleteStatus(status);
}

static void run_bare(int64_t count) {
    run_directly(count, 1);
}

static void run_bare_with_step(int64_t count) {
    run_directly(count, 2);
}

static void run_wrapped(int64_t count) {
    rh_feed feed = {"x", {x, RH_FLOAT32, 1, SHAPE, NULL}};
    rh_run_args args = {sizeof args, (const char *[]){"loss"},  1, &feed,
                        1,           (const char *[]){"train"}, 1, NULL};
    rh_tensor loss;
    for (int64_t i = 0; i < count; i++)
        check(rh_session_run(session, &args, &loss, &why));
}

static rh_session *open_session(const rh_profiler_options *profiler) {
    rh_session *made;
    check(rh_session_create(NULL, &made, &why));
    check(rh_tensorflow_attach(made, model.session, model.graph, &why));
    check(rh_add_profiler_hook(made, profiler, &why));
    return made;
}

static void compare(const char *title, const char *config) {
    model = tf_model_load(GRAPHS "/resource.pb", config);
    rh_profiler_options profiler = {sizeof profiler, "tensorflow", INT64_MAX, .skip_first_run = 1};
    session = open_session(&profiler);
    rh_run_args initialize = {sizeof initialize, .targets = (const char *[]){"init"},
                              .target_count = 1};
    check(rh_session_run_unhooked(session, &initialize, NULL, &why));

    /* The wrapper goes first, as it adds the node that reads the step. */
    work works[] = {
        {run_wrapped, .count = 20}, {run_bare, .count = 20}, {run_bare_with_step, .count = 20}};
    measure(works, 3, 5001);
    printf("%s\n", title);
    report("  bare TF_SessionRun", &works[1], NULL, NULL);
    report("  the same, fetching the global step too", &works[2], &works[1], "the bare run");
    report("  rh_session_run with an idle ProfilerHook", &works[0], &works[1], "the bare run");
    report_target("the time added in us", (works[0].ns - works[1].ns) / 1000, 2);
    check(rh_session_close(session, &why));

    /* With so large a factor nothing is saved, and only the tracing is left. */
    profiler.slow_step_factor = 1e9;
    session = open_session(&profiler);
    measure(works, 2, 501);
    report("  bare TF_SessionRun, again", &works[1], NULL, NULL);
    report("  with slow_step_factor, which traces each run", &works[0], &works[1], "the bare run");
    check(rh_session_close(session, &why));
    tf_model_free(&model);
}

/* The profiler would warn that it has captured nothing. */
static void ignore_message(void *user, int32_t level, const char *message) {
    (void)user, (void)level, (void)message;
}

int main(void) {
    rh_set_log_callback(ignore_message, NULL);
    compare("TensorFlow with its default threads", "");
    /* inter_op_parallelism_threads: -1 */
    compare("TensorFlow on the caller's thread", "\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
    return 0;
}
