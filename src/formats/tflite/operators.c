/* Finds an operator's row among the families. */
#include <string.h>

#include "base/numbers.h"
#include "formats/tflite/file.h"

const tfl_operator *tfl_find_operator(const char *name, bool is_custom) {
    static const tfl_operator *const *const folders[] = {tfl_layer_families, tfl_arithmetic_families,
                                                         tfl_data_families};
    for (int i = 0; i < COUNT_OF(folders); i++)
        for (const tfl_operator *const *family = folders[i]; *family; family++)
            for (const tfl_operator *row = *family; row->name; row++)
                if (row->is_custom == is_custom && !strcmp(row->name, name))
                    return row;
    return NULL;
}
