/* Each advisor, speaking and keeping quiet. */
#include "support/analysis.h"

#define FINDS(checker, text) assert_string_equal(findings(ADVICE(RH_CHECKER_##checker)), text)

static void test_a_healthy_run_draws_no_warning(void **state) {
    for (int step = 1; step <= 4; step++) {
        begin_traced_step();
        op("input", "WaitForInput", step == 1 ? 90000 : 50, NULL);
        op("BatchNorm_1", "BatchNorm", 5000 + 300 * step, NULL);
        analyze_step();
    }
    const char *text;
    rh_advice *advice = ADVICE(.checkers = 0);
    LACKS(findings(advice), "!");
    OK(rh_advice_text(advice, NULL, &text, &why));
    HAS(text, "ExpensiveOperationChecker\n  The op type BatchNorm takes 5.90 ms a step, 99.2% of "
              "the time.\n");
    HAS(text, "\nNothing looks wrong.\n");
    HAS(findings(ADVICE(.first_step = 1)), "!uneven_steps:input");
}

static void test_expensive_operations(void **state) {
    analyze_foreign(1, "/cpu:0 tiny T 10 0;");
    FINDS(EXPENSIVE_OPERATION, "");
    analyze_foreign(
        2, "/cpu:0 a/x A 10 500; /cpu:0 a/y B 600 300; /cpu:0 b C 1000 110; /cpu:0 c D 1200 90;");
    FINDS(EXPENSIVE_OPERATION, "costly_type:A=0.5 costly_type:B=0.3 costly_type:C=0.11 "
                               "costly_scope:a=0.8 costly_scope:b=0.11");
    assert_string_equal(findings(ADVICE(RH_CHECKER_EXPENSIVE_OPERATION, .top_count = 1)),
                        "costly_type:A=0.5 costly_scope:a=0.8");
}

static void test_costly_code_starts_where_the_calls_branch(void **state) {
    const char *const parts[] = {"small", "d", "c", "b", "a"};
    begin_traced_step();
    rh_span outer = rh_span_begin(tracer, "main", NULL);
    for (int64_t i = 0; i < 5; i++) {
        rh_span region = rh_span_begin(tracer, parts[i], NULL);
        op("op", "T", 1000 * i, NULL);
        rh_span_end(tracer, region);
    }
    rh_span_end(tracer, outer);
    analyze_step();
    FINDS(EXPENSIVE_OPERATION, "costly_type:T=1 costly_scope:main=1 costly_code:main/a=0.4 "
                               "costly_code:main/b=0.3 costly_code:main/c=0.2");
}

static void test_utilization(void **state) {
    analyze_foreign(1, "/cpu:0 a A 10 500;");
    FINDS(ACCELERATOR_UTILIZATION, "");
    /* Older names, no stream:all, and two kernels side by side. */
    analyze_foreign(2,
                    "/gpu:0 a A 100 5; /gpu:0/stream:1 a:A - 110 20; /gpu:0/stream:2 b:B - 120 20;"
                    "/gpu:0/memcpy c:Copy - 190 10; /gpu:1/stream:all d:D - 100 90; "
                    "/gpu:1/stream:3 d:D - 100 90;"
                    "/gpu:1 d D 90 1;");
    FINDS(ACCELERATOR_UTILIZATION, "!utilization:gpu:0=0.4 utilization:gpu:1=0.9");
    LACKS(findings(ADVICE(.min_utilization = 0.3)), "!");
}

static void add_graph(const char *text) {
    OK(rh_analyzer_add_graph(analyzer, text, strlen(text), &why));
}

static void test_operations(void **state) {
    const char *layout = "attr { key: 'data_format' value { s: 'NHWC' }}";
    add_graph(format("node { name: 'c' op: 'Conv2D' device: '/cpu:0' %s }", layout));
    FINDS(OPERATION, "");
    add_graph(format("node { name: 'BatchNorm/mul' op: 'Mul' } node { name: 'g' op: 'Conv2D' "
                     "device: '/device:GPU:0' %s }",
                     layout));
    FINDS(OPERATION, "!batch_norm:BatchNorm/mul=1 data_format:g=1");
    add_graph("node { name: 'BatchNorm/fused' op: 'FusedBatchNormV3' }");
    FINDS(OPERATION, "data_format:g=1");
}

