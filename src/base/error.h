/* Building error messages. `error` may be NULL throughout. */
#pragma once

#include <stdarg.h>
#include <tosart/types.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the calling function unless `call` gives TOSART_OK. */
#define TRY(call)                           \
    do {                                    \
        tosart_status try_status_ = (call); \
        if (try_status_ != TOSART_OK)       \
            return try_status_;             \
    } while (0)

/* Records a failure and returns `status`. Control characters are escaped, so names from files are safe to pass. */
tosart_status fail(tosart_error *error, tosart_status status, const char *format, ...) PRINTF_LIKE(3);
tosart_status vfail(tosart_error *error, tosart_status status, const char *format, va_list arguments);

/* Unless `status` is TOSART_OK, puts "<context>: " before the message. Returns `status`. */
tosart_status within(tosart_error *error, tosart_status status, const char *format, ...) PRINTF_LIKE(3);
