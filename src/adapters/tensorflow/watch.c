#include "adapters/tensorflow/watch.h"

#include "adapters/tensorflow/tensors.h"
#include "base/number.h"
#include "base/tensor.h"
#include "base/text.h"

#include <runhook/debug.h>

#include <stdlib.h>

typedef struct chooser {
    rhi_tf_watch *watch;
    rh_session *session;
    TF_Session *tf_session;
    const rhi_tf_graph *tf;
    const rh_run_args *args;
    const rhi_tf_plan *plan;
    rhi_tf_ops run;
    int64_t *depths; /* by position in `run` */
} chooser;

static const char *name_of(rhi_tf_watch *watch, TF_Output output) {
    watch->name.size = 0;
    rhi_buffer_printf(&watch->name, "%s:%d", TF_OperationName(output.oper), output.index);
    return rhi_buffer_string(&watch->name);
}

/* ---- TensorFlow 1's loops and branches, inside which nothing can be fetched ---- */

static int64_t *depth_of(const chooser *state, TF_Operation *op) {
    uint32_t position = rhi_interner_find(&state->run.addresses, &op, sizeof(void *));
    return position == RHI_NONE ? NULL : &state->depths[position];
}

static bool is_kind(TF_Operation *op, const char *kind) {
    const char *type = TF_OperationOpType(op);
    return strcmp(rhi_starts_with(type, "Ref") ? type + strlen("Ref") : type, kind) == 0;
}

/* How many of them are around the op's outputs. Its inputs have had their turn. */
static bool set_depth(const chooser *state, TF_Operation *op) {
    int control_count = TF_OperationNumControlInputs(op);
    int data_count = TF_OperationNumInputs(op);
    TF_Operation **inputs =
        rhi_new_array((size_t)control_count + (size_t)data_count, sizeof(void *));
    if (!inputs)
        return false;
    TF_OperationGetControlInputs(op, inputs, control_count);
    for (int i = 0; i < data_count; i++)
        inputs[control_count + i] = TF_OperationInput((TF_Input){op, i}).oper;
    int64_t depth = 0;
    bool is_of_loop = false;
    for (int i = 0; i < control_count + data_count; i++) {
        const int64_t *inner = depth_of(state, inputs[i]);
        depth = rhi_max(depth, inner ? *inner : 0);
        is_of_loop |= i >= control_count &&
                      (is_kind(inputs[i], "LoopCond") || is_kind(inputs[i], "NextIteration"));
    }
    free(inputs);
    depth += is_kind(op, "Enter") || (is_kind(op, "Switch") && !is_of_loop);
    depth -= depth > 0 && (is_kind(op, "Exit") || (is_kind(op, "Merge") && !is_of_loop));
    *depth_of(state, op) = depth;
    return true;
}

/* ---- Choosing ---- */

/* In a run of its own, as the step may change it in place. One that has no value yet is left out.
 */
static rh_status read_variable(const chooser *state, TF_Operation *variable, rh_tensor *value,
                               rh_error *error) {
    TF_Output reader;
    bool is_ordered;
    RHI_TRY(rhi_tf_read_after(state->tf, &(rhi_tf_ops){0}, variable, &reader, &is_ordered, error));
    TF_Tensor *tensor = NULL;
    TF_SessionRun(state->tf_session, NULL, NULL, NULL, 0, &reader, &tensor, 1, NULL, 0, NULL,
                  state->tf->status);
    if (rhi_tf_result(state->tf, NULL) != RH_OK)
        return RH_OK;
    rh_status status = rhi_tf_view_of_tensor(tensor, &state->watch->arena, value, error);
    if (status != RH_OK || rh_tensor_count(value) < 0)
        value->dtype = 0;
    else if (!rhi_tensor_copy(value, &state->watch->arena, value))
        status = RHI_NO_MEMORY(error);
    TF_DeleteTensor(tensor);
    return status;
}

/* The variable whose very memory the op gives out, or NULL. */
static TF_Operation *variable_behind(TF_Operation *op) {
    bool is_plain_read = rhi_tf_is_op(op, "Identity") && TF_OperationNumControlInputs(op) == 0;
    TF_Operation *source = is_plain_read ? TF_OperationInput((TF_Input){op, 0}).oper : op;
    return rhi_tf_is_variable(source) && (source == op || !rhi_tf_is_op(source, "VarHandleOp"))
               ? source
               : NULL;
}

