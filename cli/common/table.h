/* Aligned columns on standard output. Cells may hold users' text. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "common/report.h"

typedef struct table {
    const char *alignment; /* 'l' or 'r' for each column */
    char **cells;
    size_t count, capacity;
} table;

/* `headings` has one entry for each letter of `alignment`, or is NULL. */
table table_start(const char *alignment, const char *const *headings);
/* Adds the next cell, row by row. */
PRINTF_LIKE(2) void table_add(table *rows, const char *format, ...);
/* Adds a cell that names a tensor: by its module and source line, if the exporter recorded them. */
void table_add_tensor(table *rows, const tosart_tensor_info *tensor);
/* Prints the table and frees it. */
void table_print(table *rows);

#endif
