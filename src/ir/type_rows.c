#include "ir/type_rows.h"

#include "base/numbers.h"

#define BOOL (1u << TOSART_BOOL)
#define I4 (1u << TOSART_INT4)
#define I8 (1u << TOSART_INT8)
#define I16 (1u << TOSART_INT16)
#define I32 (1u << TOSART_INT32)
#define I48 (1u << TOSART_INT48)
#define I64 (1u << TOSART_INT64)
#define F16 (1u << TOSART_FP16)
#define BF16 (1u << TOSART_BF16)
#define F32 (1u << TOSART_FP32)
#define E4M3 (1u << TOSART_FP8E4M3)
#define E5M2 (1u << TOSART_FP8E5M2)
#define E8M0 (1u << TOSART_FP8UE8M0)
#define MXINT8 (1u << TOSART_MXINT8)
#define SCALED (1u << TYPE_BLOCK_SCALED)

#define INTS (I8 | I16 | I32)
#define FLOATS (F16 | BF16 | F32)
#define FP8 (E4M3 | E5M2)
#define FP6_FP4 (1u << TOSART_FP6E2M3 | 1u << TOSART_FP6E3M2 | 1u << TOSART_FP4E2M1)
#define MX (FP8 | FP6_FP4 | MXINT8)
#define NARROW (FP8 | F16 | BF16 | SCALED)

/* Float types bring PRO-FP by themselves, so a row names a profile only for integers that PRO-FP lacks. */
#define ANY 0u
#define INT FEATURE(PRO_INT)
#define INT16 (FEATURE(PRO_INT) | FEATURE(EXT_INT16))

#define ROW(features, ...) \
    { {__VA_ARGS__}, features, EDITION_1_0 }
#define DRAFT(features, ...) \
    { {__VA_ARGS__}, features, EDITION_DRAFT }
#define LIFTED(features, ...) \
    { {__VA_ARGS__}, features, EDITION_LIFTED }

#define CONVOLUTION_ROWS                                                                                     \
    ROW(INT, I8, I8 | I4, I32, I32), ROW(INT, I16, I8, I48, I48), ROW(ANY, E4M3, E4M3, F16, F16),            \
        ROW(ANY, E5M2, E5M2, F16, F16), ROW(ANY, F16, F16, F16, F16 | F32), ROW(ANY, BF16, BF16, BF16, F32), \
        ROW(ANY, F32, F32, F32, F32)
#define LAYOUT_ROWS ROW(ANY, BOOL | FP8 | FLOATS), DRAFT(ANY, I64), LIFTED(ANY, I4 | I48)
#define GATHER_ROWS                                                                                      \
    ROW(INT, INTS, I32), ROW(ANY, FP8 | FLOATS, I32), DRAFT(ANY, BOOL | INTS | FP8 | FLOATS, I32 | I64), \
        DRAFT(ANY, I64, I64)

typedef const ir_type_row rows[];

static rows arg_extreme = {ROW(INT, I8, I32), ROW(INT16, I16, I32), ROW(ANY, FP8 | FLOATS, I32),
                           DRAFT(ANY, INTS | I64 | FP8 | FLOATS, I64)};
static rows average_pool = {ROW(INT, I8, 0, 0, I32), ROW(INT16, I16, 0, 0, I32), ROW(ANY, FP8 | F16, 0, 0, F16),
                            ROW(ANY, FLOATS, 0, 0, F32)};
static rows max_pool = {ROW(INT, I8), ROW(INT16, I16), ROW(ANY, FP8 | FLOATS)};
static rows convolution = {CONVOLUTION_ROWS, DRAFT(ANY, NARROW & ~BF16, NARROW & ~BF16, F16, F16 | F32),
                           DRAFT(ANY, NARROW & ~F16, NARROW & ~F16, BF16, BF16 | F32),
                           DRAFT(ANY, NARROW | F32, NARROW | F32, F32, F32)};
static rows depthwise = {CONVOLUTION_ROWS, DRAFT(ANY, E4M3, E4M3, F32, F32), DRAFT(ANY, E5M2, E5M2, F32, F32),
                         LIFTED(ANY, F16, F16, F32, F32), LIFTED(ANY, BF16, BF16, F32, F32)};
