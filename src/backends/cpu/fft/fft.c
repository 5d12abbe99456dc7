/* FFT2D and RFFT2D: a job for the rows, one for the columns if there are several rows, and a look at the results. */
#include "backends/cpu/fft/fft.h"

#include <math.h>

#include "base/numbers.h"

enum { REAL, IMAGINARY, PARTS };

typedef struct fft_step {
    const plan *planned;
    const plan_step *step;
    fft_kernel *kernel;
    cpu_address inputs[PARTS], outputs[PARTS];
    bool is_real;
    int64_t height, width, kept_columns, results;
    fft_task rows, columns; /* without their lines and scratch */
} fft_step;

static fft_lines output_lines(const fft_step *fft, const cpu_thread *thread, int64_t adjoining, int64_t stride) {
    return (fft_lines){cpu_resolve(thread, fft->outputs[REAL]), cpu_resolve(thread, fft->outputs[IMAGINARY]),
                       TOSART_FP32, adjoining, stride};
}

/* The rows' transforms wait, in the outputs' shape, for the columns'. */
static fft_lines waiting_lines(const fft_step *fft, const cpu_thread *thread, int64_t adjoining, int64_t stride) {
    return (fft_lines){thread->shared, (double *)thread->shared + fft->results, TOSART_FP64, adjoining, stride};
}

static void run_lines(const fft_step *fft, fft_task task, const cpu_thread *thread, int64_t lines, int64_t begin,
                      int64_t end) {
    task.scratch = thread->scratch;
    fft->kernel(&task, begin * FFT_MAX_LINES, min64(end * FFT_MAX_LINES, lines));
}

static void run_rows(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const fft_step *fft = state;
    fft_task task = fft->rows;
    task.from =
        (fft_lines){cpu_resolve(thread, fft->inputs[REAL]),
                    fft->is_real ? NULL : cpu_resolve(thread, fft->inputs[IMAGINARY]), TOSART_FP32, 1, fft->width};
    task.to = (fft->height > 1 ? waiting_lines : output_lines)(fft, thread, 1, fft->kept_columns);
    run_lines(fft, task, thread, fft->results / fft->kept_columns, begin, end);
}

static void run_columns(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const fft_step *fft = state;
    fft_task task = fft->columns;
    task.from = waiting_lines(fft, thread, fft->kept_columns, fft->height * fft->kept_columns);
    task.to = output_lines(fft, thread, fft->kept_columns, fft->height * fft->kept_columns);
    run_lines(fft, task, thread, fft->results / fft->height, begin, end);
}

/* Only the specification's own sum says where infinities and NaNs go, so the interpreter takes over if there are any.
 * One in a plane always reaches its first result, which is the sum of all. */
static void redo_specials(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    const fft_step *fft = state;
    const float *real = cpu_resolve(thread, fft->outputs[REAL]),
                *imaginary = cpu_resolve(thread, fft->outputs[IMAGINARY]);
    for (int64_t first = 0; first < fft->results; first += fft->height * fft->kept_columns)
        if (!isfinite(real[first]) || !isfinite(imaginary[first])) {
            plan_run_call(fft->planned, fft->step, thread->buffers, thread->shared, NULL);
            return;
        }
}

static fft_task plan_lines(arena *memory, int64_t length, int64_t kept, bool inverse) {
    double *cosines = NEW_ARRAY(memory, double, length / 2), *sines = NEW_ARRAY(memory, double, length / 2);
    for (int64_t i = 0; i < length / 2; i++) {
        double angle = (inverse ? -2 : 2) * M_PI * ((double)i / (double)length);
        cosines[i] = cos(angle);
        sines[i] = sin(angle);
    }
    int32_t *reversed = NEW_ARRAY(memory, int32_t, length);
    for (int64_t i = 1; i < length; i++)
        reversed[i] = (int32_t)(reversed[i / 2] / 2 + i % 2 * (length / 2));
    return (fft_task){.length = length, .kept = kept, .cosines = cosines, .sines = sines, .reversed = reversed};
}

static void add_lines(cpu_builder *builder, const fft_step *fft, cpu_job_function *run, int64_t lines, int64_t length) {
    double cycles = (double)(lines * length) * (log2((double)length) + 4);
    cpu_reserve_scratch(builder, (size_t)length * sizeof(double[PARTS][FFT_MAX_LINES]));
    cpu_add_job(builder, (cpu_job){run, fft, ceil_div(lines, FFT_MAX_LINES), .cycles = cycles});
}

bool cpu_build_fft(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    if (node->op != TOSART_OP_FFT2D && node->op != TOSART_OP_RFFT2D)
        return false;
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    fft_step *fft = NEW(builder->memory, fft_step);
    *fft = (fft_step){
        .planned = builder->plan,
        .step = step,
        .kernel = builder->target->kernels.transform_lines,
        .is_real = node->op == TOSART_OP_RFFT2D,
        .height = input->dims[1],
        .width = input->dims[2],
        .kept_columns = output->dims[2],
        .results = ir_count(output),
        .rows = plan_lines(builder->memory, input->dims[2], output->dims[2], node->attrs.inverse),
        .columns = plan_lines(builder->memory, input->dims[1], input->dims[1], node->attrs.inverse),
    };
    for (int part = 0; part < node->inputs.count; part++)
        fft->inputs[part] = cpu_locate(builder, &step->call.inputs[part]);
    for (int part = 0; part < PARTS; part++)
        fft->outputs[part] = cpu_locate(builder, &step->call.outputs[part]);
    /* The interpreter's working memory holds the whole input in fp64, so the waiting lines fit too. */
    cpu_reserve_shared(builder, plan_call_scratch_bytes(step));
    add_lines(builder, fft, run_rows, fft->results / fft->kept_columns, fft->width);
    if (fft->height > 1)
        add_lines(builder, fft, run_columns, fft->results / fft->height, fft->height);
    cpu_add_job(builder, (cpu_job){redo_specials, fft, .items = 1});
    cpu_name_kernel(builder, "fft");
    return true;
}
