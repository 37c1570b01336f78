/* Fails each allocation of a whole run in turn. The sanitizers watch for leaks. */
#include "support/calculator.h"
#include "support/faults.h"
#include "support/files.h"
#include "support/harness.h"

static void record_spans(void) {
    rh_span region = rh_span_begin(tracer, "block#k=v#", NULL);
    rh_op_output output = {RH_FLOAT32, 1, (const int64_t[]){2}, 8, NULL};
    rh_op_details details = {sizeof details,   "gpu", (const char *[]){"op\xff"}, 1, &output,
                             .output_count = 1};
    for (int i = 0; i < 3; i++) {
        rh_span_describe(tracer, span_of("op\xff", "T", 10), &details);
        rh_span_add(tracer, "kernel", "T",
                    &(rh_span_times){sizeof(rh_span_times), EPOCH_NS - i, EPOCH_NS + 9 - i,
                                     .device = "gpu"});
    }
    rh_span_end(tracer, region);
}

static rh_status whole_run(const char *logs, rh_writer **writer) {
    rh_profiler_options profiler = {sizeof profiler, logs, 1, .show_memory = 1};
    rh_writer_options options = {sizeof options, .filename_suffix = ".x"};
    rh_backend vtable = calculator_vtable();
    backend.during_run = record_spans;
    backend.run_metadata = (rh_bytes){"\x0a\x0a\x0a\x08\x0a\x01x\x12\x03\x0a\x01n", 12};
    rh_feed feed = {"x", scalar(1)};
    rh_run_args args = {sizeof args, (const char *[]){"x+1"},   1, &feed,
                        1,           (const char *[]){"train"}, 1, NULL};
    rh_tensor result;

    RHI_TRY(rh_session_create(NULL, &session, &why));
    tracer = rh_session_tracer(session);
    RHI_TRY(rh_session_set_backend(session, &vtable, &why));
    RHI_TRY(rh_add_profiler_hook(session, &profiler, &why));
    RHI_TRY(rh_writer_open(logs, &options, writer, &why));
    for (int step = 1; step <= 2; step++) {
        RHI_TRY(rh_session_run(session, &args, &result, &why));
        RHI_TRY(rh_write_scalar(*writer, "x\xff", value_of(result), step, &why));
    }
    return close_session();
}

static void test_each_allocation_fails_in_turn(void **state) {
    OK(close_session());
    long failing = 0;
    for (bool reached = true; reached;) {
        const char *logs = format("%ld", ++failing);
        rh_writer *writer = NULL;
        faults = (fault_plan){.count_allocations = true, .failing_allocation = failing};
        rh_status status = whole_run(logs, &writer);
        reached = faults.allocations >= failing;
        faults.count_allocations = false;
        if (status != RH_OK)
            FAILS(status, RH_RESOURCE_EXHAUSTED, "out of memory");
        else
            assert_string_equal(list_files(logs, "timeline"), "timeline-1.json timeline-2.json");
        close_session();
        OK(rh_writer_close(writer, &why));
        assert_int_equal(backend.live_replies, 0);
    }
    assert_true(failing > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_each_allocation_fails_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
