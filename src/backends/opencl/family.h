/* A family writes the kernels for some kinds of step, and knows which tilings they can take. */
#pragma once

#include "backends/opencl/source.h"

typedef struct kernel_family {
    const char *name;
    /* The largest value of each knob that is of use. A knob left 0 stays at its least. */
    tiling (*most)(const kernel_task *task);
    /* The tiling to use untuned. It is then brought within `most` and the device's limits. */
    tiling (*first)(const kernel_task *task);
    /* Optional: whether the knobs go together, in registers and local memory. */
    bool (*fits)(const kernel_task *task, const tiling *tiles);
    void (*write)(kernel_source *s);
} kernel_family;

extern const kernel_family contraction_family, window_family, rows_family, map_family, copy_family, reduce_family,
    resize_family, indexed_family, wide_rescale_family;

/* NULL for a step that runs on the host. */
const kernel_family *family_of(const plan_step *step);
kernel_task task_create(const opencl_device *device, const plan *planned, const plan_step *step);
bool task_allows(const kernel_task *task, const tiling *tiles);
tiling task_first_tiling(const kernel_task *task);
/* Makes the tiling ask for half as much of the device. False if it was the plainest already. */
bool task_halve(const kernel_task *task, tiling *tiles);
/* Any tiling that the task allows, for tests. */
tiling task_random_tiling(const kernel_task *task, uint64_t seed);
kernel_source *task_write(arena *memory, const kernel_task *task, const tiling *tiles);

/* Unless `status` is TOSART_OK, names the step before the message. */
tosart_status within_step(const plan_step *step, tosart_status status, tosart_error *error);

/* For families. */

/* The last axis of the step's output, and the product of the others. */
int64_t columns_of(const kernel_task *task);
int64_t rows_of(const kernel_task *task);
/* `most` for a plain grid of rows and columns, with one row and one vector for each work item. */
tiling grid_most(int64_t rows, int64_t columns);
/* The device's vector width, or less if there are few columns. */
int preferred_lanes(const opencl_device *device, int64_t columns);
/* Sets a GPU's group to about 128 work items, with as many across as `vectors` keeps busy. */
void choose_gpu_group(tiling *tiles, int64_t vectors, int most_across);
/* The type in which a contraction or a resize adds up elements of a type. */
tosart_type sum_type_of(tosart_type input);
/* Defines PRODUCT, multiply(a, w), INPUT_ZERO and WEIGHT_ZERO. Products are added up in `partial`. */
void write_product(kernel_source *s, tosart_type input, tosart_type partial, int32_t input_zero, int32_t weight_zero);
/* Declares the operand `input`, of shape [N,H,W,C], with INPUT and the steps between its images, lines and pixels. */
void write_image(kernel_source *s, const plan_view *input);
