#pragma once

#include <catena/autograd/variable.hpp>
#include <catena/links/initializers.hpp>

namespace catena {

/// A variable that a link owns and an optimizer updates. It is a handle: copies refer to the same parameter, also after
/// it is moved to another device, cast or loaded. To tie weights, assign one parameter to two members.
class Parameter : public Variable {
 public:
  /// Makes a lazy parameter that `init` will fill with NaN.
  Parameter();
  /// Makes a lazy parameter, which has no array until `init` is called or one is loaded.
  explicit Parameter(Initializer initializer);
  /// Makes a parameter of that shape, and initializes it at once.
  Parameter(Initializer initializer, const Shape& shape);
  /// Makes a parameter that shares the memory of `array`, which must be floating-point. An array that is read-only or
  /// not dense is copied instead.
  explicit Parameter(const Array& array);
  explicit Parameter(Ref<detail::VariableBody> body) noexcept : Variable(std::move(body)) {}
  Parameter(const Parameter& other) noexcept;
  Parameter(Parameter&& other) noexcept = default;
  Parameter& operator=(const Parameter& other) = default;
  Parameter& operator=(Parameter&& other) noexcept = default;
  ~Parameter();

  /// Returns the placeholder for a parameter that a link does not have, such as a bias that is turned off.
  static Parameter none() noexcept { return Parameter(Ref<detail::VariableBody>()); }
  /// Whether this is the placeholder `none()`.
  bool is_none() const noexcept { return !detail::handle_of(*this); }

  /// Whether the parameter has an array, and so is no longer lazy.
  bool is_initialized() const noexcept { return defined(); }
  /// Gives the parameter a new array of that shape from its initializer, on `device()` and in `dtype()`, and drops its
  /// gradient. Throws a ValueError if the parameter was made from an array.
  void init(const Shape& shape) const;

  ///@{
  /// The dtype and the device of the array. For a lazy parameter, they are those that its array will get.
  Dtype dtype() const;
  const Device& device() const;
  ///@}

  /// Stops training the parameter: it loses its gradient and gets no new one, and optimizers and their hooks skip it.
  void freeze() const;
  /// Makes a frozen parameter trainable again.
  void unfreeze() const { set_requires_grad(true); }
  /// Whether the parameter is frozen.
  bool is_frozen() const noexcept { return !requires_grad(); }
};

}  // namespace catena
