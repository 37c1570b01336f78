/* The observer as llama.cpp's cb_eval, on a one-layer model with random weights. */
#include "support/files.h"
#include "support/harness.h"

#include <runhook/ggml.h>

#include <gguf.h>
#include <llama.h>

enum { WIDTH = 32, HIDDEN = 64, WORDS = 16, TOKENS = 4 };

/* Returns the number of parameters. */
static int64_t write_model(const char *path) {
    struct gguf_context *file = gguf_init_empty();
    gguf_set_val_str(file, "general.architecture", "llama");
    gguf_set_val_str(file, "tokenizer.ggml.model", "none");
    gguf_set_val_u32(file, "llama.vocab_size", WORDS);
    gguf_set_val_u32(file, "llama.context_length", 256);
    gguf_set_val_u32(file, "llama.embedding_length", WIDTH);
    gguf_set_val_u32(file, "llama.feed_forward_length", HIDDEN);
    gguf_set_val_u32(file, "llama.block_count", 1);
    gguf_set_val_u32(file, "llama.attention.head_count", 1);
    gguf_set_val_f32(file, "llama.attention.layer_norm_rms_epsilon", 1e-5F);

    static const struct {
        const char *name;
        int64_t columns, rows;
    } tensors[] = {{"token_embd", WIDTH, WORDS},    {"output_norm", WIDTH, 1},
                   {"output", WIDTH, WORDS},        {"blk.0.attn_norm", WIDTH, 1},
                   {"blk.0.attn_q", WIDTH, WIDTH},  {"blk.0.attn_k", WIDTH, WIDTH},
                   {"blk.0.attn_v", WIDTH, WIDTH},  {"blk.0.attn_output", WIDTH, WIDTH},
                   {"blk.0.ffn_norm", WIDTH, 1},    {"blk.0.ffn_gate", WIDTH, HIDDEN},
                   {"blk.0.ffn_up", WIDTH, HIDDEN}, {"blk.0.ffn_down", HIDDEN, WIDTH}};
    struct ggml_context *context = ggml_init((struct ggml_init_params){1 << 20, NULL, false});
    int64_t parameters = 0;
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        struct ggml_tensor *tensor =
            ggml_new_tensor_2d(context, GGML_TYPE_F32, tensors[i].columns, tensors[i].rows);
        for (int64_t k = 0; k < ggml_nelements(tensor); k++, parameters++)
            ((float *)tensor->data)[k] = (float)random_below(100) / 1000;
        gguf_add_tensor(file, ggml_format_name(tensor, "%s.weight", tensors[i].name));
    }
    assert_true(gguf_write_to_file(file, path, false));
    gguf_free(file);
    ggml_free(context);
    return parameters;
}

static void test_a_decode_is_profiled_and_its_result_unchanged(void **state) {
    int64_t parameters = write_model("model.gguf");
    struct llama_model_params on_cpu = llama_model_default_params();
    on_cpu.n_gpu_layers = 0;
    struct llama_model *model = llama_model_load_from_file("model.gguf", on_cpu);
    assert_non_null(model);

    rh_ggml_observer *observer;
    OK(rh_ggml_observer_create(tracer, NULL, NULL, &observer, &why));
    struct llama_context_params params = llama_context_default_params();
    params.cb_eval = rh_ggml_eval_callback;
    params.cb_eval_user_data = observer;
    params.n_threads = params.n_threads_batch = 1;
    struct llama_context *context = llama_init_from_model(model, params);

    float scores[3];
    const char *timelines[3] = {NULL};
    for (int run = 0; run < 3; run++) {
        llama_memory_clear(llama_get_memory(context), true);
        if (run > 0)
            begin_traced_step();
        assert_int_equal(
            llama_decode(context, llama_batch_get_one((llama_token[]){1, 2, 3, 4}, TOKENS)), 0);
        scores[run] = llama_get_logits_ith(context, -1)[0];
        if (run > 0)
            timelines[run] = timeline_of(end_traced_step());
    }
    assert_true(scores[0] > 0);
    assert_float_equal(scores[0], scores[2], 1e-6);

    for (int run = 1; run < 3; run++) {
        const char *query = line_with(timelines[run], "\"input0\":\"blk.0.attn_q.weight\"");
        HAS(query, "{\"name\":\"Qcur-0\",\"op\":\"MUL_MAT\"");
        assert_true(number_in(query, "flops") == 2 * WIDTH * WIDTH * TOKENS);
        double counted = 0;
        for (const char *at = timelines[run]; (at = strstr(at, "\"parameters\"")) != NULL; at++)
            counted += number_in(at, "parameters");
        assert_true(counted == (double)parameters);
    }
    llama_free(context);
    llama_model_free(model);
    rh_ggml_observer_destroy(observer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_a_decode_is_profiled_and_its_result_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
