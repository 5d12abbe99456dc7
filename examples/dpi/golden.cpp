// The DPI functions of golden.sv, which make any model's tensors available to a test bench by name.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <tosart/tosart.h>
#include <vector>

namespace {

struct Tensor {
    tosart_type type;
    std::vector<char> elements;
    std::vector<std::string> operands; // of the operator that computes it
};

struct Golden {
    tosart_context *context;
    std::map<std::string, Tensor> tensors;
    std::vector<const void *> inputs;
    std::vector<void *> outputs;
};

tosart_error error;

void require(bool holds, const std::string &message) {
    if (!holds) {
        std::fprintf(stderr, "golden model: %s\n", message.c_str());
        std::exit(1);
    }
}

void check(tosart_status status) {
    require(status == TOSART_OK, error.message);
}

void *make_room(Golden &golden, const tosart_tensor_info &info) {
    Tensor &tensor = golden.tensors[info.name];
    tensor.type = info.type;
    tensor.elements.resize(info.bytes);
    return tensor.elements.data();
}

// Each operator's results, which include the constants.
std::vector<const char *> list_results(Golden &golden, const tosart_block &block) {
    std::vector<const char *> names;
    for (size_t i = 0; i < block.operator_count; i++) {
        const tosart_operator &op = block.operators[i];
        for (size_t j = 0; j < op.output_count; j++) {
            if (op.output_tensors[j]->info.type == TOSART_SHAPE)
                continue;
            names.push_back(op.outputs[j]);
            golden.tensors[op.outputs[j]].operands.assign(op.inputs, op.inputs + op.input_count);
        }
    }
    return names;
}

Tensor &find(void *handle, const char *name) {
    auto &tensors = static_cast<Golden *>(handle)->tensors;
    require(tensors.count(name), std::string("there is no tensor ") + name);
    return tensors[name];
}

char *element(Tensor &tensor, int index) {
    size_t size = tosart_type_size(tensor.type);
    require(index >= 0 && index * size < tensor.elements.size(), "there is no element " + std::to_string(index));
    return &tensor.elements[index * size];
}

} // namespace

extern "C" void *golden_open(const char *path) {
    tosart_model *model;
    const tosart_graph *graph;
    check(tosart_model_load_file(path, nullptr, &model, &error));
    check(tosart_model_describe(model, &graph, &error));

    Golden *golden = new Golden;
    std::vector<const char *> names = list_results(*golden, graph->regions[0].blocks[0]);
    tosart_program_options options = {};
    options.tensors = names.data();
    options.tensor_count = names.size();
    options.only_tensors = true;
    tosart_program *program;
    check(tosart_program_create(model, &options, &program, &error));
    check(tosart_context_create(program, 1, &golden->context, &error));
    for (size_t i = 0; i < tosart_program_input_count(program); i++)
        golden->inputs.push_back(make_room(*golden, tosart_program_input(program, i)));
    for (size_t i = 0; i < tosart_program_output_count(program); i++)
        golden->outputs.push_back(make_room(*golden, tosart_program_output(program, i)));

    tosart_program_release(program);
    tosart_graph_release(graph);
    tosart_model_release(model);
    return golden;
}

extern "C" void golden_close(void *handle) {
    Golden *golden = static_cast<Golden *>(handle);
    tosart_context_release(golden->context);
    delete golden;
}

extern "C" void golden_run(void *handle) {
    Golden *golden = static_cast<Golden *>(handle);
    check(tosart_context_run(golden->context, golden->inputs.data(), golden->outputs.data(), &error));
}

extern "C" int golden_count(void *handle, const char *name) {
    const Tensor &tensor = find(handle, name);
    return static_cast<int>(tensor.elements.size() / tosart_type_size(tensor.type));
}

extern "C" void golden_set(void *handle, const char *name, int index, int value) {
    Tensor &tensor = find(handle, name);
    double number = value;
    tosart_from_doubles(tensor.type, &number, 1, element(tensor, index));
}

extern "C" int golden_get(void *handle, const char *name, int index) {
    Tensor &tensor = find(handle, name);
    double number;
    tosart_to_doubles(tensor.type, element(tensor, index), 1, &number);
    return static_cast<int>(number);
}

extern "C" const char *golden_operand(void *handle, const char *name, int index) {
    const Tensor &tensor = find(handle, name);
    require(static_cast<size_t>(index) < tensor.operands.size(), "there is no operand " + std::to_string(index));
    return tensor.operands[index].c_str();
}
