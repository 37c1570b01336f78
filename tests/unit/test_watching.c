/* Offering tensors to hooks, and DumpingDebug. tests/conformance has TensorFlow read the dumps. */
#include "support/calculator.h"
#include "support/faults.h"
#include "support/files.h"
#include "support/harness.h"

#include <math.h>
#include <sys/stat.h>

static const char *seen;

static rh_status offer(const char *name, const char *type, double value) {
    return rh_step_offer(session, name, type, &(rh_tensor){&value, .dtype = RH_FLOAT64}, &why);
}

static rh_status watch_layers(void *user, rh_run *run, rh_error *error) {
    return rh_session_global_step(session) == 1 ? RH_OK
                                                : rh_run_set_watch(run, "layer[0-9]", user, error);
}

static rh_status note_tensor(void *user, const rh_node *node, const rh_tensor *value,
                             rh_error *error) {
    seen = format("%s%s/%d=%g ", seen, node->name, (int)node->slot, value_of(*value));
    assert_int_equal(rh_step_end(session, NULL), RH_FAILED_PRECONDITION);
    assert_false(rh_step_is_watched(session, NULL, NULL));
    return value_of(*value) < 0 ? rh_error_set(error, RH_INTERNAL, "negative") : RH_OK;
}

static void add_watcher(const char *type_regex, int64_t observer) {
    seen = "";
    rh_hook hook = {sizeof hook,          format("%s", type_regex),   .name = "Mine",
                    .observer = observer, .before_run = watch_layers, .see_tensor = note_tensor};
    OK(rh_add_hook(session, &hook, &why));
}

static void test_a_hook_sees_what_it_watches_in_that_run(void **state) {
    add_watcher("Mat.*", false);
    OK(offer("layer1", "MatMul", 9));
    for (int step = 1; step <= 3; step++) {
        OK(rh_step_begin(session, &why));
        assert_int_equal(rh_step_is_watched(session, "layer1", "MatMul"), step != 2);
        OK(offer("layer1:2", "MatMul", step));
        OK(offer("layer1", "Relu", 9));
        OK(offer("layer10", "MatMul", 9));
        OK(rh_step_end(session, &why));
    }
    assert_string_equal(seen, "layer1/2=1 layer1/2=3 ");
}

static void test_an_offer_that_nobody_watches_allocates_nothing(void **state) {
    run_steps(1);
    faults.count_allocations = true;
    OK(rh_step_begin(session, &why));
    OK(offer("a:1", NULL, 1));
    OK(rh_step_end(session, &why));
    assert_int_equal(faults.allocations, 0);
}

static void test_failures(void **state) {
    add_watcher("", true);
    OK(rh_step_begin(session, &why));
    FAILS(rh_step_offer(session, "layer1", NULL, &(rh_tensor){0}, &why), RH_INVALID_ARGUMENT,
          "tensor 'layer1'");
    OK(offer("layer1", NULL, -1));
    OK(offer("layer2", NULL, 2));
    OK(rh_step_end(session, &why));
    assert_string_equal(seen, "layer1/0=-1 ");
    FAILS(close_session(), RH_INTERNAL, "Mine: negative");

    REOPEN(.initial_step = 0);
    add_watcher("", false);
    OK(rh_step_begin(session, &why));
    FAILS(offer("layer1", NULL, -1), RH_INTERNAL, "Mine: negative");
    FAILS(rh_step_end(session, &why), RH_INTERNAL, "Mine: negative");

    REOPEN(.initial_step = 0);
    add_watcher("(", false);
    FAILS(rh_step_begin(session, &why), RH_INVALID_ARGUMENT, "Mine: type_regex '('");
}

static void offer_from_backend(void) {
    OK(offer("layer1", NULL, (double)backend.runs));
}

static void test_a_backend_offers_in_hooked_runs_only(void **state) {
    use_calculator();
    backend.during_run = offer_from_backend;
    add_watcher("", false);
    rh_run_args args = {sizeof args, .targets = (const char *[]){"other"}, .target_count = 1};
    OK(rh_step_begin_with(session, &args, &why));
    OK(rh_session_run_unhooked(session, &args, NULL, &why));
    OK(rh_step_run(session, NULL, &why));
    OK(rh_step_end(session, &why));
    HAS_TIMES(seen, "layer1", 1);
}

/* ---- DumpingDebug ---- */

static void step_offering(double a, double b, double c) {
    OK(rh_step_begin(session, &why));
    OK(offer("a", "A", a));
    OK(offer("s/b", "B", b));
    OK(offer("c", "C", c));
    OK(rh_step_end(session, &why));
}

static const char *device_folder(void) {
    const char *runs = list_files("dump", "run_");
    return format("dump/%s/_tfdbg_device_,device_CPU_0",
                  strrchr(runs, ' ') ? strrchr(runs, ' ') + 1 : runs);
}

