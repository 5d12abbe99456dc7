/* A model is a graph as its file describes it. Once loaded, any number of threads may use it at once. */
#ifndef TOSART_MODEL_H
#define TOSART_MODEL_H

#include <tosart/types.h>

typedef struct tosart_model tosart_model;

/* Zero-initialise, then set what you need; NULL stands for the defaults. */
typedef struct tosart_load_options {
    const char *tosa_version; /* such as "0.50": for old files that carry no number and are ambiguous */
    const char *name;         /* what messages call a model that is loaded from memory */
    bool borrow;              /* use the caller's memory in place: it must outlive the model and its programs */
    tosart_limits limits;     /* inherited by the model's programs and contexts */
    const char *signature;    /* a .tflite file's signature or a .pte file's method; NULL for the first or forward */
    bool resizable;           /* a .tflite file's inputs take any sizes, even where it declares fixed ones */
    uint64_t reserved[2];
} tosart_load_options;

/* Loads a .tosa, .tflite or .pte file. A large one is mapped, not copied: replace it by renaming, as writing over it
 * makes later use of the model an error. Loading checks the file's structure; the specification's rules are checked
 * when a program is prepared. */
TOSART_API tosart_status tosart_model_load_file(const char *path, const tosart_load_options *options,
                                                tosart_model **model, tosart_error *error);
TOSART_API tosart_status tosart_model_load_memory(const void *data, size_t size, const tosart_load_options *options,
                                                  tosart_model **model, tosart_error *error);
/* Programs keep their model alive, so the two may be released in any order. NULL is ignored. */
TOSART_API void tosart_model_release(tosart_model *model);

/* The TOSA version of the file, such as "1.0.0" or "1.1.0-draft". For a .tflite file, that of its graph. */
TOSART_API const char *tosart_model_version(const tosart_model *model);

/* Descriptions point into the model. An index out of range gives one whose name is NULL. */
TOSART_API size_t tosart_model_input_count(const tosart_model *model);
TOSART_API size_t tosart_model_output_count(const tosart_model *model);
TOSART_API tosart_tensor_info tosart_model_input(const tosart_model *model, size_t index);
TOSART_API tosart_tensor_info tosart_model_output(const tosart_model *model, size_t index);

/* The scales and zero points of the tensor of this name, in the type that the model shows for it. The count is 0 if
 * the file records none, or there is no such tensor. */
TOSART_API tosart_quantization tosart_model_quantization(const tosart_model *model, const char *name);

/* The format of the model's file: "tosa", "tflite" or "pte". */
TOSART_API const char *tosart_model_format(const tosart_model *model);

/* One of a .tflite file's own tensors, as the file declares it. */
typedef struct tosart_file_tensor {
    /* The name is that of the graph's tensor, and is unique. The shape is the one for the file's own input shapes. */
    tosart_tensor_info info;
    const char *file_name;         /* which may be empty, or that of another tensor too */
    const char *file_type;         /* such as "int4" or "complex64", where info.type says how the graph holds it */
    const int64_t *signature_dims; /* like info.dims, with -1 where dynamic */
    tosart_quantization quantization;
    const void *data; /* a constant's elements, at any alignment; or NULL */
    bool is_constant, is_variable;
    bool has_value; /* a program can give it as one of its `tensors` */
    uint64_t reserved[4];
} tosart_file_tensor;

/* Those of the subgraph that was loaded, by the file's own indices. Other formats have none. NULL if out of range. */
TOSART_API size_t tosart_model_file_tensor_count(const tosart_model *model);
TOSART_API const tosart_file_tensor *tosart_model_file_tensor(const tosart_model *model, size_t index);

/* What a signature calls one of its subgraph's tensors. */
typedef struct tosart_signature_tensor {
    const char *name;
    size_t index; /* for tosart_model_file_tensor, in a model loaded with this signature */
} tosart_signature_tensor;

/* A named way into a .tflite file. A model loaded with it has the signature's names for its inputs and outputs. */
typedef struct tosart_signature {
    const char *name;
    size_t subgraph;
    const tosart_signature_tensor *inputs, *outputs;
    size_t input_count, output_count;
} tosart_signature;

/* All of the file's, whichever was loaded. NULL if out of range. */
TOSART_API size_t tosart_model_signature_count(const tosart_model *model);
TOSART_API const tosart_signature *tosart_model_signature(const tosart_model *model, size_t index);

#endif
