/* Between a caller's arrays and a model's tensors. The command and Python both follow the rule that is here. */
#ifndef TOSART_ARRAYS_H
#define TOSART_ARRAYS_H

#include <tosart/model.h>

typedef struct tosart_type_info {
    int bits;            /* by the specification; an element may take more memory */
    bool is_integer;     /* integers, bool and shapes: what must match bit for bit */
    int64_t least, most; /* of an integer type */
    double largest;      /* the largest finite value of any type */
} tosart_type_info;

/* All zeros for a value that is no type. */
TOSART_API tosart_type_info tosart_type_describe(tosart_type type);
/* The reverse of tosart_type_name; TOSART_TYPE_UNKNOWN for other text, or NULL. */
TOSART_API tosart_type tosart_type_named(const char *name);

/* Items as NumPy describes them: side by side, in the machine's byte order, at any alignment. */
typedef struct tosart_array {
    char kind; /* 'b' bool, 'i' signed, 'u' unsigned, 'f' float or 'V' opaque */
    size_t item_size;
    tosart_type type; /* 0, or what the items are where `kind` cannot say it: TOSART_BF16, TOSART_INT4 and the like */
    const void *items;
    size_t count;
    size_t first; /* of a part of a larger array: the position of its first item there */
} tosart_array;

/* The type that holds the array's values, or TOSART_TYPE_UNKNOWN. Opaque items count as bf16 and fp8e4m3, as in Arm's
 * files. */
TOSART_API tosart_type tosart_array_type(const tosart_array *array);
/* Such as "float64". */
TOSART_API const char *tosart_array_type_name(const tosart_array *array);

/* What a tensor's elements stand for. For a plain tensor, a name and a type in a zeroed struct will do. */
typedef struct tosart_encoding {
    const char *name;
    tosart_type type;
    /* TOSA 1.0 has no unsigned types. This marks an int8 or int16 tensor that the graph writes as unsigned or, for an
     * input, only reads so. */
    bool is_unsigned;
    tosart_quantization quantization;
    size_t channel_stride; /* with a scale for each channel: the elements from one channel to the next */
} tosart_encoding;

/* Fills one encoding for each of `tensors`, which describe tensors of the model or of one of its programs. It walks
 * the whole graph, so ask for all at once. The encodings point into the model and at the tensors' names. */
TOSART_API tosart_status tosart_model_encodings(const tosart_model *model, const tosart_tensor_info *tensors,
                                                size_t count, tosart_encoding *encodings, tosart_error *error);
/* The type as which to show the elements: TOSART_UINT8 or TOSART_UINT16 where `is_unsigned`, else `type`. */
TOSART_API tosart_type tosart_value_type(const tosart_encoding *encoding);

/* Whether a tensor, which may be dynamic, can have this shape. A size of 0 is refused unless the tensor has it. */
TOSART_API tosart_status tosart_check_shape(const tosart_tensor_info *tensor, int rank, const int64_t *dims,
                                            tosart_error *error);

/* Converts the array's items to `count` elements of the tensor. With a count of 0 it checks the types alone.
 *
 *   Tensor              Takes
 *   bool, integers      integers of any type, if all fit; but not 8 or 16 bits of the other signedness, whose zero
 *                       point would differ
 *   `is_unsigned`       integers of any type that fit as signed or as unsigned; it keeps their bits
 *   with a scale        also floats, as real values: rounded and saturated as TensorFlow Lite's QUANTIZE does
 *   fp32, fp16          the same type only
 *   bf16 and smaller    the same type; bits, as opaque or unsigned items; float32 values that it holds exactly
 *   fp64                any floats
 */
TOSART_API tosart_status tosart_encode(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                                       tosart_error *error);
/* Whether tosart_encode would only copy the items, so that they can be used where they are. */
TOSART_API bool tosart_is_encoded(const tosart_encoding *encoding, const tosart_array *array);

/* The real values of a tensor's first `count` elements, as TensorFlow Lite's DEQUANTIZE gives them. Fails if the
 * tensor has no scale. */
TOSART_API tosart_status tosart_dequantize(const tosart_encoding *encoding, const void *elements, size_t count,
                                           float *values, tosart_error *error);

#endif