static void test_only_runs_that_go_wrong_are_dumped_and_read_back(void **state) {
    OK(ADD_HOOK(dumping_debug, "dump", .type_regex = "A|B", .only_non_finite = 1));
    step_offering(1, 2, NAN);
    assert_string_equal(list_files("dump", ""), "");
    step_offering(3, -INFINITY, 4);
    step_offering(5, 6, 7);
    HAS_TIMES(list_files("dump", ""), "run_", 1);
    HAS(logged(),
        "W DumpingDebug: 's/b' is the first tensor of step 2 that is not finite; see dump\n");

    rh_reader *reader;
    const rh_record *record;
    OK(rh_reader_open(
        format("%s/%s", device_folder(), list_files(device_folder(), "a_0_DebugIdentity_")),
        &reader, &why));
    OK(rh_reader_next(reader, &record, &why));
    assert_true(record->kind == RH_RECORD_DUMPED_TENSOR && record->step == 2 &&
                value_of(*record->tensor) == 3);
    assert_string_equal(record->tag, "a:0");
    rh_reader_close(reader);
}

static void test_what_waits_in_memory_is_bounded(void **state) {
    OK(ADD_HOOK(dumping_debug, "dump", .only_non_finite = 1, .max_held_bytes = 200));
    step_offering(1, 2, NAN);
    assert_string_equal(list_files(device_folder(), "a_"), "");
    assert_string_equal(list_files(device_folder(), "s"), "s");
    HAS(logged(), "that lacks its first 1 tensors; see max_held_bytes");
}

static void test_dumping_stops_at_the_limit_and_training_goes_on(void **state) {
    OK(ADD_HOOK(dumping_debug, "dump", .max_bytes = 18 * 4096));
    for (int step = 0; step < 5; step++)
        step_offering(1, 2, 3);
    HAS_TIMES(list_files("dump", ""), "run_", 2);
    HAS(list_files(device_folder(), "_tfdbg_graph_"), "hash");
    assert_string_equal(list_files(device_folder(), "c_"), "");
    HAS_TIMES(logged(),
              "E DumpingDebug: the dump in 'dump' has reached max_bytes, 73728, so nothing more",
              1);
    FAILS(close_session(), RH_RESOURCE_EXHAUSTED, "max_bytes");
}

static void test_at_the_limit_the_bad_tensor_goes_first(void **state) {
    OK(ADD_HOOK(dumping_debug, "dump", .max_bytes = 9 * 4096, .only_non_finite = 1));
    step_offering(1, 2, NAN);
    HAS(list_files(device_folder(), "c_"), "c_0_");
    HAS(read_file(format("%s/../_tfdbg_incomplete", device_folder()), NULL),
        "has reached max_bytes");
    FAILS(close_session(), RH_RESOURCE_EXHAUSTED, "max_bytes");
}

static void test_a_full_disk_leaves_no_torn_file(void **state) {
    OK(ADD_HOOK(dumping_debug, .output_dir = "dump"));
    OK(rh_step_begin(session, &why));
    faults = (fault_plan){.disk_is_limited = true, .disk_room = 20};
    OK(offer("a", "A", 1));
    faults.disk_is_limited = false;
    OK(rh_step_abort(session, NULL, &why));
    assert_string_equal(list_files(device_folder(), "a_"), "");
    FAILS(close_session(), RH_RESOURCE_EXHAUSTED, "No space left");
}

static void test_wrong_options_and_roots(void **state) {
    FAILS(rh_add_dumping_debug_hook(session, NULL, &why), RH_INVALID_ARGUMENT,
          "output_dir is required");
    FAILS(ADD_HOOK(dumping_debug, "dump", .name_regex = "["), RH_INVALID_ARGUMENT,
          "name_regex '['");
    assert_int_equal(mkdir("used", 0777), 0);
    write_file("used/.hidden", "");
    FAILS(ADD_HOOK(dumping_debug, .output_dir = "used"), RH_FAILED_PRECONDITION,
          "'used' is not empty");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_a_hook_sees_what_it_watches_in_that_run),
        TEST(test_an_offer_that_nobody_watches_allocates_nothing),
        TEST(test_failures),
        TEST(test_a_backend_offers_in_hooked_runs_only),
        TEST(test_only_runs_that_go_wrong_are_dumped_and_read_back),
        TEST(test_what_waits_in_memory_is_bounded),
        TEST(test_dumping_stops_at_the_limit_and_training_goes_on),
        TEST(test_at_the_limit_the_bad_tensor_goes_first),
        TEST(test_a_full_disk_leaves_no_torn_file),
        TEST(test_wrong_options_and_roots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
