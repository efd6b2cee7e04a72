#include <catena/functions/indexing.hpp>
#include <catena/links/embed_id.hpp>

#include "links/layers/layer_parts.hpp"
#include "links/layers/quantized_weight.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {

EmbedID::EmbedID(std::int64_t in_size, std::int64_t out_size, const EmbedIDOptions& options)
    : W(lazy_parameter("W", options.initialW)), ignore_label_(options.ignore_label), is_sparse_(options.sparse) {
  W.init({positive("EmbedID", "in_size", in_size), positive("EmbedID", "out_size", out_size)});
}

Variable EmbedID::forward(const Variable& x) {
  if (const QuantizedWeight* table = QuantizedWeight::of(*this, W)) return table->embed_id(x, hooked(W), ignore_label_);
  return (is_sparse_ ? F::sparse_embed_id : F::embed_id)(x, hooked(W), ignore_label_);
}

CATENA_DEFINE_MEMBERS(EmbedID, W)

}  // namespace catena::links
