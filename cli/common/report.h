/* Messages, exit codes and memory. Whatever these functions print is escaped, so it may hold users' text. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "base/error.h"

#include <stdio.h>
#include <tosart/analysis.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { EXIT_UNPREDICTABLE = 1, EXIT_DIFFERENT = 1, EXIT_ERROR = 2 };

/* One line on standard output. */
PRINTF_LIKE(1) void say(const char *format, ...);
/* One line on standard error, after "tosart: ". */
PRINTF_LIKE(1) void warn_user(const char *format, ...);
/* The same, then exits with EXIT_ERROR. Output that was not committed is removed. */
PRINTF_LIKE(1) _Noreturn void die(const char *format, ...);

int exit_code(tosart_status status);
/* Unless `status` is TOSART_OK, reports the error and exits with the status's code. */
void or_exit(tosart_status status, const tosart_error *error);

/* These exit when memory runs out. The caller frees what they return. */
void *allocate(size_t count, size_t size); /* zeroed */
void *reallocate(void *memory, size_t count, size_t size);
/* Makes room for one more in a list of `count`, which only this function has allocated. */
void *grow(void *list, size_t count, size_t size);
PRINTF_LIKE(1) char *format_text(const char *format, ...);
/* Adds an item to a text such as "a, b", or to NULL. Frees `list`. */
char *extend_list(char *list, const char *item);
/* Control characters and bytes that are not UTF-8 become \xNN. */
char *escape_text(const char *text);

/* Such as "[1, 224, 224, 3]", with "?" where dynamic. It lasts to the end of the statement that asks for it. */
typedef struct short_text {
    char text[528];
} short_text;
short_text shape_text(int rank, const int64_t *dims);
/* Such as "int8 [1, 10]". */
short_text tensor_text(const tosart_tensor_info *tensor);
/* Such as "scale 0.5, zero point -128"; empty for a tensor whose type says all. */
short_text encoding_text(const tosart_encoding *encoding);
/* `lead` and then the module and source line that a location gives; empty if it gives none, or is NULL. */
short_text origin_text(const char *lead, const char *location);
/* Such as "3.2 MB". */
short_text size_text(uint64_t bytes);

#endif
