#include "links/layers/twins.hpp"

#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>

#include "base/fail.hpp"
#include "links/model/twin_layout.hpp"

namespace catena::links::twins {
namespace {

using detail::equal_parts;
using detail::joined_parts;
using detail::TwinLayout;
using List = std::vector<Array>;

// A twin that was made with `bias=False` computes what biases of zero do. `entries` are its weight_ih, bias_ih and
// bias_hh, and the result has the two biases.
List biases_or_zeros(const List& entries) {
  if (entries[1].defined() != entries[2].defined()) detail::fail<ValueError>("only one of its two biases is stored");
  if (entries[1].defined()) return {entries[1], entries[2]};
  const Array none = zeros({equal_parts(entries[0], 1)[0].shape()[0]}, entries[0].dtype());
  return {none, none};
}

// Translates the four entries of a recurrent twin, whose names end in `suffix`. The functions get and give them in the
// order weight_ih, weight_hh, bias_ih, bias_hh.
void add_cell(TwinLayout& twin, const std::string& suffix, std::vector<std::string> ours,
              const detail::Translation::Rearrange& to_ours, const detail::Translation::Rearrange& to_theirs) {
  const auto with_biases = [to_ours](const List& entries) {
    const List biases = biases_or_zeros({entries[0], entries[2], entries[3]});
    return to_ours({entries[0], entries[1], biases[0], biases[1]});
  };
  twin.add({{"weight_ih" + suffix, "weight_hh" + suffix, "bias_ih" + suffix, "bias_hh" + suffix},
            std::move(ours),
            with_biases,
            to_theirs,
            2});
}

List cut_into_gates(const List& entries, std::size_t gates) {
  List parts;
  for (const Array& entry : entries) std::ranges::copy(equal_parts(entry, gates), std::back_inserter(parts));
  return parts;
}

List joined_gates(const List& parts) {
  const std::ptrdiff_t gates = std::ssize(parts) / 4;
  List entries;
  for (auto first = parts.begin(); first != parts.end(); first += gates)
    entries.push_back(joined_parts({first, first + gates}));
  return entries;
}

// PyTorch has the gates in blocks: input, forget, candidate, output. Catena interleaves them, with the candidate first.
Array interleaved(const Array& blocks) {
  const List gates = equal_parts(blocks, 4);
  Array rows = empty_like(blocks);
  for (int i = 0; const std::size_t gate : {2U, 0U, 1U, 3U}) rows[Slice{i++, {}, 4}] = gates[gate];
  return rows;
}

Array in_blocks(const Array& rows) {
  return joined_parts({rows[Slice{1, {}, 4}], rows[Slice{2, {}, 4}], rows[Slice{0, {}, 4}], rows[Slice{3, {}, 4}]});
}

// PyTorch's update gate is 1 - z, which is the sigmoid of the negated input.
List with_update_negated(List parts) {
  for (std::size_t i = 1; i < parts.size(); i += 3) parts[i] = -parts[i];
  return parts;
}

// Translates the layout of `weight`, which has the same key on both sides.
void add_weight(TwinLayout& twin, const auto& to_ours, const auto& to_theirs, const auto& is_theirs) {
  twin.add({{"W"},
            {"W"},
            [=](const List& entries) { return List{to_ours(entries[0])}; },
            [=](const List& entries) { return List{to_theirs(entries[0])}; },
            1,
            is_theirs});
}

}  // namespace

void attention(Visitor& visitor) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr) return;
  twin->split("in_proj_weight", {"query/W", "key/W", "value/W"});
  twin->split("in_proj_bias", {"query/b", "key/b", "value/b"});
  twin->rename("out_proj", "out");
}

void transformer_layer(Visitor& visitor, bool is_decoder) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr) return;
  twin->rename("self_attn", "attention");
  twin->rename("norm1", "attention_norm");
  twin->rename(is_decoder ? "norm3" : "norm2", "linear_norm");
  if (!is_decoder) return;
  twin->rename("multihead_attn", "cross_attention");
  twin->rename("norm2", "cross_attention_norm");
}

void lstm_cell(Visitor& visitor) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr) return;
  const auto to_ours = [](const List& x) {
    if (x[2].shape() != x[3].shape()) detail::fail<ShapeError>("its two biases differ in shape");
    return List{interleaved(x[0]), interleaved(x[1]),
                interleaved(x[2].astype(Dtype::float64) + x[3].astype(Dtype::float64))};
  };
  add_cell(*twin, "", {"upward/W", "lateral/W", "upward/b"}, to_ours,
           [](const List& x) { return List{in_blocks(x[0]), in_blocks(x[1]), in_blocks(x[2]), zeros_like(x[2])}; });
}

