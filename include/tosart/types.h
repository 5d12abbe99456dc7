/* Errors, element types, tensor descriptions and limits: what every other header builds on. */
#ifndef TOSART_TYPES_H
#define TOSART_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TOSART_API extern "C" __attribute__((visibility("default")))
#else
#define TOSART_API __attribute__((visibility("default")))
#endif

/* The largest rank that the specification allows at any level. */
#define TOSART_MAX_RANK 32

typedef enum tosart_status {
    TOSART_OK = 0,
    TOSART_UNPREDICTABLE,    /* a REQUIRE or a level check of the specification failed */
    TOSART_INVALID_GRAPH,    /* an ERROR_IF of the specification holds */
    TOSART_INVALID_FILE,     /* damaged, or of another format */
    TOSART_INVALID_ARGUMENT, /* the caller's mistake, such as an input of the wrong shape */
    TOSART_UNSUPPORTED,      /* a newer file version, an unregistered CUSTOM operator, a missing device */
    TOSART_LIMIT,            /* past one of tosart_limits */
    TOSART_NO_MEMORY,
    TOSART_IO_ERROR,
    TOSART_DEVICE_ERROR,
    TOSART_CANCELLED,
    TOSART_MISMATCH, /* tosart_context_check found a difference */
} tosart_status;

/* Every function that can fail returns its status and, if `error` is not NULL, describes the failure there. */
typedef struct tosart_error {
    tosart_status status;
    char message[1024]; /* one line; control characters in users' names are escaped */
} tosart_error;

/* In memory every element takes a whole number of bytes, in the machine's byte order. */
typedef enum tosart_type {
    TOSART_TYPE_UNKNOWN = 0,
    TOSART_BOOL, /* one byte, 0 or 1 */
    TOSART_INT4, /* held as int8_t */
    TOSART_INT8,
    TOSART_INT16,
    TOSART_INT32,
    TOSART_INT48, /* held as int64_t */
    TOSART_FP32,
    TOSART_FP16,
    TOSART_BF16,
    TOSART_SHAPE, /* a list of int64_t, described as a tensor of rank 1 */
    TOSART_FP8E4M3,
    TOSART_FP8E5M2,
    TOSART_FP6E2M3, /* the 6- and 4-bit formats are held in the low bits of a byte */
    TOSART_FP6E3M2,
    TOSART_FP4E2M1,
    TOSART_FP8UE8M0,
    TOSART_INT64,
    TOSART_MXINT8,
    TOSART_UINT8 = 64, /* inputs and outputs of files from before TOSA 1.0 */
    TOSART_UINT16,
    TOSART_FP64, /* what every float type becomes in precise mode */
} tosart_type;

typedef struct tosart_tensor_info {
    const char *name;
    tosart_type type;
    int rank;            /* -1 if unranked */
    const int64_t *dims; /* -1 where dynamic */
    size_t bytes;        /* of the row-major data; 0 while a dimension is dynamic */
    /* A block-scaled tensor has one scale for each `block_size` values of its last axis, stored after the values. */
    tosart_type scale_type;
    int block_size;
    bool is_parameter;    /* an input used as a shape, zero point, shift or the like: see tosart_input.value */
    const char *location; /* where the exporter says that its operator came from, or "" */
} tosart_tensor_info;

/* An integer q stands for the real value (q - zero_point) * scale. */
typedef struct tosart_quantization {
    size_t count; /* 1 for the whole tensor, or the length of `axis`; 0 where the tensor has no scale */
    int axis;
    const float *scales;
    const int64_t *zero_points;
} tosart_quantization;

/* A field left 0 takes the default given here. */
typedef struct tosart_limits {
    int max_rank;              /* TOSART_MAX_RANK */
    int max_nesting;           /* 64 levels of COND_IF and WHILE_LOOP */
    int64_t max_operators;     /* 4,000,000 */
    uint64_t max_tensor_bytes; /* 16 GiB */
    uint64_t max_memory_bytes; /* 64 GiB, for a model, a program or a context */
    int64_t max_loop_turns;    /* 100,000,000 in one run; negative for no bound */
} tosart_limits;

typedef enum tosart_level { TOSART_LEVEL_NONE = 0, TOSART_LEVEL_8K } tosart_level;

/* The library's release, such as "0.1.0". */
TOSART_API const char *tosart_version(void);
/* A lower-case name such as "int8"; "unknown" for a value that is no type. */
TOSART_API const char *tosart_type_name(tosart_type type);
/* The bytes of one element in memory; 0 for a value that is no type. */
TOSART_API size_t tosart_type_size(tosart_type type);
/* Converts `count` elements to double, which is exact but for int64 values past 2^53. */
TOSART_API void tosart_to_doubles(tosart_type type, const void *elements, size_t count, double *values);
/* Converts `count` doubles to elements, rounding to nearest; integers saturate. */
TOSART_API void tosart_from_doubles(tosart_type type, const double *values, size_t count, void *elements);

#endif
