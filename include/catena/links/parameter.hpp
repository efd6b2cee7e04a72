#pragma once

#include <catena/autograd/variable.hpp>
#include <catena/links/initializers.hpp>

namespace catena {

/// A variable that a link owns and an optimizer updates. It is a handle, and keeps its identity when it is moved, cast
/// or loaded: two members that hold one parameter are tied.
class Parameter : public Variable {
 public:
  /// A lazy parameter that `init` will fill with NaN.
  Parameter();
  /// A lazy parameter: it has no array until `init`.
  explicit Parameter(Initializer initializer);
  Parameter(Initializer initializer, const Shape& shape);
  /// Uses `array` itself, which must be floating-point.
  explicit Parameter(const Array& array);
  explicit Parameter(Ref<detail::VariableBody> body) noexcept : Variable(std::move(body)) {}

  /// Stands for a parameter that a link does without, such as a bias that is turned off.
  static Parameter none() noexcept { return Parameter(Ref<detail::VariableBody>()); }
  /// Whether it is `none()`.
  bool is_none() const noexcept { return !detail::handle_of(*this); }

  /// Whether it has an array.
  bool is_initialized() const noexcept { return defined(); }
  /// Runs the initializer, on the device and in the dtype that the parameter was last moved to.
  void init(const Shape& shape) const;

  ///@{
  /// Also known for a lazy parameter.
  Dtype dtype() const;
  const Device& device() const;
  ///@}

  /// A frozen parameter gets no gradient, and optimizers and their hooks pass it over.
  void freeze() const;
  /// Lets it learn again.
  void unfreeze() const { set_requires_grad(true); }
  /// Whether it was frozen.
  bool is_frozen() const noexcept { return !requires_grad(); }
};

}  // namespace catena
