#pragma once

#include <catena/data/example.hpp>
#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace catena {

/// For `concat_examples`.
struct ConcatOptions {
  /// Where the batch goes; by default where the first example is.
  std::optional<Device> device = {};
  /// With a padding, shapes may differ: each axis takes its largest size, and the rest is filled.
  std::optional<Scalar> padding = {};
  ///@{
  /// A padding, or none, for each field. These take the place of `padding`.
  std::vector<std::optional<Scalar>> padding_by_position = {};
  std::map<std::string, Scalar> padding_by_name = {};
  ///@}
};

/// Stacks each field of the examples. Mixed dtypes are promoted. A field is stacked on the host, unless all of it is on
/// one device already, and then sent in one piece.
Batch concat_examples(const std::vector<Example>& examples, const ConcatOptions& options = {});

/// Turns examples into a batch on a device, in the place of `concat_examples`.
using Converter = std::function<Batch(const std::vector<Example>& examples, const Device& device)>;

}  // namespace catena