static rh_status consider(const chooser *state, TF_Output output, rh_error *error) {
    rhi_tf_watch *watch = state->watch;
    rhi_tf_watched entry = {.output = output};
    for (size_t i = 0; i < state->args->feed_count; i++) {
        if (rhi_tf_is_among(output, &state->plan->feeds[i], 1))
            entry.value = state->args->feeds[i].value;
    }
    const int64_t *depth = depth_of(state, output.oper);
    TF_Operation *variable = entry.value.dtype ? NULL : variable_behind(output.oper);
    bool can_be_had = entry.value.dtype ||
                      (depth && *depth == 0 &&
                       (variable || rhi_dtype_from_tensorflow((int32_t)rhi_tf_value_type(output))));
    if (!can_be_had || !rh_step_is_watched(state->session, name_of(watch, output),
                                           TF_OperationOpType(output.oper)))
        return rhi_buffer_status(&watch->name, error);
    if (variable)
        RHI_TRY(read_variable(state, variable, &entry.value, error));
    if (variable && !entry.value.dtype)
        return RH_OK;
    if (!RHI_PUSH(&watch->tensors, entry) ||
        (!entry.value.dtype && !RHI_PUSH(&watch->fetches, output)))
        return RHI_NO_MEMORY(error);
    return RH_OK;
}

/* A graph lists its ops in the order they were added, and so each after its inputs. */
static rh_status choose(chooser *state, rh_error *error) {
    TF_Operation *op;
    for (size_t position = 0; (op = TF_GraphNextOperation(state->tf->graph, &position)) != NULL;) {
        if (rhi_starts_with(TF_OperationName(op), "runhook/"))
            continue;
        if (depth_of(state, op) && !set_depth(state, op))
            return RHI_NO_MEMORY(error);
        for (int slot = 0; slot < TF_OperationNumOutputs(op); slot++)
            RHI_TRY(consider(state, (TF_Output){op, slot}, error));
    }
    return RH_OK;
}

rh_status rhi_tf_watch_prepare(rhi_tf_watch *watch, rh_session *session, TF_Session *tf_session,
                               const rhi_tf_graph *tf, const rh_run_args *args,
                               const rhi_tf_plan *plan, size_t fetch_count, rh_error *error) {
    chooser state = {watch, session, tf_session, tf, args, .plan = plan};
    for (size_t i = 0; i < fetch_count; i++) {
        state.run.failed |= !RHI_PUSH(&watch->fetches, plan->fetches[i]);
        if (i < args->fetch_count &&
            !rhi_tf_is_among(plan->fetches[i], plan->feeds, args->feed_count))
            rhi_tf_ops_add(&state.run, plan->fetches[i].oper);
    }
    for (size_t i = 0; i < args->target_count; i++)
        rhi_tf_ops_add(&state.run, rhi_unconst(plan->targets[i]));
    rhi_tf_add_ancestors(&state.run, plan->feeds, args->feed_count);
    state.depths = rhi_new_array(state.run.addresses.entries.count, sizeof *state.depths);
    rh_status status =
        state.depths && !state.run.failed ? choose(&state, error) : RHI_NO_MEMORY(error);
    free(state.depths);
    rhi_tf_ops_free(&state.run, NULL);
    return status;
}

rh_status rhi_tf_watch_offer(rhi_tf_watch *watch, rh_session *session, TF_Tensor *const *fetched,
                             rh_error *error) {
    for (size_t i = 0; i < watch->tensors.count; i++) {
        rhi_tf_watched entry = watch->tensors.items[i];
        const TF_Tensor *tensor = entry.value.dtype ? NULL : *fetched++;
        if (tensor)
            RHI_TRY(rhi_tf_view_of_tensor(tensor, &watch->arena, &entry.value, error));
        if (rh_tensor_count(&entry.value) >= 0)
            RHI_TRY(rh_step_offer(session, name_of(watch, entry.output),
                                  TF_OperationOpType(entry.output.oper), &entry.value, error));
    }
    return RH_OK;
}

void rhi_tf_watch_free(rhi_tf_watch *watch) {
    free(watch->tensors.items);
    free(watch->fetches.items);
    rhi_arena_free(&watch->arena);
    rhi_buffer_free(&watch->name);
}
