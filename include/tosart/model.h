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
    uint64_t reserved[4];
} tosart_load_options;

/* The file is mapped, not copied: replace it by renaming, and do not truncate it while the model lives.
 * Loading checks the file's structure; the specification's rules are checked when a program is prepared. */
TOSART_API tosart_status tosart_model_load_file(const char *path, const tosart_load_options *options,
                                                tosart_model **model, tosart_error *error);
TOSART_API tosart_status tosart_model_load_memory(const void *data, size_t size, const tosart_load_options *options,
                                                  tosart_model **model, tosart_error *error);
/* Programs keep their model alive, so the two may be released in any order. NULL is ignored. */
TOSART_API void tosart_model_release(tosart_model *model);

/* The TOSA version of the file, such as "1.0.0" or "1.1.0-draft". */
TOSART_API const char *tosart_model_version(const tosart_model *model);

/* Descriptions point into the model. An index out of range gives one whose name is NULL. */
TOSART_API size_t tosart_model_input_count(const tosart_model *model);
TOSART_API size_t tosart_model_output_count(const tosart_model *model);
TOSART_API tosart_tensor_info tosart_model_input(const tosart_model *model, size_t index);
TOSART_API tosart_tensor_info tosart_model_output(const tosart_model *model, size_t index);

#endif
