#include "base/error.h"

#include <stdio.h>
#include <string.h>

/* The bytes of the control character at `text`: C0 and DEL take one, C1 in UTF-8 takes two. */
static int control_length(const unsigned char *text) {
    if (text[0] < 0x20 || text[0] == 0x7f)
        return 1;
    return text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0 ? 2 : 0;
}

tosart_status vfail(tosart_error *error, tosart_status status, const char *format, va_list arguments) {
    if (!error)
        return status;
    char raw[sizeof error->message];
    vsnprintf(raw, sizeof raw, format, arguments);
    size_t used = 0;
    for (const unsigned char *text = (unsigned char *)raw; *text && used + sizeof "\\x00" < sizeof raw; text++) {
        int control = control_length(text);
        if (control) {
            text += control - 1;
            used += (size_t)snprintf(error->message + used, sizeof "\\x00", "\\x%02x", *text);
        } else {
            error->message[used++] = (char)*text;
        }
    }
    error->message[used] = '\0';
    return error->status = status;
}

tosart_status fail(tosart_error *error, tosart_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfail(error, status, format, arguments);
    va_end(arguments);
    return status;
}

tosart_status within(tosart_error *error, tosart_status status, const char *format, ...) {
    if (status == TOSART_OK || !error)
        return status;
    /* Short enough that a long name cannot push the cause out. */
    char context[sizeof error->message / 3];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return fail(error, status, "%s: %s", context, error->message);
}
