#pragma once

#include <catena/links/link.hpp>
#include <optional>

namespace catena::links {

/// Options for Bias.
struct BiasOptions {
  /// The axis of x that the first axis of the bias is aligned with.
  std::int64_t axis = 1;
  /// The shape of the parameter b. If it is empty, there is no parameter, and `forward` takes the bias as its second
  /// input.
  Shape shape = {};
};

/// Computes `x + b`, where b matches the axes of x from `axis` on and is broadcast over the others. b starts at 0.
class Bias : public Link {
 public:
  Bias();
  explicit Bias(const BiasOptions& options);

  /// Returns a variable of the shape of x. Pass y, which replaces the parameter, if and only if the link has none.
  Variable forward(const Variable& x, const Variable& y = {});

  /// The bias, or `Parameter::none()` if no shape was given.
  Parameter b = Parameter::none();
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::int64_t axis_;
};

/// Options for Scale.
struct ScaleOptions {
  /// The axis of x that the first axis of the factor, and of the bias, is aligned with.
  std::int64_t axis = 1;
  /// The shape of the parameter W. If it is empty, there is no W, and `forward` takes the factor as its second input.
  Shape W_shape = {};
  /// Whether a learned bias is added after the multiplication.
  bool bias_term = false;
  /// The shape of the bias. The default is `W_shape`; with `bias_term`, one of the two must be given.
  Shape bias_shape = {};
};

/// Computes `x * W`, plus an optional bias. W matches the axes of x from `axis` on and is broadcast over the others. It
/// starts at 1.
class Scale : public Chain {
 public:
  Scale();
  explicit Scale(const ScaleOptions& options);

  /// Returns a variable of the shape of x. Pass y, which replaces the parameter, if and only if the link has none.
  Variable forward(const Variable& x, const Variable& y = {});

  /// The factor, or `Parameter::none()` if no `W_shape` was given.
  Parameter W = Parameter::none();
  /// The link that adds the bias. It is empty unless `bias_term` is set.
  std::optional<Bias> bias;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::int64_t axis_;
};

}  // namespace catena::links
