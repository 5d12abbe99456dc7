#include "reference_model/log.h"

#include "arrays/npy.h"
#include "base/elements.h"
#include "common/output.h"
#include "common/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

FILE *log_open(const request *job) {
    if (!job->log_path) {
        setvbuf(stderr, NULL, _IOLBF, 0);
        return stderr;
    }
    output_check(job->log_path);
    FILE *log = fopen(job->log_path, "we");
    if (!log)
        die("%s: cannot write: %s", job->log_path, strerror(errno));
    return log;
}

void log_close(const request *job, FILE *log) {
    if (job->log_path && (ferror(log) || fclose(log) != 0))
        die("%s: cannot write: %s", job->log_path, strerror(errno));
}

void log_steps(FILE *log, const tosart_program *program) {
    tosart_program_info info = tosart_program_describe(program);
    fprintf(log, "Device: %s\n", info.device);
    for (size_t i = 0; i < info.step_count; i++) {
        tosart_step_info step = tosart_program_step(program, i);
        fprintf(log, "Step %zu: %s Kernel=%s\n", i, step.operators, step.kernel);
    }
}

static void log_element(FILE *log, const request *job, tosart_type type, const void *element) {
    if (type_is_float(type))
        fprintf(log, " %*.*f", job->float_width, job->float_precision, load_float(type, element, 0));
    else
        fprintf(log, " %" PRId64, load_int(type, element, 0));
}

/* One line for each row along the last axis. */
void log_tensor(FILE *log, const request *job, const tosart_tensor_info *tensor, const void *data) {
    char *name = escape_text(tensor->name);
    fprintf(log, "Name: %s DType=%s Shape=%s\n", name, tosart_type_name(tensor->type),
            shape_text(tensor->rank, tensor->dims).text);
    free(name);
    size_t count = element_count(tensor->rank, tensor->dims), size = tosart_type_size(tensor->type);
    size_t row = tensor->rank > 0 ? (size_t)tensor->dims[tensor->rank - 1] : 1;
    for (size_t i = 0; i < count; i++) {
        fputs(i % row == 0 ? "[" : "", log);
        log_element(log, job, tensor->type, (const uint8_t *)data + i * size);
        fputs((i + 1) % row == 0 ? " ]\n" : "", log);
    }
}
