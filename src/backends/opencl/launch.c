#include "backends/opencl/launch.h"

static tosart_status upload_own(const kernel_source *source, const kernel_operand *operand, arena *owner,
                                cl_mem *uploaded, tosart_error *error) {
    const void *data = operand->data;
    if (operand->fill) {
        void *filled = arena_alloc(source->memory, 1, operand->bytes);
        operand->fill(source->task, &source->tiles, filled);
        data = filled;
    }
    return device_buffer(source->task->device, owner, CL_MEM_READ_ONLY, data, operand->bytes, uploaded, error);
}

static tosart_status upload_constant(const kernel_task *task, int index, constant_store *constants, cl_mem *uploaded,
                                     tosart_error *error) {
    const plan_buffer *buffer = &task->plan->buffers.at[index];
    if (!constants->of_buffer[index]) {
        TRY(device_buffer(task->device, constants->owner, CL_MEM_READ_ONLY, buffer->tensor->data, buffer->bytes,
                          &constants->of_buffer[index], error));
        constants->bytes += buffer->bytes;
    }
    *uploaded = constants->of_buffer[index];
    return TOSART_OK;
}

tosart_status launch_create(const kernel_source *source, cl_program program, constant_store *constants, arena *owner,
                            kernel_launch *launch, tosart_error *error) {
    *launch = (kernel_launch){program, .global = {source->global[0], source->global[1]},
                              .local = {source->local[0], source->local[1]}};
    cl.RetainProgram(program);
    arena_on_release(owner, release_program, program);
    for (int i = 0; i < source->operands.count; i++) {
        const kernel_operand *operand = &source->operands.at[i];
        launch_argument argument = {.buffer = operand->buffer, .offset = operand->offset};
        if (operand->buffer < 0)
            TRY(upload_own(source, operand, owner, &argument.fixed, error));
        else if (source->task->plan->buffers.at[operand->buffer].kind == BUFFER_CONSTANT)
            TRY(upload_constant(source->task, operand->buffer, constants, &argument.fixed, error));
        PUSH(owner, launch->arguments, argument);
    }
    return TOSART_OK;
}

tosart_status launch_bind(const kernel_launch *launch, const cl_mem *buffers, arena *owner, cl_kernel *kernel,
                          tosart_error *error) {
    int code;
    *kernel = cl.CreateKernel(launch->program, "run", &code);
    TRY(driver_check(code, "make a kernel", error));
    arena_on_release(owner, release_kernel, *kernel);
    uint32_t next_offset = (uint32_t)launch->arguments.count;
    for (int i = 0; i < launch->arguments.count && !code; i++) {
        const launch_argument *argument = &launch->arguments.at[i];
        code = cl.SetKernelArg(*kernel, (uint32_t)i, sizeof(cl_mem),
                               argument->fixed ? &argument->fixed : &buffers[argument->buffer]);
        if (argument->offset && !code)
            code = cl.SetKernelArg(*kernel, next_offset++, sizeof argument->offset, &argument->offset);
    }
    return driver_check(code, "set a kernel's arguments", error);
}

tosart_status launch_run(const kernel_launch *launch, cl_kernel kernel, cl_command_queue queue, double *seconds,
                         tosart_error *error) {
    cl_event event;
    int code = cl.EnqueueNDRangeKernel(queue, kernel, 2, NULL, launch->global, launch->local, 0, NULL,
                                       seconds ? &event : NULL);
    if (seconds && !code) {
        uint64_t start = 0, end = 0;
        code = cl.Finish(queue);
        cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
        cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
        cl.ReleaseEvent(event);
        *seconds = 1e-9 * (double)(end - start);
    }
    return driver_check(code, "run a kernel", error);
}
