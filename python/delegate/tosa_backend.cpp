// The ExecuTorch delegate TOSABackend, which runs a program's TOSA partitions on tosart.
// Loading or linking it registers it. TOSART_DEVICE chooses the device.
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include <tosart/tosart.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

namespace {

using namespace executorch::runtime;
using executorch::aten::SizesType;
using executorch::aten::Tensor;
using Shape = std::vector<int64_t>;

template <typename T> using Owned = std::unique_ptr<T, void (*)(T *)>;

// Release builds of the runtime drop their log, and an error code alone names no cause.
Error report(const char *message, Error code) {
    std::fprintf(stderr, "TOSABackend: %s\n", message);
    return code;
}

// A partition is handed its tensors' memory as it is, so its axes are in each tensor's dim order.
Shape shape_in_memory(const Tensor &tensor) {
    Shape shape;
    for (auto axis : tensor.dim_order())
        shape.push_back(tensor.size(axis));
    return shape;
}

Error resize_to(Tensor &tensor, const tosart_tensor_info &info) {
    if (tensor.nbytes() == info.bytes && tensor.shape_dynamism() == TensorShapeDynamism::STATIC)
        return Error::Ok;
    if (tensor.dim() != info.rank)
        return Error::InvalidArgument;
    std::vector<SizesType> sizes(info.rank);
    for (int i = 0; i < info.rank; i++)
        sizes[tensor.dim_order()[i]] = static_cast<SizesType>(info.dims[i]);
    return resize_tensor(tensor, {sizes.data(), sizes.size()});
}

class Partition {
  public:
    explicit Partition(tosart_model *model) : model_(model, tosart_model_release) {}

    Error run(Span<EValue *> arguments) {
        size_t input_count = tosart_model_input_count(model_.get());
        size_t output_count = tosart_model_output_count(model_.get());
        if (arguments.size() != input_count + output_count)
            return report("the call and its partition differ in their number of arguments", Error::InvalidProgram);
        for (const EValue *argument : arguments)
            if (!argument->isTensor())
                return report("a partition can take and give only tensors", Error::NotSupported);
        ET_CHECK_OK_OR_RETURN_ERROR(prepare({arguments.data(), input_count}));

        std::vector<const void *> inputs;
        for (size_t i = 0; i < input_count; i++) {
            const Tensor &tensor = arguments[i]->toTensor();
            if (tensor.nbytes() != tosart_program_input(program_.get(), i).bytes)
                return report("an input's size is not the one that its partition takes", Error::InvalidArgument);
            inputs.push_back(tensor.const_data_ptr());
        }
        std::vector<void *> outputs;
        for (size_t i = 0; i < output_count; i++) {
            Tensor &tensor = arguments[input_count + i]->toTensor();
            tosart_tensor_info info = tosart_program_output(program_.get(), i);
            if (resize_to(tensor, info) != Error::Ok || tensor.nbytes() != info.bytes)
                return report("an output cannot hold what its partition gives", Error::InvalidArgument);
            outputs.push_back(tensor.mutable_data_ptr());
        }
        tosart_error error;
        if (tosart_context_run(context_.get(), inputs.data(), outputs.data(), &error) != TOSART_OK)
            return report(error.message, Error::Internal);
        return Error::Ok;
    }

  private:
    // The program is kept until the shapes change.
    Error prepare(Span<EValue *> arguments) {
        std::vector<Shape> shapes;
        for (const EValue *argument : arguments)
            shapes.push_back(shape_in_memory(argument->toTensor()));
        if (context_ && shapes == shapes_)
            return Error::Ok;

        // A static input keeps its own shape, as axes of size 1 have no one dim order.
        std::vector<tosart_input> inputs(shapes.size());
        for (size_t i = 0; i < shapes.size(); i++)
            if (!tosart_model_input(model_.get(), i).bytes)
                inputs[i] = {static_cast<int>(shapes[i].size()), shapes[i].data(), nullptr};
        tosart_program_options options = {};
        options.device = std::getenv("TOSART_DEVICE");
        options.inputs = inputs.data();
        options.input_count = inputs.size();

        context_.reset();
        tosart_error error;
        tosart_program *program;
        if (tosart_program_create(model_.get(), &options, &program, &error) != TOSART_OK)
            return report(error.message, Error::InvalidProgram);
        program_.reset(program);
        tosart_context *context;
        if (tosart_context_create(program, 0, &context, &error) != TOSART_OK)
            return report(error.message, Error::MemoryAllocationFailed);
        context_.reset(context);
        shapes_ = shapes;
        return Error::Ok;
    }

    Owned<tosart_model> model_;
    Owned<tosart_program> program_{nullptr, tosart_program_release};
    Owned<tosart_context> context_{nullptr, tosart_context_release};
    std::vector<Shape> shapes_;
};

class TosaBackend final : public BackendInterface {
    bool is_available() const override { return true; }

    Result<DelegateHandle *> init(BackendInitContext &, FreeableBuffer *graph, ArrayRef<CompileSpec>) const override {
        tosart_error error;
        tosart_model *model;
        if (tosart_model_load_memory(graph->data(), graph->size(), nullptr, &model, &error) != TOSART_OK)
            return report(error.message, Error::InvalidProgram);
        graph->Free();
        return new Partition(model);
    }

    Error execute(BackendExecutionContext &, DelegateHandle *partition, Span<EValue *> arguments) const override {
        return static_cast<Partition *>(partition)->run(arguments);
    }

    void destroy(DelegateHandle *partition) const override { delete static_cast<Partition *>(partition); }
};

TosaBackend backend;
[[maybe_unused]] const Error registration = register_backend({"TOSABackend", &backend});

} // namespace
