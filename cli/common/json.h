/* JSON in and out, by jansson. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <jansson.h>
#include <tosart/analysis.h>

/* Takes UTF-8, or UTF-16 with a byte-order mark, and gives every number as a real, since some files hold integers past
 * int64. Exits with the line and the cause if the file is not JSON. */
json_t *read_json(const char *path);
/* The same for a file that may be about to be replaced. NULL if there is none, or it is not JSON. */
json_t *peek_at_json(const char *path);
/* These release the value. */
void write_json(json_t *value, FILE *stream);
void print_json(json_t *value);

/* A string from users' text: if it is not UTF-8, the bad bytes become \xNN. */
json_t *json_text(const char *text);
json_t *json_texts(const char *const *texts, size_t count);
/* null for NaN and infinity, which JSON lacks. */
json_t *json_finite(double value);
/* A list with -1 where dynamic; null if unranked. */
json_t *json_shape(int rank, const int64_t *dims);
/* Adds "location" as it is and "origin" as people read it, unless it is NULL or empty. */
void json_add_location(json_t *object, const char *location);
/* An object with "name", "type" and "shape", and the location. */
json_t *json_tensor(const tosart_tensor_info *tensor);
/* The same with the encoding's type, and "unsigned", or "scale" and "zero_point", where they apply. A scale for each
 * channel makes those two lists, and adds "axis". */
json_t *json_encoded_tensor(const tosart_tensor_info *tensor, const tosart_encoding *encoding);
json_t *json_count(size_t count);

#endif
