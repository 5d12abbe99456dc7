/* A command queue that knows how each of its commands ended. A driver can terminate one, as a watchdog does, and
 * still finish the queue without complaint. */
#pragma once

#include "backends/opencl/device.h"

typedef struct command_queue command_queue;

tosart_status queue_create(const opencl_device *device, arena *owner, command_queue **queue, tosart_error *error);

/* These only queue the command: `data` must last until queue_wait. */
tosart_status queue_write(command_queue *queue, cl_mem buffer, size_t offset, size_t bytes, const void *data,
                          tosart_error *error);
tosart_status queue_read(command_queue *queue, cl_mem buffer, size_t offset, size_t bytes, void *data,
                         tosart_error *error);
tosart_status queue_clear(command_queue *queue, cl_mem buffer, size_t offset, size_t bytes, tosart_error *error);
typedef struct kernel_range {
    size_t offset[3], global[3], local[3];
} kernel_range;

/* `action` is for messages, as in "run step ADD". */
tosart_status queue_kernel(command_queue *queue, cl_kernel kernel, const kernel_range *range, const char *action,
                           tosart_error *error);

/* Sends what is queued on its way, apart from later commands. */
tosart_status queue_flush(command_queue *queue, tosart_error *error);
/* Waits for all that is queued, even where `so_far` is a failure, which it then returns. */
tosart_status queue_wait(command_queue *queue, tosart_status so_far, tosart_error *error);
/* Waits, and adds the time that the latest command took on the device. */
tosart_status queue_add_time(command_queue *queue, double *seconds, tosart_error *error);
/* Whether a command that the driver had accepted has ever failed. One that it refused says less about the device. */
bool queue_has_failed(const command_queue *queue);
