/* A CAST between 64 bits and a narrower integer, as models have at their ends. Expressions have no lanes for it. */
#include "backends/cpu/movement/wide_cast.h"

#include <string.h>

#include "base/numbers.h"

enum { WIDTH = 4, ITEM = 1024 };

typedef void cast_function(const uint8_t *from, uint8_t *to, int64_t count);

typedef struct cast_job {
    cast_function *cast;
    cpu_address input, output;
    int64_t count, input_size, output_size;
} cast_job;

#define DEFINE_CAST(name, from_type, to_type)                                                     \
    static void name(const uint8_t *from, uint8_t *to, int64_t count) {                           \
        typedef from_type from_vector __attribute__((vector_size(WIDTH * sizeof(from_type))));    \
        typedef to_type to_vector __attribute__((vector_size(WIDTH * sizeof(to_type))));          \
        for (; count > 0; count -= WIDTH, from += sizeof(from_vector), to += sizeof(to_vector)) { \
            from_vector given;                                                                    \
            memcpy(&given, from, sizeof given);                                                   \
            to_vector cast = __builtin_convertvector(given, to_vector);                           \
            if (count >= WIDTH)                                                                   \
                memcpy(to, &cast, sizeof cast);                                                   \
            else                                                                                  \
                memcpy(to, &cast, (size_t)count * sizeof(to_type));                               \
        }                                                                                         \
    }

DEFINE_CAST(widen_int8, int8_t, int64_t)
DEFINE_CAST(widen_int16, int16_t, int64_t)
DEFINE_CAST(widen_int32, int32_t, int64_t)
DEFINE_CAST(narrow_to_int8, int64_t, int8_t)
DEFINE_CAST(narrow_to_int16, int64_t, int16_t)
DEFINE_CAST(narrow_to_int32, int64_t, int32_t)

static cast_function *choose_cast(tosart_type from, tosart_type to) {
    static const struct {
        tosart_type narrow;
        cast_function *widen, *narrow_to;
    } casts[] = {{TOSART_INT8, widen_int8, narrow_to_int8},
                 {TOSART_INT16, widen_int16, narrow_to_int16},
                 {TOSART_INT32, widen_int32, narrow_to_int32}};
    for (int i = 0; i < COUNT_OF(casts); i++) {
        if (from == casts[i].narrow && (to == TOSART_INT64 || to == TOSART_INT48))
            return casts[i].widen;
        if (to == casts[i].narrow && (from == TOSART_INT64 || from == TOSART_INT48))
            return casts[i].narrow_to;
    }
    return NULL;
}

static void run_cast(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const cast_job *job = state;
    int64_t first = begin * ITEM;
    job->cast((const uint8_t *)cpu_resolve(thread, job->input) + first * job->input_size,
              (uint8_t *)cpu_resolve(thread, job->output) + first * job->output_size,
              min64(end * ITEM, job->count) - first);
}

bool cpu_build_wide_cast(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    if (node->op != TOSART_OP_CAST || node->attrs.input_unsigned)
        return false;
    const ir_tensor *input = node->inputs.at[0], *output = node->outputs.at[0];
    cast_function *cast = choose_cast(input->type, output->type);
    if (!cast)
        return false;
    cast_job *job = NEW(builder->memory, cast_job);
    *job = (cast_job){cast,
                      cpu_locate(builder, &step->call.inputs[0]),
                      cpu_locate(builder, &step->call.outputs[0]),
                      ir_count(output),
                      (int64_t)tosart_type_size(input->type),
                      (int64_t)tosart_type_size(output->type)};
    cpu_name_kernel(builder, "cast_int64");
    cpu_add_job(builder, (cpu_job){run_cast, job, ceil_div(job->count, ITEM), .cycles = (double)job->count / 2});
    return true;
}
