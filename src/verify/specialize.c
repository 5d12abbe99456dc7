#include "verify/specialize.h"

#include "base/names.h"
#include "verify/walk.h"

static tosart_status add_outputs(walker *w, const tosart_program_options *options, tosart_error *error) {
    arena *memory = &w->checks.graph->memory;
    const ir_tensors *declared = &w->model->main->tensors;
    name_map tensors = {0};
    for (int i = 0; options->tensor_count && i < declared->count; i++)
        names_put(memory, &tensors, declared->at[i]->name, declared->at[i]);
    for (size_t i = 0; i < options->tensor_count; i++) {
        const char *name = options->tensors && options->tensors[i] ? options->tensors[i] : "";
        const ir_tensor *tensor = names_find(&tensors, name);
        ir_tensor *value = tensor ? walk_value(w, tensor) : NULL;
        if (!value)
            return fail(error, TOSART_INVALID_ARGUMENT, "the entry block %s tensor '%s'",
                        tensor ? "gives no value to" : "has no", name);
        PUSH(memory, w->block->outputs, value);
    }
    return TOSART_OK;
}

static ir_checks checks_of(const tosart_program_options *options) {
    if (options->arm_verdicts)
        return CHECK_LIKE_ARM;
    if (options->strict)
        return CHECK_ALL;
    return options->unchecked ? CHECK_NONE : CHECK_VALUES;
}

tosart_status specialize(const ir_graph *model, const tosart_program_options *options, ir_graph *program,
                         tosart_error *error) {
    if (options->unchecked && checks_of(options) != CHECK_NONE)
        return fail(error, TOSART_INVALID_ARGUMENT, "a run cannot be both strict and unchecked");
    walker w = walk_begin(model, program, options->level);
    program->checks = checks_of(options);
    w.checks.is_running = true;
    w.checks.is_strict = program->checks >= CHECK_ALL || options->level != TOSART_LEVEL_NONE;
    TRY(walk_model(&w, options->inputs, options->input_count, error));
    return add_outputs(&w, options, error);
}
