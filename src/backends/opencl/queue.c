#include "backends/opencl/queue.h"

enum { MAX_PENDING = 4096 };

typedef struct command {
    cl_event event;
    const char *action;
} command;

struct command_queue {
    const opencl_device *device;
    cl_command_queue id;
    command pending[MAX_PENDING];
    int count;
    unsigned complaints; /* the driver's, before the first pending command */
    bool has_failed;
};

static void forget_commands(command_queue *queue) {
    while (queue->count)
        cl.ReleaseEvent(queue->pending[--queue->count].event);
}

static void release_queue(void *resource) {
    command_queue *queue = resource;
    if (driver_usable(NULL))
        return;
    forget_commands(queue);
    cl.ReleaseCommandQueue(queue->id);
}

tosart_status queue_create(const opencl_device *device, arena *owner, command_queue **created, tosart_error *error) {
    command_queue *queue = *created = NEW(owner, command_queue);
    int code;
    queue->device = device;
    queue->id = cl.CreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);
    TRY(driver_check(code, "make a queue", error));
    arena_on_release(owner, release_queue, queue);
    return TOSART_OK;
}

/* Gives the place for the next command's event. */
static tosart_status begin_command(command_queue *queue, cl_event **event, tosart_error *error) {
    if (queue->count == MAX_PENDING)
        TRY(queue_wait(queue, TOSART_OK, error));
    if (!queue->count)
        queue->complaints = device_complaint_count(queue->device);
    *event = &queue->pending[queue->count].event;
    return TOSART_OK;
}

static tosart_status end_command(command_queue *queue, int code, const char *action, tosart_error *error) {
    if (!code)
        queue->pending[queue->count++].action = action;
    return driver_check(code, action, error);
}

tosart_status queue_write(command_queue *queue, cl_mem buffer, size_t offset, size_t bytes, const void *data,
                          tosart_error *error) {
    cl_event *event;
    if (!bytes)
        return TOSART_OK;
    TRY(begin_command(queue, &event, error));
    int code = cl.EnqueueWriteBuffer(queue->id, buffer, false, offset, bytes, data, 0, NULL, event);
    return end_command(queue, code, "copy a tensor to the device", error);
}

tosart_status queue_read(command_queue *queue, cl_mem buffer, size_t offset, size_t bytes, void *data,
                         tosart_error *error) {
    cl_event *event;
    if (!bytes)
        return TOSART_OK;
    TRY(begin_command(queue, &event, error));
    int code = cl.EnqueueReadBuffer(queue->id, buffer, false, offset, bytes, data, 0, NULL, event);
    return end_command(queue, code, "copy a tensor from the device", error);
}

tosart_status queue_clear(command_queue *queue, cl_mem buffer, size_t offset, size_t bytes, tosart_error *error) {
    static const uint8_t zero = 0;
    cl_event *event;
    if (!bytes)
        return TOSART_OK;
    TRY(begin_command(queue, &event, error));
    int code = cl.EnqueueFillBuffer(queue->id, buffer, &zero, sizeof zero, offset, bytes, 0, NULL, event);
    return end_command(queue, code, "clear a buffer", error);
}

tosart_status queue_kernel(command_queue *queue, cl_kernel kernel, const kernel_range *range, const char *action,
                           tosart_error *error) {
    cl_event *event;
    TRY(begin_command(queue, &event, error));
    int code =
        cl.EnqueueNDRangeKernel(queue->id, kernel, 3, range->offset, range->global, range->local, 0, NULL, event);
    return end_command(queue, code, action, error);
}

tosart_status queue_flush(command_queue *queue, tosart_error *error) {
    return driver_check(cl.Flush(queue->id), "start its work", error);
}

static tosart_status check_command(const command *ended, tosart_error *error) {
    int32_t state = 0;
    int code = cl.GetEventInfo(ended->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (!code && state != CL_COMPLETE)
        return fail(error, TOSART_DEVICE_ERROR, "the OpenCL driver failed to %s: it was terminated (status %d)",
                    ended->action, state);
    TRY(driver_check(code, ended->action, error));
    /* Intel's CPU driver calls a terminated command complete, and owns up only to a wait for it. */
    return driver_check(cl.WaitForEvents(1, &ended->event), ended->action, error);
}

static tosart_status finish(const command_queue *queue, tosart_error *error) {
    int code = cl.Finish(queue->id);
    for (int i = 0; i < queue->count && !code; i++)
        TRY(check_command(&queue->pending[i], error));
    TRY(driver_check(code, "finish its work", error));
    bool has_complained = queue->count && device_complaint_count(queue->device) != queue->complaints;
    return has_complained ? device_complaint(queue->device, error) : TOSART_OK;
}

tosart_status queue_wait(command_queue *queue, tosart_status so_far, tosart_error *error) {
    tosart_status status = finish(queue, so_far ? NULL : error);
    forget_commands(queue);
    queue->has_failed |= status && !so_far;
    return so_far ? so_far : status;
}

static tosart_status read_clock(cl_event event, uint32_t moment, uint64_t *nanoseconds, tosart_error *error) {
    return driver_check(cl.GetEventProfilingInfo(event, moment, sizeof *nanoseconds, nanoseconds, NULL),
                        "time a kernel", error);
}

static tosart_status finish_and_time(const command_queue *queue, double *seconds, tosart_error *error) {
    cl_event latest = queue->pending[queue->count - 1].event;
    uint64_t start = 0, end = 0;
    TRY(finish(queue, error));
    TRY(read_clock(latest, CL_PROFILING_COMMAND_START, &start, error));
    TRY(read_clock(latest, CL_PROFILING_COMMAND_END, &end, error));
    *seconds += 1e-9 * (double)(end - start);
    return TOSART_OK;
}

tosart_status queue_add_time(command_queue *queue, double *seconds, tosart_error *error) {
    tosart_status status = finish_and_time(queue, seconds, error);
    forget_commands(queue);
    queue->has_failed |= status != TOSART_OK;
    return status;
}

bool queue_has_failed(const command_queue *queue) {
    return queue->has_failed;
}
