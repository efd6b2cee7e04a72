#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace catena {

class Serializer;

/// Named numbers. A name that is not set here is looked up in the parent at the time of the call.
class Hyperparameters {
 public:
  Hyperparameters() = default;
  Hyperparameters(std::initializer_list<std::pair<std::string, double>> values);

  /// Whether this or its parent has that name.
  bool has(std::string_view name) const noexcept;
  /// Throws for a name that neither this nor its parent has.
  double get(std::string_view name) const;
  /// Throws for such a name too, so that a typing error is not silently a new hyperparameter.
  void set(std::string_view name, double value);
  /// Where other names are looked up.
  void set_parent(std::shared_ptr<const Hyperparameters> parent) noexcept { parent_ = std::move(parent); }

  /// The values that are set here.
  void serialize(Serializer& serializer);

 private:
  std::vector<std::pair<std::string, double>> values_;
  std::shared_ptr<const Hyperparameters> parent_;
};

}  // namespace catena