static void test_only_input_that_nothing_hides_is_a_wait(void **state) {
    analyze_foreign(2, "/cpu:0 get IteratorGetNext 100 400; /cpu:0 m MatMul 110 990;");
    FINDS(JOB, "");
    begin_traced_step();
    rh_span whole = rh_span_begin(tracer, "train", "Call");
    rh_span region = rh_span_begin(tracer, "data", NULL);
    op("decode", "Jpeg", 490, NULL);
    rh_span_end(tracer, region);
    rh_span_describe(tracer, op("input", "MatMul", 510, NULL),
                     &(rh_op_details){sizeof(rh_op_details), .flops = 9});
    rh_span_end(tracer, whole);
    analyze_step();
    assert_string_equal(findings(ADVICE(RH_CHECKER_JOB, 1, 1)), "!input_wait:data=0.49");
    assert_string_equal(findings(ADVICE(RH_CHECKER_JOB, 1, 1, .max_lost_share = 0.5)), "");
    assert_string_equal(findings(ADVICE(RH_CHECKER_JOB, 1, 1, .input_regex = "jpeg")),
                        "!input_wait:data/decode=0.49");
}

static void test_a_call_hides_no_wait_and_a_scope_makes_none(void **state) {
    analyze_foreign(
        2, "/cpu:0 call StatefulPartitionedCall 100 1000; /cpu:0 get IteratorGetNext 110 600;"
           "/cpu:0 input/target_batch Sin 710 380;");
    FINDS(JOB, "!input_wait:get=0.6");
    const rh_row *call = row_named(VIEW(RH_VIEW_OP), "StatefulPartitionedCall");
    assert_true(call->total_us == 1000 && call->self_us == 20);
    begin_traced_step();
    op("target_batch", "Sin", 1000, NULL);
    analyze_step();
    assert_string_equal(findings(ADVICE(RH_CHECKER_JOB, 1, 1)), "");
}

static void test_a_fused_op_is_named_and_a_rare_one_is_spread_over_the_steps(void **state) {
    add_graph("node { name: 'r' op: 'Relu' }");
    analyze_foreign(2, "/cpu:0 r _FusedMatMul 100 900;");
    analyze_foreign(3, "/cpu:0 a Add 100 100;");
    assert_string_equal(
        rh_advice_report(ADVICE(.checkers = 0), 0)->evidence,
        "The op type Relu (run as _FusedMatMul) takes 450 us a step, 90.0% of the time.");
}

static void add_step(int64_t op_micros, int64_t gap_micros) {
    begin_traced_step();
    op("a", "A", 1000, NULL);
    op("b\x1b", "B", op_micros, NULL);
    advance_ns(1000 * gap_micros);
    analyze_step();
}

static void test_uneven_steps(void **state) {
    for (int i = 0; i < 5; i++)
        add_step(1000 + 100 * (i % 3), 0);
    FINDS(JOB, "");
    add_step(5000, 300);
    FINDS(JOB, "!uneven_steps:b\x1b=3");
    assert_string_equal(rh_advice_report(ADVICE(RH_CHECKER_JOB), 0)->evidence,
                        "Step 6 took 6.30 ms, which is 4.20 ms more than the median of the other "
                        "steps. Of that, 3.90 ms is in b\\x1b.");
    add_step(1000, 19000);
    FINDS(JOB, "!uneven_steps:=10");
    assert_string_equal(findings(ADVICE(RH_CHECKER_JOB, .uneven_factor = 11)), "");
}

static void test_one_shot_json_and_wrong_options(void **state) {
    static const char graph[] = "node { name: 'BatchNorm\"' op: 'Mul' }";
    rh_advice *advice;
    const char *text;
    OK(rh_advise(graph, sizeof graph - 1, NULL, 0, NULL, &advice, &why));
    OK(rh_advice_text(advice,
                      &(rh_output_options){sizeof(rh_output_options), .format = RH_OUTPUT_JSON},
                      &text, &why));
    HAS(text, "\"rule\": \"batch_norm\", \"level\": \"warning\", \"subject\": \"BatchNorm\\\"\"");
    HAS(text, "\"value\": 1, \"micros\": null}");
    rh_advice_destroy(advice);
    rh_advice_options options = {sizeof options, .checkers = 16};
    FAILS(rh_analyzer_advise(analyzer, &options, &advice, &why), RH_INVALID_ARGUMENT,
          "checkers is 16");
    options = (rh_advice_options){sizeof options, .uneven_factor = -1};
    FAILS(rh_analyzer_advise(analyzer, &options, &advice, &why), RH_INVALID_ARGUMENT,
          "uneven_factor is -1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_a_healthy_run_draws_no_warning),
        TEST(test_expensive_operations),
        TEST(test_costly_code_starts_where_the_calls_branch),
        TEST(test_utilization),
        TEST(test_operations),
        TEST(test_only_input_that_nothing_hides_is_a_wait),
        TEST(test_a_call_hides_no_wait_and_a_scope_makes_none),
        TEST(test_a_fused_op_is_named_and_a_rare_one_is_spread_over_the_steps),
        TEST(test_uneven_steps),
        TEST(test_one_shot_json_and_wrong_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
