#include "common/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* One very long name should not push every row's other cells off the screen. */
#define MAX_COLUMN_WIDTH 60

table table_start(const char *alignment, const char *const *headings) {
    table rows = {.alignment = alignment};
    for (size_t column = 0; headings && alignment[column]; column++)
        table_add(&rows, "%s", headings[column]);
    return rows;
}

void table_add(table *rows, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        die("out of memory");
    if (rows->count == rows->capacity) {
        rows->capacity = rows->capacity * 2 + 64;
        rows->cells = reallocate(rows->cells, rows->capacity, sizeof *rows->cells);
    }
    rows->cells[rows->count++] = escape_text(text);
    free(text);
}

void table_add_tensor(table *rows, const tosart_tensor_info *tensor) {
    tosart_origin origin = tosart_location_origin(tensor->location);
    table_add(rows, "%s", *origin.function || *origin.source ? origin.text : tensor->name);
}

static int cell_width(const char *cell) {
    wchar_t characters[MAX_COLUMN_WIDTH];
    int width = wcswidth(characters, mbstowcs(characters, cell, LENGTH(characters)));
    return width < MAX_COLUMN_WIDTH ? width : MAX_COLUMN_WIDTH;
}

void table_print(table *rows) {
    size_t columns = strlen(rows->alignment);
    int *widths = allocate(columns, sizeof *widths), owed = 0;
    for (size_t i = 0; i < rows->count; i++) {
        int width = cell_width(rows->cells[i]);
        if (width > widths[i % columns])
            widths[i % columns] = width;
    }
    for (size_t i = 0; i < rows->count; i++) {
        const char *cell = rows->cells[i];
        size_t column = i % columns;
        int padding = widths[column] - cell_width(cell), before = rows->alignment[column] == 'r' ? padding : 0;
        owed += before;
        if (*cell) { /* spaces are owed, not printed, so that no line ends with them */
            printf("%*s%s", owed, "", cell);
            owed = 0;
        }
        owed += padding - before + 2;
        if (column + 1 == columns) {
            putchar('\n');
            owed = 0;
        }
        free(rows->cells[i]);
    }
    free(widths);
    free(rows->cells);
}
