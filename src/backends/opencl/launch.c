#include "backends/opencl/launch.h"

#include <math.h>

#include "base/numbers.h"

/* A GPU that drives a screen has a watchdog, which ends a command after about two seconds. The slowest compute units
 * do some billions of operations in one. */
static const double MOST_OPERATIONS_PER_UNIT = 0x1p29;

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

/* How many work items across one command may have. */
static size_t longest_piece(const kernel_launch *launch, size_t samples) {
    const opencl_device *device = launch->device;
    double most = MOST_OPERATIONS_PER_UNIT * (double)max64(device->info.compute_units, 1);
    int64_t pieces = device->is_cpu ? 1 : (int64_t)fmax(ceil(launch->operations * (double)samples / most), 1);
    return (size_t)ceil_div((int64_t)(launch->global[0] / launch->local[0]), pieces) * launch->local[0];
}

tosart_status launch_create(const kernel_source *source, cl_program program, constant_store *constants, arena *owner,
                            kernel_launch *launch, tosart_error *error) {
    const kernel_task *task = source->task;
    *launch = (kernel_launch){task->device,
                              program,
                              .global = {source->global[0], source->global[1]},
                              .local = {source->local[0], source->local[1]},
                              .operations = task->step.operations,
                              .mark_bytes = source->mark_bytes,
                              .action = arena_printf(owner, "run step %.120s", task->step.operators)};
    TRY(driver_check(cl.RetainProgram(program), "keep a program", error));
    arena_on_release(owner, release_program, program);
    for (int i = 0; i < source->operands.count; i++) {
        const kernel_operand *operand = &source->operands.at[i];
        launch_argument argument = {operand->kind, .buffer = operand->buffer};
        if (operand->kind == OPERAND_OWN)
            TRY(upload_own(source, operand, owner, &argument.fixed, error));
        else if (operand->kind == OPERAND_VIEW && task->plan->buffers.at[operand->buffer].kind == BUFFER_CONSTANT)
            TRY(upload_constant(task, operand->buffer, constants, &argument.fixed, error));
        PUSH(owner, launch->arguments, argument);
    }
    return TOSART_OK;
}

/* A kernel that needs many registers gets smaller groups than the device's largest. */
static tosart_status check_group_size(const kernel_launch *launch, cl_kernel kernel, tosart_error *error) {
    size_t most = 0, wanted = launch->local[0] * launch->local[1];
    int code =
        cl.GetKernelWorkGroupInfo(kernel, launch->device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    TRY(driver_check(code, "describe a kernel", error));
    if (wanted <= most)
        return TOSART_OK;
    return fail(error, TOSART_DEVICE_ERROR, "the kernel can have work-groups of %zu, and needs %zu", most, wanted);
}

static cl_mem buffer_for(const launch_argument *argument, const launch_memory *memory) {
    if (argument->fixed)
        return argument->fixed;
    return argument->kind == OPERAND_FAULT ? memory->fault : memory->buffers[argument->buffer];
}

tosart_status launch_bind(const kernel_launch *launch, const launch_memory *memory, arena *owner, cl_kernel *kernel,
                          tosart_error *error) {
    int code;
    *kernel = cl.CreateKernel(launch->program, "run", &code);
    TRY(driver_check(code, "make a kernel", error));
    arena_on_release(owner, release_kernel, *kernel);
    TRY(check_group_size(launch, *kernel, error));
    for (int i = 0; i < launch->arguments.count && !code; i++) {
        cl_mem buffer = buffer_for(&launch->arguments.at[i], memory);
        code = cl.SetKernelArg(*kernel, (uint32_t)i, sizeof(cl_mem), &buffer);
    }
    return driver_check(code, "set a kernel's arguments", error);
}

tosart_status launch_run(const kernel_launch *launch, cl_kernel kernel, const launch_memory *memory, size_t samples,
                         command_queue *queue, double *seconds, tosart_error *error) {
    TRY(queue_clear(queue, memory->fault, sizeof(plan_fault), launch->mark_bytes * samples, error));
    if (seconds)
        *seconds = 0;
    size_t piece = longest_piece(launch, samples);
    for (size_t first = 0; first < launch->global[0]; first += piece) {
        size_t count = (size_t)min64((int64_t)piece, (int64_t)(launch->global[0] - first));
        kernel_range range = {
            {first, 0, 0}, {count, launch->global[1], samples}, {launch->local[0], launch->local[1], 1}};
        TRY(queue_kernel(queue, kernel, &range, launch->action, error));
        if (seconds)
            TRY(queue_add_time(queue, seconds, error));
        else if (count < launch->global[0])
            TRY(queue_flush(queue, error));
    }
    return TOSART_OK;
}
