/* The operator table: one row for each operator. */
#pragma once

#include <tosart/operators.h>

typedef enum ir_family {
    FAMILY_OTHER,
    FAMILY_ELEMENTWISE,
    FAMILY_REDUCTION,
    FAMILY_CONTRACTION,
    FAMILY_WINDOW,
    FAMILY_LAYOUT,
    FAMILY_DATA,
    FAMILY_CONTROL,
    FAMILY_SHAPE,
} ir_family;

/* Which fields of ir_attrs an operator has. */
enum {
    ATTR_AXIS = 1 << 0,
    ATTR_KERNEL = 1 << 1,
    ATTR_STRIDE = 1 << 2,
    ATTR_DILATION = 1 << 3,
    ATTR_PAD = 1 << 4,
    ATTR_PERMS = 1 << 5,
    ATTR_ACC_TYPE = 1 << 6,
    ATTR_NAN_MODE = 1 << 7,
    ATTR_RESIZE_MODE = 1 << 8,
    ATTR_ROUNDING_MODE = 1 << 9,
    ATTR_BOUNDS = 1 << 10,
    ATTR_LOCAL_BOUND = 1 << 11,
    ATTR_INVERSE = 1 << 12,
    ATTR_ROUND = 1 << 13,
    ATTR_SCALE32 = 1 << 14,
    ATTR_PER_CHANNEL = 1 << 15,
    ATTR_INPUT_UNSIGNED = 1 << 16,
    ATTR_OUTPUT_UNSIGNED = 1 << 17,
    ATTR_ALLOW_BROADCAST = 1 << 18,
    ATTR_BLOCK_SIZE = 1 << 19,
    ATTR_CUSTOM = 1 << 20,
    ATTR_BLOCKS = 1 << 21,
};

/* What passes, the planner and the checks ask of an operator, beyond its family. */
enum {
    TRAIT_GIVES_INDEX = 1 << 0,     /* a reduction to the place of an element, which drops the axis */
    TRAIT_TAKES_INDICES = 1 << 1,   /* which choose rows, and are the input after one for each output */
    TRAIT_CONDITION_FIRST = 1 << 2, /* its first input only chooses among the others */
    TRAIT_ZERO_POINTS = 1 << 3,     /* see ir_zero_points */
    TRAIT_ANY_LAYOUT = 1 << 4,      /* like an elementwise operator, works with its axes in any order */
    TRAIT_ASSEMBLES = 1 << 5,       /* each input that is no parameter fills a part of the result */
    TRAIT_KEEPS_ORDER = 1 << 6,     /* a result of the first input's shape is that input */
    TRAIT_CAN_OVERFLOW = 1 << 7,    /* on integers, a REQUIRE bounds its operands or its result */
};

enum { VARIADIC = -1 };

typedef struct ir_op_info {
    const char *name;
    ir_family family;
    int inputs, outputs; /* or VARIADIC */
    unsigned attributes;
    unsigned parameters; /* bit i: input i is a compile-time constant unless EXT-DYNAMIC is in use */
    unsigned traits;
} ir_op_info;

/* The row of UNKNOWN for a value that is no operator. */
const ir_op_info *ir_op(tosart_op op);

static inline bool ir_is_parameter(tosart_op op, int input) {
    return input < 32 && (ir_op(op)->parameters >> input & 1);
}

static inline bool ir_has_trait(tosart_op op, unsigned trait) {
    return ir_op(op)->traits & trait;
}

/* The first of two neighbouring inputs that are zero points, or 0 if there are none. */
int ir_zero_points(tosart_op op);