static rows scaled_convolution = {DRAFT(FEATURE(EXT_MXFP_CONV), FP8 | FP6_FP4, F32)};
static rows matmul = {ROW(INT, I8, I8, I32),     ROW(INT, I16, I16, I48),        ROW(ANY, E4M3, E4M3, F16),
                      ROW(ANY, E5M2, E5M2, F16), ROW(ANY, F16, F16, F16 | F32),  ROW(ANY, BF16, BF16, F32),
                      ROW(ANY, F32, F32, F32),   DRAFT(ANY, FP8, FP8, F16 | F32)};
static rows matmul_t = {DRAFT(INT, I8, I8, I32),
                        DRAFT(INT, I16, I16, I48),
                        DRAFT(ANY, F16, F16, F16),
                        DRAFT(ANY, NARROW & ~F16, NARROW, BF16),
                        DRAFT(ANY, F16, NARROW & ~F16, BF16),
                        DRAFT(ANY, NARROW | F32, NARROW | F32, F32)};
static rows scaled_matmul = {DRAFT(ANY, MX, F32)};
static rows fft = {ROW(FEATURE(EXT_FFT), F32)};
static rows clamp = {ROW(INT, I8), ROW(INT16, I16), ROW(ANY, FLOATS)};
static rows floats = {ROW(ANY, FLOATS)};
static rows add = {ROW(ANY, I32 | FLOATS), DRAFT(ANY, I64)};
static rows bitwise = {ROW(INT, INTS), DRAFT(ANY, I64)};
static rows divide = {ROW(ANY, I32), DRAFT(ANY, I64)};
static rows logical = {ROW(ANY, BOOL)};
static rows logical_shift = {ROW(ANY, INTS), DRAFT(ANY, I64)};
static rows wide = {ROW(INT, I32), ROW(ANY, FLOATS), DRAFT(ANY, I64)};
static rows numbers = {ROW(INT, INTS), ROW(ANY, FLOATS), DRAFT(ANY, I64)};
static rows multiply = {ROW(INT, I8 | I16, I32), ROW(ANY, I32, I32), ROW(ANY, F16, F16),
                        ROW(ANY, BF16, BF16),    ROW(ANY, F32, F32), DRAFT(ANY, I64, I64)};
static rows table = {ROW(INT, I8, I8), ROW(INT16, I16, I32)};
static rows leading_zeros = {ROW(INT, I32), DRAFT(ANY, I64)};
static rows choice = {ROW(INT, INTS), ROW(ANY, BOOL | FLOATS), DRAFT(ANY, I64)};
static rows concat = {ROW(INT, I8 | I32), ROW(INT16, I16), LAYOUT_ROWS, DRAFT(ANY, SCALED)};
static rows plain_layout = {ROW(INT, INTS), LAYOUT_ROWS};
static rows layout = {ROW(INT, INTS), LAYOUT_ROWS, DRAFT(ANY, SCALED)};
static rows scaled_layout = {DRAFT(ANY, MX)};
static rows plain_gather = {GATHER_ROWS};
static rows gather = {GATHER_ROWS, DRAFT(ANY, SCALED, I32 | I64)};
static rows row_gather = {DRAFT(ANY, BOOL | INTS | I64 | FP8 | FLOATS | SCALED, I32 | I64)};
static rows scaled_gather = {DRAFT(ANY, MX, I32 | I64)};
static rows resize = {ROW(INT, I8, I8 | I32), ROW(INT16, I16, I16 | I48), ROW(ANY, F16, F16),
                      ROW(ANY, BF16, BF16),   ROW(ANY, F32, F32),         DRAFT(ANY, E4M3, E4M3),
                      DRAFT(ANY, E5M2, E5M2), DRAFT(ANY, SCALED, SCALED)};
static rows cast = {ROW(INT, BOOL, INTS),
                    ROW(INT, I8, BOOL | I16 | I32),
                    ROW(INT, I16, BOOL | I8 | I32),
                    ROW(INT, I32, BOOL | I8 | I16),
                    ROW(ANY, INTS | FP8, FLOATS),
                    ROW(ANY, FLOATS, INTS | FP8),
                    ROW(ANY, F16 | BF16, F32),
                    ROW(ANY, F32, F16 | BF16),
                    DRAFT(ANY, BOOL, F32 | I64),
                    DRAFT(ANY, F32 | I64, BOOL),
                    DRAFT(ANY, I32, I64),
                    DRAFT(ANY, I64, I32),
                    DRAFT(ANY, FP8 | FLOATS, SCALED),
                    DRAFT(ANY, SCALED, FP8 | FLOATS)};
