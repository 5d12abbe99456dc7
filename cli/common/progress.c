#include "common/progress.h"

#include "os/process.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static bool drawn;
static double first_time, last_time;

void progress_show(const char *label, size_t done, size_t total) {
    static const char full[] = "##############################";
    const int width = sizeof full - 1;
    double now = os_seconds();
    if (done >= total) {
        progress_clear();
        first_time = 0;
        return;
    }
    if (now - last_time < 0.1)
        return;
    last_time = now;
    if (first_time == 0)
        first_time = now;
    if (!isatty(STDERR_FILENO))
        return;
    double share = (double)done / (double)total;
    fprintf(stderr, "\r%s [%-*.*s] %zu/%zu", label, width, (int)(share * width), full, done, total);
    if (done > 0 && now - first_time > 1)
        fprintf(stderr, ", %.0f s left", (now - first_time) * (1 - share) / share);
    fputs("\033[K", stderr);
    drawn = true;
}

void progress_clear(void) {
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
}
