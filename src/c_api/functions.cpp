#include <catena/c_api.h>

#include <algorithm>
#include <array>
#include <catena/core/config.hpp>
#include <catena/core/dlpack.hpp>

#include "array/dlpack.hpp"
#include "array/storage.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "c_api/model.hpp"

namespace catena::detail {
namespace {

// It has no destructor, which would keep a program from unloading this library.
constinit thread_local std::array<char, 4096> last_error{};

void keep_error(std::string_view message) noexcept {
  std::size_t size = std::min(message.size(), last_error.size() - 1);
  while (size > 0 && size < message.size() && (message[size] & 0xc0) == 0x80) --size;  // a character stays whole
  last_error[message.copy(last_error.data(), size)] = '\0';
}

// Returns 0 or, if `call` throws, 1.
int status_of(const auto& call) noexcept try {
  call();
  return 0;
} catch (const std::exception& error) {
  keep_error(error.what());
  return 1;
}

std::vector<Array> run_model(const CatenaModel& model, std::span<const DLTensor* const> given) {
  if (given.size() > model.inputs.size())
    fail<ValueError>("catena_run: it got {} inputs, but the model takes {}", given.size(), quoted_list(model.inputs));
  std::vector<Variable> inputs(model.inputs.size());
  Device home;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i < given.size() && given[i] != nullptr) {
      const Array borrowed = borrow_dlpack("catena_run", *given[i], nullptr, true);
      if (i == 0) home = borrowed.device();
      inputs[i] = borrowed.to(model.device);
    } else if (i < model.required_inputs) {
      fail<ValueError>("catena_run: the input '{}' is missing", model.inputs[i]);
    }
  }
  const EvalMode evaluating;
  const NoBackprop no_graph;
  std::vector<Array> outputs;
  for (const Variable& y : model.run(inputs)) outputs.push_back(y.array().to(home));
  // An output may be an input or a weight, and the caller is free to write to it.
  for (Array& y : outputs) {
    if (!is_exclusive(y) || !y.is_contiguous()) y = y.copy();
  }
  model.device.synchronize();
  return outputs;
}

template <class Tensor>
int run_into(const CatenaModel* model, const DLTensor* const* inputs, std::size_t input_count, Tensor** outputs,
             std::size_t output_count, Tensor* (*to_tensor)(const Array&), Array (*take_back)(Tensor*)) noexcept {
  if (outputs != nullptr) std::fill_n(outputs, output_count, nullptr);
  const int status = status_of([&] {
    if (model == nullptr || outputs == nullptr || (inputs == nullptr && input_count > 0))
      fail<ValueError>("catena_run: the model, the list of inputs or the list of outputs is null");
    if (output_count != model->outputs.size())
      fail<ValueError>("catena_run: it got room for {} outputs, but the model gives {}", output_count,
                       quoted_list(model->outputs));
    std::ranges::transform(run_model(*model, {inputs, input_count}), outputs, to_tensor);
  });
  for (std::size_t i = 0; status != 0 && outputs != nullptr && i < output_count && outputs[i] != nullptr; ++i)
    status_of([&] { take_back(std::exchange(outputs[i], nullptr)); });
  return status;
}

const char* name_at(const std::vector<std::string>& names, std::size_t index) {
  return index < names.size() ? names[index].c_str() : nullptr;
}

}  // namespace
}  // namespace catena::detail

using namespace catena;

CatenaModel* catena_open(const char* path, const char* device) {
  CatenaModel* model = nullptr;
  detail::status_of([&] {
    if (path == nullptr) detail::fail<ValueError>("catena_open: the path is null");
    model = new CatenaModel(detail::open_model(path, device != nullptr ? get_device(device) : Device()));
  });
  return model;
}

void catena_close(CatenaModel* model) { delete model; }

size_t catena_input_count(const CatenaModel* model) { return model != nullptr ? model->inputs.size() : 0; }
size_t catena_output_count(const CatenaModel* model) { return model != nullptr ? model->outputs.size() : 0; }

const char* catena_input_name(const CatenaModel* model, size_t index) {
  return model != nullptr ? detail::name_at(model->inputs, index) : nullptr;
}

const char* catena_output_name(const CatenaModel* model, size_t index) {
  return model != nullptr ? detail::name_at(model->outputs, index) : nullptr;
}

int catena_run(CatenaModel* model, const DLTensor* const* inputs, size_t input_count, DLManagedTensor** outputs,
               size_t output_count) {
  return detail::run_into(model, inputs, input_count, outputs, output_count, to_dlpack, from_dlpack);
}

int catena_run_versioned(CatenaModel* model, const DLTensor* const* inputs, size_t input_count,
                         DLManagedTensorVersioned** outputs, size_t output_count) {
  return detail::run_into(model, inputs, input_count, outputs, output_count, to_dlpack_versioned,
                          from_dlpack_versioned);
}

const char* catena_last_error() { return detail::last_error.data(); }

const char* catena_version() { return CATENA_VERSION; }
