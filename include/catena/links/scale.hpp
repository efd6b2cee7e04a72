#pragma once

#include <catena/links/link.hpp>
#include <optional>

namespace catena::links {

/// For Bias.
struct BiasOptions {
  /// The axis of x that the first axis of the other operand meets.
  std::int64_t axis = 1;
  /// Of the parameter. Without one, the bias is a second input.
  Shape shape = {};
};

/// `F::bias`, with a parameter that starts at 0.
class Bias : public Link {
 public:
  Bias() : Bias(BiasOptions()) {}
  explicit Bias(const BiasOptions& options);

  /// y takes the place of the parameter if there is none.
  Variable forward(const Variable& x, const Variable& y = {});

  /// The bias, or none.
  Parameter b = Parameter::none();
  CATENA_MEMBERS(b)

 private:
  std::int64_t axis_;
};

/// For Scale.
struct ScaleOptions {
  /// The axis of x that the first axis of the other operand meets.
  std::int64_t axis = 1;
  /// Without one, the factor is a second input.
  Shape W_shape = {};
  /// Whether a Bias follows.
  bool bias_term = false;
  /// Needed for a bias where there is no `W_shape`.
  Shape bias_shape = {};
};

/// `F::scale`, with a parameter that starts at 1, and perhaps a Bias after it.
class Scale : public Chain {
 public:
  Scale() : Scale(ScaleOptions()) {}
  explicit Scale(const ScaleOptions& options);

  /// y takes the place of the parameter if there is none.
  Variable forward(const Variable& x, const Variable& y = {});

  /// The factor, or none.
  Parameter W = Parameter::none();
  /// With `bias_term`.
  std::optional<Bias> bias;
  CATENA_MEMBERS(W, bias)

 private:
  std::int64_t axis_;
};

}  // namespace catena::links