static rows scaled_cast = {DRAFT(ANY, MX, BF16 | F32)};
static rows rescale = {ROW(INT, INTS | I48, INTS)};
static rows constant = {ROW(ANY, BOOL | I4 | INTS | I48 | FP8 | FLOATS), DRAFT(ANY, I64 | MX | E8M0 | SCALED)};
static rows identity = {ROW(ANY, BOOL | I4 | INTS | I48 | FP8 | FLOATS), DRAFT(ANY, I64 | SCALED)};
static rows variable = {ROW(INT | FEATURE(EXT_VARIABLE), I8), ROW(FEATURE(EXT_VARIABLE), F16 | F32)};
static rows dimension = {DRAFT(FEATURE(EXT_SHAPE), BOOL | I64 | FLOATS | MX | E8M0 | SCALED),
                         DRAFT(INT | FEATURE(EXT_SHAPE), INTS)};
static rows shapes = {DRAFT(FEATURE(EXT_SHAPE), 0)};
static rows control = {ROW(FEATURE(EXT_CONTROLFLOW), 0)};
static rows untyped = {ROW(ANY, 0)};

#define SIGNATURE(op, inputs, outputs, rows) [TOSART_OP_##op] = {inputs, outputs, rows, COUNT_OF(rows)}

static const ir_signature signatures[TOSART_OP_COUNT] = {
    SIGNATURE(ARGMAX, "0", "1", arg_extreme),
    SIGNATURE(ARGMIN, "0", "1", arg_extreme),
    SIGNATURE(AVG_POOL2D, "000", "0", average_pool),
    SIGNATURE(AVG_POOL2D_ADAPTIVE, "000sss", "0", average_pool),
    SIGNATURE(MAX_POOL2D, "0", "0", max_pool),
    SIGNATURE(MAX_POOL2D_ADAPTIVE, "0sss", "0", max_pool),
    SIGNATURE(CONV2D, "012ab", "2", convolution),
    SIGNATURE(CONV3D, "012ab", "2", convolution),
    SIGNATURE(TRANSPOSE_CONV2D, "012ab", "2", convolution),
    SIGNATURE(DEPTHWISE_CONV2D, "012ab", "2", depthwise),
    SIGNATURE(CONV2D_BLOCK_SCALED, "0e0e1sss", "1", scaled_convolution),
    SIGNATURE(MATMUL, "01ab", "2", matmul),
    SIGNATURE(MATMUL_T, "01ab", "2", matmul_t),
    SIGNATURE(MATMUL_T_BLOCK_SCALED, "0e0e", "1", scaled_matmul),
    SIGNATURE(FFT2D, "00", "00", fft),
    SIGNATURE(RFFT2D, "0", "00", fft),
    SIGNATURE(CLAMP, "0", "0", clamp),
    SIGNATURE(ERF, "0", "0", floats),
    SIGNATURE(SIGMOID, "0", "0", floats),
    SIGNATURE(TANH, "0", "0", floats),
    SIGNATURE(CEIL, "0", "0", floats),
    SIGNATURE(COS, "0", "0", floats),
    SIGNATURE(EXP, "0", "0", floats),
    SIGNATURE(FLOOR, "0", "0", floats),
    SIGNATURE(LOG, "0", "0", floats),
    SIGNATURE(RECIPROCAL, "0", "0", floats),
    SIGNATURE(RSQRT, "0", "0", floats),
    SIGNATURE(SIN, "0", "0", floats),
    SIGNATURE(REDUCE_PRODUCT, "0", "0", floats),
    SIGNATURE(POW, "00", "0", floats),
    SIGNATURE(ADD, "00", "0", add),
    SIGNATURE(SUB, "00", "0", add),
    SIGNATURE(ARITHMETIC_RIGHT_SHIFT, "00", "0", bitwise),
    SIGNATURE(BITWISE_AND, "00", "0", bitwise),
    SIGNATURE(BITWISE_OR, "00", "0", bitwise),
    SIGNATURE(BITWISE_XOR, "00", "0", bitwise),
    SIGNATURE(BITWISE_NOT, "0", "0", bitwise),
    SIGNATURE(INTDIV, "00", "0", divide),
    SIGNATURE(LOGICAL_AND, "00", "0", logical),
    SIGNATURE(LOGICAL_OR, "00", "0", logical),
    SIGNATURE(LOGICAL_XOR, "00", "0", logical),
    SIGNATURE(LOGICAL_NOT, "0", "0", logical),
    SIGNATURE(REDUCE_ALL, "0", "0", logical),
    SIGNATURE(REDUCE_ANY, "0", "0", logical),
    SIGNATURE(LOGICAL_LEFT_SHIFT, "00", "0", logical_shift),
    SIGNATURE(LOGICAL_RIGHT_SHIFT, "00", "0", logical_shift),
    SIGNATURE(MAXIMUM, "00", "0", wide),
    SIGNATURE(MINIMUM, "00", "0", wide),
    SIGNATURE(ABS, "0", "0", wide),
    SIGNATURE(REDUCE_SUM, "0", "0", wide),
    SIGNATURE(EQUAL, "00", "B", wide),
    SIGNATURE(GREATER, "00", "B", wide),
    SIGNATURE(GREATER_EQUAL, "00", "B", wide),
    SIGNATURE(MUL, "00c", "1", multiply),
    SIGNATURE(TABLE, "00", "1", table),
    SIGNATURE(CLZ, "0", "0", leading_zeros),
    SIGNATURE(NEGATE, "000", "0", numbers),
    SIGNATURE(REDUCE_MAX, "0", "0", numbers),
    SIGNATURE(REDUCE_MIN, "0", "0", numbers),
    SIGNATURE(SELECT, "B00", "0", choice),
    SIGNATURE(CONCAT, "0+", "0", concat),
    SIGNATURE(PAD, "0s0", "0", plain_layout),
    SIGNATURE(RESHAPE, "0s", "0", layout),
    SIGNATURE(TILE, "0s", "0", layout),
    SIGNATURE(RESHAPE_BLOCK_SCALED, "0s", "0", plain_layout),
    SIGNATURE(REVERSE, "0", "0", layout),
    SIGNATURE(TRANSPOSE, "0", "0", layout),
    SIGNATURE(SLICE, "0ss", "0", layout),
    SIGNATURE(GATHER, "01", "0", gather),
    SIGNATURE(SCATTER, "010", "0", gather),
    SIGNATURE(ROW_GATHER, "01i", "0", row_gather),
    SIGNATURE(ROW_GATHER_BLOCK_SCALED, "01i", "0", plain_gather),
    SIGNATURE(RESIZE, "0sss", "1", resize),
    SIGNATURE(CAST, "0", "1", cast),
    SIGNATURE(CAST_FROM_BLOCK_SCALED, "0e", "1", scaled_cast),
    SIGNATURE(CAST_TO_BLOCK_SCALED, "1", "0e", scaled_cast),
    SIGNATURE(RESCALE, "0mc01", "1", rescale),
    SIGNATURE(CONST, "", "0", constant),
    SIGNATURE(IDENTITY, "0", "0", identity),
    SIGNATURE(CUSTOM, NULL, NULL, untyped),
    SIGNATURE(COND_IF, NULL, NULL, control),
    SIGNATURE(WHILE_LOOP, NULL, NULL, control),
    SIGNATURE(VARIABLE, NULL, NULL, variable),
    SIGNATURE(VARIABLE_WRITE, "0", "0", variable),
    SIGNATURE(VARIABLE_READ, "0", "0", variable),
    SIGNATURE(CONST_SHAPE, "", "s", untyped),
    SIGNATURE(DIM, "0", "s", dimension),
    SIGNATURE(CONCAT_SHAPE, "s+", "s", shapes),
    SIGNATURE(SLICE_SHAPE, "sii", "s", shapes),
    SIGNATURE(EXP2_SHAPE, "s", "s", shapes),
    SIGNATURE(LOG2_CEIL_SHAPE, "s", "s", shapes),
    SIGNATURE(LOG2_FLOOR_SHAPE, "s", "s", shapes),
    SIGNATURE(ADD_SHAPE, "ss", "s", shapes),
    SIGNATURE(SUB_SHAPE, "ss", "s", shapes),
    SIGNATURE(MUL_SHAPE, "ss", "s", shapes),
    SIGNATURE(MAX_SHAPE, "ss", "s", shapes),
    SIGNATURE(MIN_SHAPE, "ss", "s", shapes),
    SIGNATURE(MOD_SHAPE, "ss", "s", shapes),
    SIGNATURE(DIV_CEIL_SHAPE, "ss", "s", shapes),
    SIGNATURE(DIV_FLOOR_SHAPE, "ss", "s", shapes),
    SIGNATURE(ASSERT_EQUAL_SHAPE, "ss", "", shapes),
};

