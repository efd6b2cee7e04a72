#pragma once

#include <catena/links/link.hpp>
#include <functional>
#include <string>

// catena.hpp does not include this header.
namespace catena {

/// Options for `quantize`.
struct QuantizeOptions {
  /// The bits for each weight of a linear layer: 8 or 4.
  int bits = 8;
  /// The bits for each weight of an embedding, and of a linear layer that is tied to one: 8 or 4.
  int embedding_bits = 8;
  /// A predicate for the paths of layers, such as "/out", that stay as they are.
  std::function<bool(const std::string& path)> skip = {};
};

/// Replaces the weights of each `L::Linear` and `L::EmbedID` with integers, in blocks of 32 that share a scale. That
/// makes the model smaller and faster, and its results approximate. On the CPU, a layer also rounds its input to 8
/// bits.
///
/// A layer's W becomes an empty array, and the entries `W_codes` and `W_scales` take its place. The model moves,
/// clones, saves and loads as before, and `load` also takes a file of floating-point weights. Gradients pass through
/// the layers, but backward throws a GradientError unless their W is frozen.
///
/// It passes over a weight that another kind of member shares. A weight that is lazy, quantized already or not finite
/// is a ValueError, and then nothing has changed.
void quantize(Link& model, const QuantizeOptions& options = {});

}  // namespace catena
