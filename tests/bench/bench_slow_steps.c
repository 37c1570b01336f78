/* The demo's training step under its usual profiler, and with slow_step_factor too. Whole runs
 * differ by more than that costs, so the two take turns step by step. Every step counts, with its
 * export. */
#include "demo.h"
#include "measure.h"
#include "model.h"

#include <stdio.h>

enum { RUNS = 4 };

static void count_slow(void *count, const rh_capture *capture) {
    *(int *)count += strcmp(capture->reason, "slow") == 0;
}

int main(void) {
    static batch examples;
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof examples.images / sizeof(float); i++)
        ((float *)examples.images)[i] = random_uniform(&seed);
    rh_session *sessions[2];
    int slow_steps = 0;
    for (int i = 0; i < 2; i++) {
        rh_profiler_options options = {sizeof options,
                                       i ? "always" : "usual",
                                       PROFILE_EVERY,
                                       .show_memory = 1,
                                       .on_capture = count_slow,
                                       .user = &slow_steps,
                                       .slow_step_factor = i ? 3 : 0};
        check(rh_session_create(NULL, &sessions[i], &why));
        check(rh_add_profiler_hook(sessions[i], &options, &why));
    }
    model net;
    model_init(&net, NULL);

    double total_ns[2] = {0};
    for (int turn = 0; turn < 2 * RUNS * STEPS; turn++) {
        int i = (turn + 1) / 2 % 2; /* each goes first as often as second */
        net.tracer = rh_session_tracer(sessions[i]);
        int64_t start = rh_tracer_now(NULL);
        check(rh_step_begin(sessions[i], &why));
        model_gradients(&net, &examples);
        model_update(&net, 1e-6F);
        check(rh_step_end(sessions[i], &why));
        total_ns[i] += (double)(rh_tracer_now(NULL) - start);
    }
    printf("%-52s %10.2f us\n", "the demo's step", total_ns[0] / (RUNS * STEPS) / 1000);
    printf("%-52s %10.2f us  %d slow steps saved\n", "the same with slow_step_factor 3",
           total_ns[1] / (RUNS * STEPS) / 1000, slow_steps);
    report_target("the slowdown in percent", 100 * (total_ns[1] / total_ns[0] - 1), 1);
    for (int i = 0; i < 2; i++)
        check(rh_session_close(sessions[i], &why));
    model_free(&net);
    return 0;
}
