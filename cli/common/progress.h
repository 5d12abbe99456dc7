/* A progress bar on standard error, drawn only if that is a terminal. One thread calls these at a time. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>

void progress_show(const char *label, size_t done, size_t total);
void progress_clear(void);

#endif