void gru_cell(Visitor& visitor, bool reset_after) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr) return;
  const auto check = [reset_after] {
    if (!reset_after)
      detail::fail<ValueError>("PyTorch's GRUCell computes what a GRU with {{.reset_after = true}} does");
  };
  add_cell(
      *twin, "", {"W_r/W", "W_z/W", "W/W", "U_r/W", "U_z/W", "U/W", "W_r/b", "W_z/b", "W/b", "U_r/b", "U_z/b", "U/b"},
      [check](const List& x) { return check(), with_update_negated(cut_into_gates(x, 3)); },
      [check](const List& x) { return check(), joined_gates(with_update_negated(x)); });
}

void recurrent_stack(Visitor& visitor, int n_layers, int directions, int gates) {
  TwinLayout* twin = TwinLayout::of(visitor);
  for (int index = 0; twin != nullptr && index < n_layers * directions; ++index) {
    std::vector<std::string> ours;
    for (const char kind : {'w', 'b'}) {
      for (int i = 0; i < 2 * gates; ++i) ours.push_back(detail::format("{}/{}{}", index, kind, i));
    }
    add_cell(
        *twin, detail::format("_l{}{}", index / directions, index % directions == 1 ? "_reverse" : ""), ours,
        [gates](const List& x) { return cut_into_gates(x, static_cast<std::size_t>(gates)); }, joined_gates);
  }
}

// Files from before PyTorch 0.4.1, such as torchvision's first models, lack the count of batches.
void batch_norm(Visitor& visitor) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr) return;
  const auto with_count = [](const List& x) { return List{x[0], zeros({}, Dtype::int64)}; };
  twin->add({.theirs = {"avg_var"}, .ours = {"avg_var", "N"}, .to_ours = with_count, .only_loads = true});
}

// The twin stores a single slope as a vector.
void prelu(Visitor& visitor, const Parameter& slopes) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr || !slopes.defined() || slopes.ndim() != 0) return;
  add_weight(
      *twin, [](const Array& w) { return w.reshape({}); }, [](const Array& w) { return w.reshape({1}); },
      [](const Array& w, bool /*in_doubt*/) { return w.shape() == Shape{1}; });
}

// The twin's weight is (out, left, right), and it has no linear terms.
void bilinear(Visitor& visitor, const Parameter& weights, bool has_bias) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr) return;
  const Shape& shape = weights.shape();
  const auto to_ours = [](const Array& w) { return w.transpose({1, 2, 0}); };
  const auto to_theirs = [](const Array& w) { return w.transpose({2, 0, 1}); };
  if (!has_bias) {
    add_weight(*twin, to_ours, to_theirs, [shape](const Array& w, bool in_doubt) {
      return w.shape() == Shape{shape[2], shape[0], shape[1]} && (in_doubt || w.shape() != shape);
    });
    return;
  }
  const auto with_linear_terms = [=](const List& x) {
    return List{to_ours(x[0]), zeros({shape[0], shape[2]}), zeros({shape[1], shape[2]})};
  };
  const auto without_linear_terms = [=](const List& x) {
    if (std::ranges::count(joined_parts({x[1], x[2]}).to_vector<bool>(), true) > 0)
      detail::fail<ValueError>("V1 and V2 are not zero, and PyTorch's Bilinear has no such terms");
    return List{to_theirs(x[0])};
  };
  twin->add({{"W"}, {"W", "V1", "V2"}, with_linear_terms, without_linear_terms});
}

// The twin is a Conv2d with a group for each channel, whose weight is (channels * multiplier, 1, height, width).
void depthwise(Visitor& visitor, std::int64_t multiplier) {
  TwinLayout* twin = TwinLayout::of(visitor);
  if (twin == nullptr) return;
  add_weight(
      *twin,
      [=](const Array& w) { return w.reshape({-1, multiplier, w.shape()[2], w.shape()[3]}).transpose({1, 0, 2, 3}); },
      [](const Array& w) { return w.transpose({1, 0, 2, 3}).reshape({-1, 1, w.shape()[2], w.shape()[3]}); },
      [](const Array& w, bool /*in_doubt*/) { return w.ndim() == 4 && w.shape()[1] == 1; });
}

}  // namespace catena::links::twins
