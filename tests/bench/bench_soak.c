/* Ten million steps with periodic captures. It fails unless memory and open files stay flat and
 * each timeline lies where the wall clock says. How long it takes plays no part. */
#include "demo.h"

#include <dirent.h>
#include <ftw.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SOAK_STEPS = 10000000, CAPTURE_EVERY = 10000, SPANS = 4 };

static int64_t step_began_ns;
static int64_t worst_error_ns;
static int64_t captures;

static int64_t wall_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* A step must start between the loop's readings of the wall clock on either side of its start. */
static void check_time(void *step_is_open_ns, const rh_capture *capture) {
    static const char key[] = "\"base_time_ns\":";
    char text[16384] = "";
    FILE *file = fopen(capture->timeline_path, "r");
    const char *found = file && fread(text, 1, sizeof text - 1, file) ? strstr(text, key) : NULL;
    if (!found || fclose(file) != 0)
        check(rh_error_set(&why, RH_DATA_LOSS, capture->timeline_path));
    int64_t base =
        found ? strtoll(found + strlen(key) + strspn(found + strlen(key), "\""), NULL, 10) : 0;
    int64_t early = step_began_ns - base;
    int64_t late = base - *(int64_t *)step_is_open_ns;
    int64_t error = early > late ? early : late;
    worst_error_ns = error > worst_error_ns ? error : worst_error_ns;
    captures++;
}

typedef struct usage {
    size_t heap;
    long resident_pages, files;
} usage;

/* glibc counts the freed blocks in a thread's cache as in use, and how many there are depends on
 * timing. The cache can be turned off only as a program starts. */
static void restart_without_malloc_cache(char **argv) {
    static const char wanted[] = "glibc.malloc.tcache_count=0";
    const char *tunables = getenv("GLIBC_TUNABLES");
    if (tunables && strcmp(tunables, wanted) == 0)
        return;
    if (setenv("GLIBC_TUNABLES", wanted, 1) == 0)
        execv("/proc/self/exe", argv);
    perror("cannot restart with GLIBC_TUNABLES");
    exit(2);
}

static usage measure_usage(void) {
    struct mallinfo2 heap = mallinfo2();
    usage now = {.heap = heap.uordblks + heap.hblkhd};
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (file && fgets(line, sizeof line, file))
        now.resident_pages = strtol(line + strcspn(line, " "), NULL, 10);
    if (file)
        fclose(file);
    DIR *listing = opendir("/proc/self/fd");
    while (listing && readdir(listing))
        now.files++;
    if (listing)
        closedir(listing);
    return now;
}

static rh_status save(void *user, const char *path, int64_t step, rh_error *error) {
    (void)user, (void)step;
    FILE *file = fopen(path, "w");
    return file && fclose(file) == 0 ? RH_OK : rh_error_set(error, RH_UNAVAILABLE, path);
}

static void ignore_message(void *user, int32_t level, const char *message) {
    (void)user, (void)level, (void)message;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

int main(int argc, char **argv) {
    (void)argc;
    restart_without_malloc_cache(argv);
    char logs[] = "soak-XXXXXX";
    if (!mkdtemp(logs))
        return 2;
    rh_set_log_callback(ignore_message, NULL);
    int64_t step_is_open_ns = 0;
    rh_session *session;
    check(rh_session_create(&(rh_session_options){sizeof(rh_session_options), .strict = 1},
                            &session, &why));
    /* With failure_steps, every step is recorded. */
    rh_profiler_options profiler = {sizeof profiler,
                                    logs,
                                    CAPTURE_EVERY,
                                    .on_capture = check_time,
                                    .user = &step_is_open_ns,
                                    .report_at_end = 1,
                                    .failure_steps = 2,
                                    .max_timelines = 5};
    rh_summary_saver_options summaries = {sizeof summaries, (const char *[]){"loss"}, 1,
                                          .save_steps = 100, .output_dir = logs};
    rh_step_counter_options counter = {sizeof counter, 1000, .output_dir = logs};
    rh_checkpoint_saver_options saver = {sizeof saver, logs, SOAK_STEPS / 100, .save = save};
    check(rh_add_profiler_hook(session, &profiler, &why));
    check(rh_add_summary_saver_hook(session, &summaries, &why));
    check(rh_add_step_counter_hook(session, &counter, &why));
    check(rh_add_checkpoint_saver_hook(session, &saver, &why));

    rh_tracer *tracer = rh_session_tracer(session);
    usage early = {0};
    for (int64_t step = 0; step < SOAK_STEPS; step++) {
        step_began_ns = wall_ns();
        check(rh_step_begin(session, &why));
        step_is_open_ns = wall_ns();
        for (int i = 0; i < SPANS; i++)
            rh_span_end(tracer, rh_span_begin(tracer, "layer/op", "Work"));
        check(rh_step_publish_scalar(session, "loss", 1, &why));
        check(rh_step_end(session, &why));
        if (step + 1 == SOAK_STEPS / 10)
            early = measure_usage();
    }
    usage late = measure_usage();
    check(rh_session_close(session, &why));
    nftw(logs, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    double growth = (double)late.heap / (double)early.heap;
    printf("ten million steps and %lld captures, against the first million\n", (long long)captures);
    printf("  %.3f x the heap, %.3f x the resident memory, %ld more open files\n", growth,
           (double)late.resident_pages / (double)early.resident_pages, late.files - early.files);
    printf("  no timeline is off the wall clock by more than %.1f us\n",
           (double)worst_error_ns / 1000);
    /* One block lost at each capture, or at each checkpoint, is more than 2%. */
    return captures != SOAK_STEPS / CAPTURE_EVERY || !(growth < 1.02) ||
           late.files != early.files || worst_error_ns > 1000000;
}
