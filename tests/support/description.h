/* Short spellings for the structs of tosart/graph.h. */
#pragma once

#include <tosart/graph.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LIST(field, type, ...) .field##s = (type[]){__VA_ARGS__}, .field##_count = COUNT(((type[]){__VA_ARGS__}))
#define INPUTS(...) LIST(input, const char *, __VA_ARGS__)
#define OUTPUTS(...) LIST(output, const char *, __VA_ARGS__)
#define TENSORS(...) LIST(tensor, const tosart_tensor, __VA_ARGS__)
#define OPERATORS(...) LIST(operator, const tosart_operator, __VA_ARGS__)
#define ATTRIBUTES(...) LIST(attribute, const tosart_attribute, __VA_ARGS__)
#define SCALAR(name, type) .info = {name, TOSART_##type}
#define SHAPED(name, type, ...) \
    .info = {name, TOSART_##type, COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}}
#define TEXT(key, value) \
    { .name = key, .text = value }
