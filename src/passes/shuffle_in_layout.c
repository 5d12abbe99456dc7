/* A channel shuffle is a RESHAPE that splits the channels, a TRANSPOSE and a RESHAPE back. Exporters merge their own
 * changes of layout into that TRANSPOSE, where choose_layouts cannot see them. They are taken out again, round a
 * shuffle of NHWC. */
#include "ir/queries.h"
#include "passes/rewrite.h"

enum { IMAGE_RANK = 4, LAST = IMAGE_RANK - 1 };

typedef struct shuffle {
    int channel_axis; /* of the input */
    int64_t groups;
    int order[IMAGE_RANK], count; /* the input's axes that are longer than 1, as the output has them */
} shuffle;

/* -1 if there is none. */
static int find_axis(const ir_tensor *tensor, int64_t size, int64_t stride) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] == size && count_after(tensor, axis) == stride)
            return axis;
    return -1;
}

/* Whether the TRANSPOSE moves whole axes of `image`, and exchanges the two parts of one. */
static bool read_shuffle(const ir_node *transpose, const ir_tensor *image, shuffle *found) {
    const ir_tensor *split = transpose->inputs.at[0];
    const int32_t *perms = transpose->attrs.perms.at;
    for (int i = 0; i < split->rank; i++) {
        int64_t size = split->dims[perms[i]], stride = count_after(split, perms[i]);
        if (size == 1)
            continue;
        int axis = find_axis(image, size, stride);
        if (axis < 0 && !found->groups && i + 1 < split->rank && perms[i + 1] == perms[i] - 1) {
            found->groups = split->dims[perms[++i]];
            axis = found->channel_axis = find_axis(image, found->groups * size, stride);
        }
        if (axis < 0)
            return false;
        found->order[found->count++] = axis;
    }
    return found->channel_axis == 1 || found->channel_axis == LAST;
}

/* Finds the image's axis for each of the output's. */
static bool match_axes(const shuffle *found, const ir_tensor *image, const ir_tensor *output, int *axes) {
    int next_long = 0, next_unit = 0;
    for (int axis = 0; axis < IMAGE_RANK; axis++) {
        while (next_unit < IMAGE_RANK && image->dims[next_unit] != 1)
            next_unit++;
        if (output->dims[axis] == 1)
            axes[axis] = next_unit++;
        else
            axes[axis] = next_long < found->count ? found->order[next_long++] : IMAGE_RANK;
        if (axes[axis] >= IMAGE_RANK || image->dims[axes[axis]] != output->dims[axis])
            return false;
    }
    return true;
}

static bool expose_layouts(rewriter *sweep, ir_node *node) {
    const ir_node *transpose =
        node->op == TOSART_OP_RESHAPE ? produced_by(node->inputs.at[0], TOSART_OP_TRANSPOSE) : NULL;
    const ir_node *split = transpose ? produced_by(transpose->inputs.at[0], TOSART_OP_RESHAPE) : NULL;
    if (!split || !has_one_use(sweep, node->inputs.at[0]) || !ir_has_plain_operands(transpose, TOSART_MAX_RANK))
        return false;
    ir_tensor *image = split->inputs.at[0], *output = node->outputs.at[0];
    shuffle found = {0};
    int axes[IMAGE_RANK];
    if (image->rank != IMAGE_RANK || output->rank != IMAGE_RANK || !read_shuffle(transpose, image, &found) ||
        !match_axes(&found, image, output, axes))
        return false;
    static const int32_t to_nhwc[] = {0, 2, 3, 1}, from_nhwc[] = {0, 3, 1, 2};
    const bool is_nhwc = found.channel_axis == LAST;
    ir_tensor *nhwc = is_nhwc ? image : emit_transpose(sweep, image, to_nhwc);
    int64_t channels = nhwc->dims[LAST];
    ir_tensor *parts =
        emit_reshape(sweep, nhwc, 3, (int64_t[]){ir_count(nhwc) / channels, found.groups, channels / found.groups});
    ir_tensor *shuffled =
        emit_reshape(sweep, emit_transpose(sweep, parts, (int32_t[]){0, 2, 1}), IMAGE_RANK, nhwc->dims);
    int32_t perms[IMAGE_RANK];
    for (int axis = 0; axis < IMAGE_RANK; axis++)
        perms[axis] = is_nhwc ? axes[axis] : from_nhwc[axes[axis]];
    emit_node(sweep, TOSART_OP_TRANSPOSE, 1, &shuffled, output)->attrs.perms =
        ir_copy_ints(sweep->graph, IMAGE_RANK, perms);
    return true;
}

void shuffle_in_layout(const pass_context *context) {
    rewrite_with_uses(context, expose_layouts, NULL);
}