const ir_signature *ir_signature_of(tosart_op op, int output_count) {
    static const ir_signature scaled_reshape = {"0es", "0e", scaled_layout, COUNT_OF(scaled_layout)};
    static const ir_signature scaled_row_gather = {"0e1i", "0e", scaled_gather, COUNT_OF(scaled_gather)};
    if (op == TOSART_OP_RESHAPE_BLOCK_SCALED && output_count == 2)
        return &scaled_reshape;
    if (op == TOSART_OP_ROW_GATHER_BLOCK_SCALED && output_count == 2)
        return &scaled_row_gather;
    return &signatures[(unsigned)op < TOSART_OP_COUNT ? op : TOSART_OP_UNKNOWN];
}

unsigned ir_features_of_type(tosart_type type, bool scaled) {
    static const unsigned plain[TOSART_MXINT8 + 1] = {
        [TOSART_INT4] = FEATURE(PRO_INT) | FEATURE(EXT_INT4),
        [TOSART_INT48] = FEATURE(PRO_INT) | FEATURE(EXT_INT16),
        [TOSART_INT64] = FEATURE(EXT_INT64),
        [TOSART_FP32] = FEATURE(PRO_FP),
        [TOSART_FP16] = FEATURE(PRO_FP),
        [TOSART_BF16] = FEATURE(PRO_FP) | FEATURE(EXT_BF16),
        [TOSART_FP8E4M3] = FEATURE(PRO_FP) | FEATURE(EXT_FP8E4M3),
        [TOSART_FP8E5M2] = FEATURE(PRO_FP) | FEATURE(EXT_FP8E5M2),
    };
    static const ir_feature microscaled[TOSART_MXINT8 + 1] = {
        [TOSART_FP8E4M3] = EXT_MX_FP8E4M3, [TOSART_FP8E5M2] = EXT_MX_FP8E5M2, [TOSART_FP6E2M3] = EXT_MX_FP6E2M3,
        [TOSART_FP6E3M2] = EXT_MX_FP6E3M2, [TOSART_FP4E2M1] = EXT_MX_FP4E2M1, [TOSART_FP8UE8M0] = EXT_MX_COMMON,
        [TOSART_MXINT8] = EXT_MX_INT8,
    };
    if ((unsigned)type > TOSART_MXINT8)
        return 0;
    if (microscaled[type] && (scaled || !plain[type]))
        return FEATURE(PRO_FP) | FEATURE(EXT_MX_COMMON) | FEATURE(microscaled[type]);
    return plain[type];
}

const char *ir_feature_name(ir_feature feature) {
    static const char *const names[FEATURE_COUNT] = {
        "PRO-INT",          "PRO-FP",         "EXT-INT16",      "EXT-INT4",        "EXT-BF16",       "EXT-FP8E4M3",
        "EXT-FP8E5M2",      "EXT-FFT",        "EXT-VARIABLE",   "EXT-CONTROLFLOW", "EXT-DYNAMIC",    "EXT-DOUBLEROUND",
        "EXT-INEXACTROUND", "EXT-INT64",      "EXT-SHAPE",      "EXT-MX-COMMON",   "EXT-MX-FP4E2M1", "EXT-MX-FP6E2M3",
        "EXT-MX-FP6E3M2",   "EXT-MX-FP8E4M3", "EXT-MX-FP8E5M2", "EXT-MX-INT8",     "EXT-MXFP-CONV",
    };
    return names[feature];
}
