/* One captured step, for bench_export.py. It prints the seconds and the bytes of memory that the
 * capture took, from the end of the step until its files are written.
 *
 * usage: bench_capture FOLDER SHOW_MEMORY chain|backprop|overlap OPS   ops that are spans
 *        bench_capture FOLDER SHOW_MEMORY backend FILE                 a backend's RunMetadata
 *        bench_capture FOLDER SHOW_MEMORY command PROGRAM [ARG...]     a whole program instead */
#include "demo.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void name_op(char name[32], int64_t op) {
    snprintf(name, 32, "layer%05d/op%d", (int)(op / 4), (int)(op % 4));
}

/* Each op reads the last. Unless it is a chain, those of the second half read their mirror image
 * too. */
static void record_ops(rh_tracer *tracer, int64_t count, const char *shape) {
    int overlap = strcmp(shape, "overlap") == 0;
    int mirrors = strcmp(shape, "chain") != 0;
    int64_t start = rh_tracer_now(tracer);
    for (int64_t op = 0; op < count; op++) {
        char names[3][32];
        name_op(names[0], op);
        name_op(names[1], op - 1);
        name_op(names[2], count - 1 - op);
        int64_t begin = start + 3000 * op;
        rh_span_times times = {sizeof times, begin,
                               .end_ns = begin + (overlap ? 3000 * count : 2000)};
        rh_op_output output = {RH_FLOAT32, 2, (const int64_t[]){64, 256}, 65536, NULL};
        rh_op_details details = {sizeof details,
                                 NULL,
                                 (const char *[]){names[1], names[2]},
                                 (size_t)(op > 0) + (mirrors && op > count / 2),
                                 &output,
                                 .output_count = 1};
        rh_span_describe(tracer, rh_span_add(tracer, names[0], "MatMul", &times), &details);
    }
}

static rh_status answer(void *user, const rh_run_args *args, rh_reply *reply, rh_error *error) {
    (void)args, (void)error;
    reply->run_metadata = *(rh_bytes *)user;
    return RH_OK;
}

static rh_bytes read_whole(const char *path) {
    enum { LARGEST = 1 << 28 };
    void *data = allocate(LARGEST, 1);
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(data, 1, LARGEST, file) : 0;
    if (!file || fclose(file) != 0)
        check(rh_error_set(&why, RH_NOT_FOUND, path));
    return (rh_bytes){data, size};
}

/* getrusage would include the process that started this one. */
static long peak_bytes(void) {
    char line[128];
    long peak = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = 1024 * strtol(line + 6, NULL, 10);
    }
    if (file)
        fclose(file);
    return peak;
}

static int time_command(char **command) {
    int64_t start = rh_tracer_now(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execv(command[0], command);
        _exit(127);
    }
    int status = -1;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    printf("%f %ld\n", (double)(rh_tracer_now(NULL) - start) / 1e9, 1024 * usage.ru_maxrss);
    return status != 0;
}

int main(int argc, char **argv) {
    if (argc < 5)
        return 2;
    if (strcmp(argv[3], "command") == 0)
        return time_command(argv + 4);
    static rh_bytes run_metadata;
    int is_backend = strcmp(argv[3], "backend") == 0;
    if (is_backend)
        run_metadata = read_whole(argv[4]);
    rh_session *session;
    check(rh_session_create(NULL, &session, &why));
    check(rh_session_set_backend(
        session, &(rh_backend){sizeof(rh_backend), &run_metadata, .run = answer}, &why));
    rh_profiler_options options = {sizeof options, argv[1], 1, .show_memory = *argv[2] == '1'};
    check(rh_add_profiler_hook(session, &options, &why));

    check(rh_step_begin(session, &why));
    if (is_backend)
        check(rh_step_run(session, NULL, &why));
    else
        record_ops(rh_session_tracer(session), strtoll(argv[4], NULL, 10), argv[3]);
    long before = peak_bytes();
    int64_t start = rh_tracer_now(NULL);
    check(rh_step_end(session, &why));
    check(rh_session_close(session, &why));
    printf("%f %ld\n", (double)(rh_tracer_now(NULL) - start) / 1e9, peak_bytes() - before);
    return 0;
}
