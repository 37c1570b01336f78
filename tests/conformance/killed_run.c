/* Logs, profiles and checkpoints until it is killed, and prints what has been acknowledged.
 * usage: killed_run FOLDER TAG */
#include "demo.h"

#include <inttypes.h>
#include <stdio.h>

enum { OPS = 2000, WEIGHTS = 20000 };

static rh_status save(void *user, const char *path, int64_t step, rh_error *error) {
    (void)user;
    FILE *file = fopen(path, "wb");
    for (int i = 0; file && i < WEIGHTS; i++)
        fwrite(&step, sizeof step, 1, file);
    return file && fclose(file) == 0 ? RH_OK : rh_error_set(error, RH_UNAVAILABLE, path);
}

static rh_status restore(void *user, const char *path, int64_t step, rh_error *error) {
    (void)user, (void)path, (void)step, (void)error;
    return RH_OK;
}

static rh_status print_save(void *user, rh_session *session, int64_t step, const char *path,
                            rh_error *error) {
    (void)user, (void)session, (void)path, (void)error;
    printf("checkpoint %" PRId64 "\n", step);
    return RH_OK;
}

static void print_capture(void *user, const rh_capture *capture) {
    (void)user;
    printf("capture %s\n", capture->tag);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("started 0");
    rh_session *session;
    rh_writer *writer;
    rh_profiler_options profiler = {sizeof profiler, argv[1], 3, .on_capture = print_capture,
                                    .max_timelines = 3};
    rh_checkpoint_listener listener = {sizeof listener, .after_save = print_save};
    rh_checkpoint_saver_options saver = {sizeof saver,
                                         argv[1],
                                         5,
                                         .max_to_keep = 2,
                                         .resume = 1,
                                         .save = save,
                                         .restore = restore,
                                         .listeners = (const rh_checkpoint_listener *[]){&listener},
                                         .listener_count = 1};
    check(rh_session_create(&(rh_session_options){sizeof(rh_session_options), .strict = 1},
                            &session, &why));
    check(rh_add_profiler_hook(session, &profiler, &why));
    check(rh_add_checkpoint_saver_hook(session, &saver, &why));
    check(rh_writer_open(argv[1], NULL, &writer, &why));

    rh_tracer *tracer = rh_session_tracer(session);
    for (int64_t count = 1;; count++) {
        check(rh_step_begin(session, &why));
        for (int i = 0; i < OPS; i++)
            rh_span_end(tracer, rh_span_begin(tracer, "op", "Work"));
        check(rh_write_scalar(writer, argv[2], (double)count, count, &why));
        printf("scalar %" PRId64 "\n", count);
        check(rh_step_end(session, &why));
    }
}
