/* The process: its clock, its environment and the libraries that it loads. */
#pragma once

/* Seconds on a clock that never goes back. */
double os_seconds(void);
/* A signal may end it early. */
void os_sleep(double seconds);

/* Differs in the child of a fork(). */
int os_process_id(void);
/* An environment variable; NULL if it is unset, or if the process has more rights than its user. */
const char *os_setting(const char *name);

/* `name` is a path if it has a slash, and is else looked for in the system's folders. Gives NULL on failure, and
 * os_library_problem then says why. */
void *os_library_open(const char *name);
const char *os_library_problem(void);
/* A NULL library stands for all that the process has loaded. */
void *os_library_symbol(void *library, const char *name);
void os_library_close(void *library);
