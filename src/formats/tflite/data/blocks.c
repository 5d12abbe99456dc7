/* Operators that move blocks of pixels into the channels or the batch, and back. */
#include "formats/tflite/data/families.h"

static int64_t block_size(lowering *l) {
    enum { BLOCK_SIZE };
    int32_t size = tfl_int_option(l, BLOCK_SIZE, 0);
    TFL_EXPECT(l, size >= 1, "its block size is %d", size);
    return size;
}

/* Both operators swap the two middle axes of a view of rank 4. */
static ir_tensor *swap_middle(lowering *l, ir_tensor *x, int64_t first, int64_t second, int64_t last) {
    return tfl_transpose(l, tfl_reshape(l, x, TFL_DIMS(-1, first, second, last)), TFL_DIMS(0, 2, 1, 3));
}

static void lower_space_to_depth(lowering *l) {
    ir_tensor *x = tfl_ranked_input(l, 0, 4);
    int64_t block = block_size(l), height = x->dims[1] / block, width = x->dims[2] / block;
    TFL_EXPECT(l, height && width && x->dims[1] % block == 0 && x->dims[2] % block == 0,
               "%s is not made of whole blocks of %lld", ir_spell(x).text, (long long)block);
    ir_tensor *moved = swap_middle(l, x, block, width, block * x->dims[3]);
    tfl_set_output(l, 0, tfl_reshape(l, moved, TFL_DIMS(x->dims[0], height, width, -1)));
}

static void lower_depth_to_space(lowering *l) {
    ir_tensor *x = tfl_ranked_input(l, 0, 4);
    int64_t block = block_size(l), channels = x->dims[3] / (block * block);
    TFL_EXPECT(l, channels && x->dims[3] % (block * block) == 0, "the channels of %s do not fill blocks of %lld",
               ir_spell(x).text, (long long)block);
    ir_tensor *moved = swap_middle(l, x, x->dims[2], block, block * channels);
    tfl_set_output(l, 0, tfl_reshape(l, moved, TFL_DIMS(x->dims[0], x->dims[1] * block, x->dims[2] * block, channels)));
}

/* With one spatial axis, the image has a width of 1. */
typedef struct batch_move {
    ir_tensor *image;
    int64_t rows, columns; /* of a block */
    int64_t top, bottom, left, right;
    bool has_width;
} batch_move;

static batch_move read_move(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    tfl_ints block = tfl_input_ints(l, 1), edges = tfl_input_ints(l, 2);
    TFL_EXPECT(l, (x->rank == 3 || x->rank == 4) && block.count == x->rank - 2 && edges.count == 2 * block.count,
               "its block and edges do not suit %s", ir_spell(x).text);
    for (int i = 0; i < edges.count; i++)
        TFL_EXPECT(l,
                   edges.at[i] >= 0 && edges.at[i] <= INT32_MAX && block.at[i / 2] >= 1 && block.at[i / 2] <= INT32_MAX,
                   "it has a negative edge, or a block with no elements");
    if (x->rank == 4)
        return (batch_move){x, block.at[0], block.at[1], edges.at[0], edges.at[1], edges.at[2], edges.at[3], true};
    ir_tensor *image = tfl_reshape(l, x, TFL_DIMS(x->dims[0], x->dims[1], 1, x->dims[2]));
    return (batch_move){image, block.at[0], 1, .top = edges.at[0], .bottom = edges.at[1]};
}

static void set_image(lowering *l, const batch_move *move, ir_tensor *image) {
    const int64_t *dims = image->dims;
    tfl_set_output(l, 0, move->has_width ? image : tfl_reshape(l, image, TFL_DIMS(dims[0], dims[1], dims[3])));
}

static void lower_space_to_batch(lowering *l) {
    batch_move move = read_move(l);
    int64_t padding[] = {0, 0, move.top, move.bottom, move.left, move.right, 0, 0};
    ir_tensor *x = tfl_pad(l, move.image, padding, tfl_real_zero(l, tfl_output(l, 0)));
    int64_t height = x->dims[1] / move.rows, width = x->dims[2] / move.columns, channels = x->dims[3];
    x = tfl_reshape(l, x, TFL_DIMS(x->dims[0], height, move.rows, width, move.columns, channels));
    x = tfl_transpose(l, x, TFL_DIMS(2, 4, 0, 1, 3, 5));
    set_image(l, &move, tfl_reshape(l, x, TFL_DIMS(-1, height, width, channels)));
}

static void lower_batch_to_space(lowering *l) {
    batch_move move = read_move(l);
    const int64_t *dims = move.image->dims;
    ir_tensor *x = tfl_reshape(l, move.image, TFL_DIMS(move.rows, move.columns, -1, dims[1], dims[2], dims[3]));
    x = tfl_transpose(l, x, TFL_DIMS(2, 3, 0, 4, 1, 5));
    x = tfl_reshape(l, x, TFL_DIMS(-1, dims[1] * move.rows, dims[2] * move.columns, dims[3]));
    int64_t sizes[] = {x->dims[0], x->dims[1] - move.top - move.bottom, x->dims[2] - move.left - move.right, dims[3]};
    set_image(l, &move, tfl_slice(l, x, (int64_t[]){0, move.top, move.left, 0}, sizes));
}

const tfl_operator tfl_block_operators[] = {
    {"SPACE_TO_DEPTH", lower_space_to_depth, 1, 1, 1, .types = TFL_PLAIN_TYPES},
    {"DEPTH_TO_SPACE", lower_depth_to_space, 1, 1, 1, .types = TFL_PLAIN_TYPES},
    {"SPACE_TO_BATCH_ND", lower_space_to_batch, 3, 3, 1, TFL_PLAIN_TYPES,
     .note = "pads with the zero point, as LiteRT does; TFLite Micro leaves the value unset"},
    {"BATCH_TO_SPACE_ND", lower_batch_to_space, 3, 3, 1, .types = TFL_PLAIN_TYPES},
    {0},
};
