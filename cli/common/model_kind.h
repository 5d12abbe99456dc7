/* What a file's first bytes tell before it is loaded. */
#ifndef CLI_MODEL_KIND_H
#define CLI_MODEL_KIND_H

#include <tosart/tosart.h>

bool is_model_file(const char *path);
/* For two models with the same options: leaves --signature to whichever of them has signatures. */
void share_signature(const char *first, tosart_load_options *first_options, const char *second,
                     tosart_load_options *second_options);

#endif
