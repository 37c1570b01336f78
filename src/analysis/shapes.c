#include "analysis/shapes.h"

#include "base/text.h"

static int64_t times(int64_t a, int64_t b) {
    int64_t product;
    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? RHI_UNKNOWN : product;
}

/* The product of the lengths from axis `first` on, but for the last `spared`. */
static int64_t product(rhi_shape shape, size_t first, size_t spared) {
    int64_t count = shape.lengths && first + spared <= shape.rank ? 1 : RHI_UNKNOWN;
    for (size_t i = first; count >= 0 && i + spared < shape.rank; i++)
        count = times(count, shape.lengths[i]);
    return count;
}

int64_t rhi_element_count(rhi_shape shape) {
    return product(shape, 0, 0);
}

/* The length that a matrix product sums over. Transposing a factor does not change its area, so
 * either factor gives it, with no need for the attributes. */
static int64_t inner_length(const rhi_op_shapes *shapes) {
    for (size_t side = 0; side < 2 && shapes->output.rank >= 2; side++) {
        rhi_shape factor = shapes->inputs[side];
        int64_t area = factor.rank >= 2 ? product(factor, factor.rank - 2, 0) : RHI_UNKNOWN;
        int64_t outer = shapes->output.lengths[shapes->output.rank - 2 + side];
        if (area >= 0 && outer >= 0)
            return outer ? area / outer : 0;
    }
    return RHI_UNKNOWN;
}

static bool is_among(const char *type, size_t size, const char *list) {
    for (const char *at = list; *at; at += strcspn(at, " ") + 1) {
        if (strncmp(at, type, size) == 0 && at[size] == ' ')
            return true;
    }
    return false;
}

/* TensorFlow's optimizers run a MatMul as _FusedMatMul, _MklNativeFusedMatMul and the like. */
static const char *plain_type(const char *type) {
    static const char *const prefixes[] = {"_", "Mkl", "Native", "Fused"};
    for (size_t i = 0; i < RHI_COUNT_OF(prefixes); i++) {
        if (rhi_starts_with(type, prefixes[i]))
            type += strlen(prefixes[i]);
        else if (i == 0)
            break;
    }
    return type;
}

/* A multiplication and an addition are two, and the rest are counted as tfprof counts them. */
int64_t rhi_flops_of(const char *type, const rhi_op_shapes *shapes) {
    int64_t out = rhi_element_count(shapes->output);
    if (out < 0)
        return RHI_UNKNOWN;
    const rhi_shape *in = shapes->inputs;
    type = plain_type(type);
    size_t size = strlen(type);
    if (is_among(type, size, "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 "))
        return times(times(2, out), inner_length(shapes));
    if (is_among(type, size, "Conv2D Conv3D "))
        return times(times(2, out), product(in[1], 0, 1));
    if (is_among(type, size, "DepthwiseConv2dNative "))
        return times(times(2, out), product(in[1], 0, 2));
    if (is_among(type, size, "Conv2DBackpropInput Conv2DBackpropFilter ")) {
        rhi_shape filter = strcmp(type, "Conv2DBackpropInput") == 0 ? in[1] : shapes->output;
        return times(times(2, rhi_element_count(in[2])), product(filter, 0, 1));
    }
    if (is_among(type, size,
                 "Add AddV2 AssignAdd AssignSub BiasAdd Equal Greater GreaterEqual Less LessEqual "
                 "Log Maximum Minimum Mul Neg NotEqual Pow RealDiv Reciprocal Square Sub "))
        return out;
    if (is_among(type, size, "Rsqrt SquaredDifference "))
        return times(2, out);
    if (is_among(type, size, "Softmax "))
        return times(5, out);
    if (is_among(type, size, "AddN "))
        return times((int64_t)shapes->input_count - 1, out);
    int64_t first = rhi_element_count(in[0]);
    if (is_among(type, size, "Mean "))
        return first;
    if (is_among(type, size, "ArgMax ArgMin BiasAddGrad Sum ") && first >= out)
        return first - out;
    return RHI_UNKNOWN;
}

static void append_shape(rhi_buffer *out, rhi_shape shape) {
    rhi_buffer_putc(out, shape.lengths ? '[' : '?');
    for (size_t i = 0; shape.lengths && i < shape.rank; i++) {
        if (i > 0)
            rhi_buffer_putc(out, ',');
        if (shape.lengths[i] < 0)
            rhi_buffer_putc(out, '?');
        else
            rhi_append_int(out, shape.lengths[i]);
    }
    if (shape.lengths)
        rhi_buffer_putc(out, ']');
}

rhi_string rhi_describe_shapes(rh_analyzer *analyzer, const rhi_op_shapes *shapes) {
    bool is_known = shapes->output.lengths != NULL;
    for (size_t i = 0; i < RHI_COUNT_OF(shapes->inputs); i++)
        is_known |= shapes->inputs[i].lengths != NULL;
    if (!is_known)
        return 0;
    rhi_buffer *out = &analyzer->scratch;
    for (size_t i = 0; i < shapes->input_count && i < RHI_COUNT_OF(shapes->inputs); i++) {
        append_shape(out, shapes->inputs[i]);
        rhi_buffer_putc(out, ' ');
    }
    rhi_buffer_puts(out, shapes->input_count > RHI_COUNT_OF(shapes->inputs) ? "... -> " : "-> ");
    append_shape(out, shapes->output);
    return rhi_analyzer_take_scratch(analyzer);
}
