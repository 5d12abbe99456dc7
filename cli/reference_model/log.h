/* What --loglevel and --dump_intermediates show. */
#ifndef CLI_REFERENCE_MODEL_LOG_H
#define CLI_REFERENCE_MODEL_LOG_H

#include "reference_model/request.h"

/* Exit on failure. The log is written as the run goes, so that it is there after a run that fails. */
FILE *log_open(const request *job);
void log_close(const request *job, FILE *log);

void log_steps(FILE *log, const tosart_program *program);
void log_tensor(FILE *log, const request *job, const tosart_tensor_info *tensor, const void *data);

#endif
