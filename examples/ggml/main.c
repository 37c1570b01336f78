/* Trains a small network with ggml's optimizer, and profiles each node that ggml computes. */
#include "dataset.h"
#include "demo.h"

#include <runhook/ggml.h>

#include <ggml-cpu.h>
#include <ggml-opt.h>
#include <stdio.h>

enum { HIDDEN = 128 };

typedef struct network {
    ggml_backend_t backend;
    ggml_backend_sched_t scheduler;
    struct ggml_context *fixed, *computed;
    ggml_backend_buffer_t memory;
    ggml_opt_context_t optimizer;
} network;

static batch examples;

/* ---- Plain ggml ---- */

static struct ggml_tensor *parameter(network *net, const char *layer, const char *name,
                                     int64_t columns, int64_t rows) {
    struct ggml_tensor *tensor = ggml_new_tensor_2d(net->fixed, GGML_TYPE_F32, columns, rows);
    ggml_set_param(tensor);
    return ggml_format_name(tensor, "%s/%s", layer, name);
}

/* A slash in a name makes a scope in TensorBoard. */
static struct ggml_tensor *dense(network *net, const char *layer, struct ggml_tensor *input,
                                 int64_t width) {
    struct ggml_tensor *weights = parameter(net, layer, "weights", input->ne[0], width);
    struct ggml_tensor *biases = parameter(net, layer, "biases", width, 1);
    struct ggml_tensor *product = ggml_mul_mat(net->computed, weights, input);
    ggml_format_name(product, "%s/matmul", layer);
    return ggml_format_name(ggml_add(net->computed, product, biases), "%s/add", layer);
}

static void build(network *net) {
    net->backend = ggml_backend_cpu_init();
    ggml_backend_cpu_set_n_threads(net->backend, 1);
    net->scheduler =
        ggml_backend_sched_new(&net->backend, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, true);
    struct ggml_init_params room = {.mem_size = 4 << 20, .no_alloc = true};
    net->fixed = ggml_init(room);
    net->computed = ggml_init(room);

    struct ggml_opt_params params =
        ggml_opt_default_params(net->scheduler, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY);
    params.ctx_compute = net->computed;
    params.inputs =
        ggml_set_name(ggml_new_tensor_2d(net->fixed, GGML_TYPE_F32, PIXELS, BATCH), "images");
    struct ggml_tensor *hidden =
        ggml_relu(net->computed, dense(net, "layer1", params.inputs, HIDDEN));
    params.outputs = dense(net, "layer2", ggml_set_name(hidden, "layer1/relu"), CLASSES);

    net->memory = ggml_backend_alloc_ctx_tensors(net->fixed, net->backend);
    ggml_backend_buffer_clear(net->memory, 0);
    const char *weights[] = {"layer1/weights", "layer2/weights"};
    for (uint64_t i = 0; i < 2; i++) {
        struct ggml_tensor *tensor = ggml_get_tensor(net->fixed, weights[i]);
        random_weights(tensor->data, (size_t)tensor->ne[0], (size_t)tensor->ne[1], i);
    }
    net->optimizer = ggml_opt_init(params);
}

static void destroy(network *net) {
    ggml_opt_free(net->optimizer);
    ggml_backend_buffer_free(net->memory);
    ggml_free(net->computed);
    ggml_free(net->fixed);
    ggml_backend_sched_free(net->scheduler);
    ggml_backend_free(net->backend);
}

static void evaluate(const network *net, bool learn, ggml_opt_result_t result) {
    float labels[BATCH][CLASSES] = {{0}};
    for (size_t row = 0; row < BATCH; row++)
        labels[row][examples.labels[row]] = 1;
    ggml_opt_alloc(net->optimizer, learn);
    ggml_backend_tensor_set(ggml_opt_inputs(net->optimizer), examples.images, 0,
                            sizeof examples.images);
    ggml_backend_tensor_set(ggml_opt_labels(net->optimizer), labels, 0, sizeof labels);
    ggml_opt_eval(net->optimizer, result);
}

static double train_on(const network *net, const dataset *train, int64_t step) {
    ggml_opt_result_t result = ggml_opt_result_init();
    dataset_sample(train, step, &examples);
    evaluate(net, true, result);
    double loss;
    ggml_opt_result_loss(result, &loss, NULL);
    ggml_opt_result_free(result);
    return loss;
}

static double accuracy_on(const network *net, const dataset *test) {
    ggml_opt_result_t result = ggml_opt_result_init();
    for (size_t first = 0; first < test->count; first += BATCH) {
        dataset_slice(test, first, &examples);
        evaluate(net, false, result);
    }
    double accuracy;
    ggml_opt_result_accuracy(result, &accuracy, NULL);
    ggml_opt_result_free(result);
    return accuracy;
}

/* ---- With runhook ---- */

int main(int argc, char **argv) {
    const char *logs = argc > 1 ? argv[1] : "logs/ggml";
    dataset train;
    dataset test;
    dataset_load(&train, &test);
    network net;
    build(&net);

    rh_session *session;
    check(rh_session_create(NULL, &session, &why));
    rh_writer *writer = profile_into(logs, session);

    /* These two calls make each node a span. */
    rh_ggml_observer *observer;
    check(rh_ggml_observer_create(rh_session_tracer(session), NULL, NULL, &observer, &why));
    ggml_backend_sched_set_eval_callback(net.scheduler, rh_ggml_eval_callback, observer);

    for (int64_t step = 1; step <= STEPS; step++) {
        check(rh_step_begin(session, &why));
        check(rh_write_scalar(writer, "loss", train_on(&net, &train, step), step, &why));
        check(rh_step_end(session, &why));
        if (step % TEST_EVERY == 0)
            report_accuracy(writer, step, accuracy_on(&net, &test));
    }

    destroy(&net);
    rh_ggml_observer_destroy(observer);
    check(rh_writer_close(writer, &why));
    check(rh_session_close(session, &why));
    dataset_free(&train);
    dataset_free(&test);
    print_how_to_open(logs);
    return 0;
}
