/* Prints docs/tflite-operators.md from the reader's table of operators. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/tflite/file.h"
#include "formats/tflite/schema.h"

static const char introduction[] =
    "# TensorFlow Lite operators\n\n"
    "`make docs` writes this page from the reader's table. [TensorFlow Lite files](tflite.md) says which numbers\n"
    "the operators give.\n\n"
    "The types are those of the operator's main input. A form that neither TFLite Micro nor LiteRT runs may be "
    "refused.\n"
    "Whatever decides a shape must follow from constants, shapes, or inputs whose values are fixed.\n";

static int by_name(const void *a, const void *b) {
    return strcmp(((const tfl_operator *)a)->name, ((const tfl_operator *)b)->name);
}

static void print_types(unsigned types) {
    unsigned held = 0;
    for (int type = 0; type < TFL_TYPE_COUNT; type++)
        held |= tfl_facts_of(type).held_as ? 1u << type : 0;
    unsigned missing = types ? held & ~types : 0;
    bool lists_missing = __builtin_popcount(missing) <= 1;
    const char *before = lists_missing ? " but " : "";
    printf("%s", lists_missing ? "any" : "");
    for (int type = 0; type < TFL_TYPE_COUNT; type++)
        if ((lists_missing ? missing : types & held) >> type & 1) {
            printf("%s%s", before, tfl_type_name((tfl_type)type));
            before = ", ";
        }
}

static void print_table(const char *title, const tfl_operator *rows, int count, bool is_custom) {
    printf("\n## %s\n\n| Operator | Types | Notes |\n|---|---|---|\n", title);
    for (const tfl_operator *row = rows; row < rows + count; row++) {
        if (row->is_custom != is_custom)
            continue;
        printf("| `%s` | ", row->name);
        print_types(row->types);
        printf(" |%s%s |\n", row->note ? " " : "", row->note ? row->note : "");
    }
}

int main(void) {
    int count = 0;
    while (tfl_operator_at(count))
        count++;
    tfl_operator *rows = count ? calloc((size_t)count, sizeof *rows) : NULL;
    if (!rows)
        return EXIT_FAILURE;
    for (int i = 0; i < count; i++)
        rows[i] = *tfl_operator_at(i);
    qsort(rows, (size_t)count, sizeof *rows, by_name);
    fputs(introduction, stdout);
    print_table("Builtin", rows, count, false);
    print_table("CUSTOM, built in", rows, count, true);
    free(rows);
    return EXIT_SUCCESS;
}
