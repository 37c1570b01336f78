/* Whole runs and oversized input on a 128 KiB stack, which is what musl gives a thread. */
#include "support/files.h"
#include "support/harness.h"

#include <pthread.h>
#include <unistd.h>

static rh_status (*work)(void);

static void *run_work(void *status) {
    *(rh_status *)status = work();
    return NULL;
}

static rh_status on_small_stack(rh_status (*given)(void)) {
    pthread_attr_t attributes;
    pthread_t thread;
    rh_status status = RH_UNKNOWN;
    work = given;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, (size_t)128 * 1024), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run_work, &status), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return status;
}

static const char *repeated(const char *start, const char *piece, size_t times) {
    char *text = scratch(strlen(start) + times * strlen(piece) + 1);
    char *end = stpcpy(text, start);
    while (times-- > 0)
        end = stpcpy(end, piece);
    return text;
}

static rh_status save(void *user, const char *path, int64_t step, rh_error *failure) {
    write_file(path, "weights");
    return RH_OK;
}

static rh_status train(void) {
    RHI_TRY(ADD_HOOK(profiler, "logs", 1, .show_memory = 1, .gzip = 1, .report_at_end = 1,
                     .environment = "SETTINGS"));
    RHI_TRY(ADD_HOOK(dumping_debug, "dumps"));
    RHI_TRY(ADD_HOOK(checkpoint_saver, "logs", 1, .save = save));
    RHI_TRY(rh_step_begin(session, &why));
    for (int i = 0; i < 5000; i++)
        rh_span_begin(tracer, "nested", NULL);
    span_of("op", "T", 1);
    rh_tensor value = {(const float[]){1, 2}, RH_FLOAT32, 2, (const int64_t[]){1, 2}, NULL};
    RHI_TRY(rh_step_offer(session, "x", "T", &value, &why));
    RHI_TRY(rh_write_histogram(fake, "h", &value, NULL, 1, &why));
    RHI_TRY(rh_write_image(fake, "i", &value, NULL, 1, &why));
    RHI_TRY(rh_step_end(session, &why));
    return close_session();
}

static void test_a_whole_run(void **state) {
    setenv("SETTINGS", repeated("", "gzip, ", 50000), 1);
    OK(on_small_stack(train));
    HAS(list_files("logs", ""), "ckpt-1");
    HAS(list_files("logs", ""), "timeline-1.json.gz");
}

static void test_a_huge_setting(void **state) {
    setenv("SETTINGS", repeated("", "x", 1000000), 1);
    FAILS(on_small_stack(train), RH_INVALID_ARGUMENT, "xxx");
    setenv("SETTINGS", repeated("save_steps=", "9", 1000000), 1);
    FAILS(on_small_stack(train), RH_INVALID_ARGUMENT, "save_steps");
}

static rh_status find_latest(void) {
    char path[64];
    return rh_checkpoint_latest(".", path, sizeof path, NULL, &why);
}

static void test_a_huge_checkpoint_state(void **state) {
    write_file("checkpoint", repeated("", "all_model_checkpoint_paths: 'model-1'\n", 50000));
    OK(on_small_stack(find_latest));
    assert_int_equal(truncate("checkpoint", (off_t)1 << 36), 0);
    FAILS(on_small_stack(find_latest), RH_INVALID_ARGUMENT, "has more than");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_a_whole_run),
        TEST(test_a_huge_setting),
        TEST(test_a_huge_checkpoint_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
