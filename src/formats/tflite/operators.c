/* The table of operators: the rows of all families, one after another. */
#include <string.h>

#include "base/numbers.h"
#include "formats/tflite/file.h"

typedef bool row_test(const tfl_operator *row, void *wanted);

static const tfl_operator *first_row_that(row_test *passes, void *wanted) {
    static const tfl_operator *const *const folders[] = {tfl_layer_families, tfl_arithmetic_families,
                                                         tfl_data_families};
    for (int i = 0; i < COUNT_OF(folders); i++)
        for (const tfl_operator *const *family = folders[i]; *family; family++)
            for (const tfl_operator *row = *family; row->name; row++)
                if (passes(row, wanted))
                    return row;
    return NULL;
}

static bool has_name(const tfl_operator *row, void *wanted) {
    const tfl_operator *named = wanted;
    return row->is_custom == named->is_custom && !strcmp(row->name, named->name);
}

const tfl_operator *tfl_find_operator(const char *name, bool is_custom) {
    return first_row_that(has_name, &(tfl_operator){.name = name, .is_custom = is_custom});
}

static bool ends_countdown(const tfl_operator *row, void *rows_left) {
    (void)row;
    return (*(int *)rows_left)-- == 0;
}

const tfl_operator *tfl_operator_at(int index) {
    return first_row_that(ends_countdown, &index);
}
