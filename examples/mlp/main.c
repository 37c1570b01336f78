/* Trains a small network in plain C, with its profile and its curves going to one folder. */
#include "demo.h"
#include "loader.h"
#include "model.h"

#include <stdio.h>

int main(int argc, char **argv) {
    const char *logs = argc > 1 ? argv[1] : "logs/mlp";
    setvbuf(stdout, NULL, _IOLBF, 0);
    dataset train;
    dataset test;
    dataset_load(&train, &test);

    /* A session runs hooks around each step. This one's only hook is the profiler. */
    rh_session *session;
    check(rh_session_create(NULL, &session, &why));
    rh_profiler_options profiler = RH_PROFILER_OPTIONS_INIT;
    profiler.output_dir = logs;
    profiler.save_steps = PROFILE_EVERY;
    profiler.show_memory = 1;
    check(rh_add_profiler_hook(session, &profiler, &why));

    /* This writer shares the profiler's event file, because it has the same folder. */
    rh_writer *writer;
    check(rh_writer_open(logs, NULL, &writer, &why));
    check(rh_write_session_log(writer, RH_SESSION_START, NULL, 1, &why));

    /* The model and the loader mark their work with spans. Those cost next to nothing, except in
     * the steps that the profiler captures. */
    model net;
    model_init(&net, rh_session_tracer(session));
    loader *batches = loader_start(&train, 1, rh_session_tracer(session));

    for (int64_t step = 1; step <= STEPS && !rh_should_stop(session); step++) {
        check(rh_step_begin(session, &why));
        float learning_rate = 0.2F * (1 - (float)step / (STEPS + 1));
        double loss = model_train(&net, loader_next(batches), learning_rate);
        check(rh_write_scalar(writer, "loss", loss, step, &why));
        check(rh_step_end(session, &why));

        if (step % TEST_EVERY == 0)
            report_accuracy(writer, step, model_accuracy(&net, &test));
    }

    loader_stop(batches);
    check(rh_writer_close(writer, &why));
    check(rh_session_close(session, &why));
    model_free(&net);
    dataset_free(&train);
    dataset_free(&test);
    print_how_to_open(logs);
    return 0;
}
