// The inputs and outputs of published models have the names that transformers gives them.
#include "c_api/model.hpp"

#include <catena/onnx/import.hpp>
#include <catena/pretrained.hpp>

#include "base/path.hpp"
#include "pretrained/model_folder.hpp"

namespace catena::detail {
namespace {

using List = std::vector<Variable>;

template <class Model>
std::shared_ptr<Model> shared_on(const Device& device, Model model) {
  model.to(device);
  return std::make_shared<Model>(std::move(model));
}

// Tokenizers give masks of integers.
Variable as_mask(const Variable& given) {
  return given.defined() ? Variable(given.array().astype(Dtype::bool_)) : given;
}

CatenaModel open_onnx(const std::string& path, const Device& device) {
  const auto model = shared_on(device, onnx::import_model(path));
  CatenaModel opened{{}, model->inputs().size(), {}, device, [model](const List& x) { return (*model)(x); }};
  for (const onnx::ValueInfo& value : model->inputs()) opened.inputs.push_back(value.name);
  for (const onnx::ValueInfo& value : model->outputs()) opened.outputs.push_back(value.name);
  return opened;
}

CatenaModel open_language_model(const std::string& folder, const Device& device) {
  const std::shared_ptr<LanguageModel> model = pretrained::load_language_model(folder);
  model->to(device);
  return {{"input_ids", "attention_mask"}, 1, {"logits"}, device, [model](const List& x) {
            return List{(*model)(x[0], {.mask = as_mask(x[1])})};
          }};
}

CatenaModel open_bert(const std::string& folder, const Device& device) {
  const auto model = shared_on(device, pretrained::Bert::load(folder));
  return {{"input_ids", "attention_mask", "token_type_ids"},
          1,
          {model->config.head == pretrained::BertHead::none ? "last_hidden_state" : "logits"},
          device,
          [model](const List& x) { return List{(*model)(x[0], {.mask = as_mask(x[1]), .type_ids = x[2]})}; }};
}

template <class Model>
CatenaModel open_image_model(const std::shared_ptr<Model>& model, const char* output, const Device& device) {
  return {{"pixel_values"}, 1, {output}, device, [model](const List& x) { return List{(*model)(x[0])}; }};
}

}  // namespace

CatenaModel open_model(const std::string& path, const Device& device) {
  if (std::error_code absent; !std::filesystem::is_directory(native_path(path), absent)) return open_onnx(path, device);
  const std::string type = pretrained::ModelFolder(path, {}).type(
      {"llama", "mistral", "qwen2", "qwen3", "gpt2", "bert", "roberta", "xlm-roberta", "vit", "resnet"});
  if (type == "resnet") return open_image_model(shared_on(device, pretrained::ResNet::load(path)), "logits", device);
  if (type == "vit") {
    const auto model = shared_on(device, pretrained::ViT::load(path));
    return open_image_model(model, model->classifier ? "logits" : "class_token", device);
  }
  return type.find("bert") != std::string::npos ? open_bert(path, device) : open_language_model(path, device);
}

}  // namespace catena::detail
