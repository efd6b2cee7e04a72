#include <catena/core/creation.hpp>
#include <catena/links/embed_id.hpp>
#include <catena/links/linear.hpp>
#include <map>

#include "base/fail.hpp"
#include "functions/variants/quantized.hpp"
#include "links/layers/quantized_weight.hpp"
#include "links/model/parameter_uses.hpp"
#include "links/model/twin_layout.hpp"

namespace catena::links {
namespace {

using detail::QuantizedMatrix;

class QuantizedHook final : public QuantizedWeight {
 public:
  explicit QuantizedHook(QuantizedMatrix matrix) : matrix_(std::move(matrix)) {}

  Shape shape() const override { return {matrix_.rows, matrix_.columns}; }
  Variable linear(const Variable& x, const Variable& stand_in, const Variable& bias, int n_batch_axes) const override {
    return F::quantized_linear(x, matrix_, stand_in, bias, n_batch_axes);
  }
  Variable embed_id(const Variable& ids, const Variable& stand_in, std::optional<std::int64_t> ignored) const override {
    return F::quantized_embed_id(ids, matrix_, stand_in, ignored);
  }

  void visit(Visitor& visitor) override {
    if (auto* model = dynamic_cast<detail::TwinLayout*>(&visitor)) {
      model->add({.theirs = {"W"}, .ours = {"W", "W_codes", "W_scales"}, .to_ours = quantizer(), .only_loads = true});
      model->layout.parameters.insert(model->layout.parameters.end(), {matrix_.codes, matrix_.scales});
    }
    visitor("W_codes", matrix_.codes);
    visitor.fixed("W_scales", matrix_.scales);
  }

 private:
  // Turns a file's floating-point weight into the three entries.
  detail::Translation::Rearrange quantizer() const {
    return [wanted = shape(), bits = matrix_.bits()](const std::vector<Array>& stored) {
      if (stored[0].shape() != wanted || !is_floating(stored[0].dtype())) {
        detail::fail<ShapeError>("it is {} of shape {}, but the quantized layer needs floats of shape {}",
                                 stored[0].dtype(), stored[0].shape(), wanted);
      }
      const QuantizedMatrix matrix = detail::quantize_matrix(stored[0], bits);
      return std::vector{empty({0}), matrix.codes, matrix.scales};
    };
  }

  QuantizedMatrix matrix_;
};

// A weight with the layers that share it.
struct SharedWeight {
  std::string path;
  Parameter weight;
  int bits;
  std::vector<Link*> layers = {};
};

std::vector<SharedWeight> weights_to_quantize(Link& model, const QuantizeOptions& options) {
  for (const int bits : {options.bits, options.embedding_bits}) {
    if (bits != 4 && bits != 8) detail::fail<ValueError>("quantize: the bits are {} but must be 8 or 4", bits);
  }
  std::vector<SharedWeight> weights;
  std::map<const void*, std::size_t> places;
  for (const auto& [path, link] : model.namedlinks()) {
    // A subclass may read W in a forward of its own.
    const bool is_table = typeid(*link) == typeid(EmbedID);
    if ((!is_table && typeid(*link) != typeid(Linear)) || (options.skip && options.skip(path))) continue;
    const Parameter& weight = is_table ? static_cast<EmbedID*>(link)->W : static_cast<Linear*>(link)->W;
    if (!weight.is_initialized()) detail::fail<ValueError>("quantize: '{}' is lazy; call the model once first", path);
    if (weight.ndim() != 2) detail::fail<ValueError>("quantize: '{}' is quantized already", path);
    const auto [place, is_new] = places.try_emplace(detail::handle_of(weight).get(), weights.size());
    if (is_new) weights.push_back({path, weight, options.bits});
    weights[place->second].layers.push_back(link);
    if (is_table) weights[place->second].bits = options.embedding_bits;
  }
  const detail::ParameterUses uses(model);
  std::erase_if(weights,
                [&](const SharedWeight& shared) { return uses.count(shared.weight) != std::ssize(shared.layers); });
  return weights;
}

// All matrices are made before any is attached, so that an error changes nothing.
void replace_weights(Link& model, const QuantizeOptions& options, QuantizedMatrix (*make)(const Array&, int)) {
  const std::vector<SharedWeight> weights = weights_to_quantize(model, options);
  std::vector<QuantizedMatrix> matrices;
  matrices.reserve(weights.size());
  for (const SharedWeight& shared : weights) {
    try {
      matrices.push_back(make(shared.weight.array(), shared.bits));
    } catch (const ValueError& error) {
      detail::fail<ValueError>("quantize: '{}': {}", shared.path, error.message());
    }
  }
  for (std::size_t i = 0; const SharedWeight& shared : weights) {
    for (Link* layer : shared.layers) layer->add_hook(QuantizedHook(matrices[i]), QuantizedWeight::name);
    shared.weight.cleargrad();
    shared.weight.set_array(empty({0}, shared.weight.dtype(), matrices[i++].codes.device()));
  }
  Device().free_cached_memory();
}

}  // namespace

void prepare_quantized_load(Link& model, const QuantizeOptions& options) {
  replace_weights(model, options,
                  [](const Array& weight, int bits) { return QuantizedMatrix::unset(weight.shape(), bits); });
}

}  // namespace catena::links

void catena::quantize(Link& model, const QuantizeOptions& options) {
  links::replace_weights(model, options, detail::quantize_matrix);
}
