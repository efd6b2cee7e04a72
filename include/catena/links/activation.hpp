#pragma once

#include <catena/functions/activation.hpp>
#include <catena/links/linear.hpp>
#include <functional>

// Activations and gates that have weights.
namespace catena::links {

/// Parametric ReLU: `max(x, 0) + W * min(x, 0)`, with learned slopes W.
class PReLU : public Link {
 public:
  /// Makes a PReLU with one slope for all elements, which starts at 0.25.
  PReLU();
  /// `shape` is that of W. It must match the axes of x that follow the batch axis: `{channels}` gives one slope per
  /// channel.
  explicit PReLU(const Shape& shape, const Initializer& init = 0.25);

  /// Maps x (batch, ...) to the same shape.
  Variable forward(const Variable& x) { return functions::prelu(x, hooked(W)); }

  /// The slopes for negative inputs.
  Parameter W;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

/// The Swish activation, `x * sigmoid(beta * x)`, with a learned beta.
class Swish : public Link {
 public:
  /// Makes beta lazy: the first call gives it the shape of x without the batch axis, and the value 1.
  Swish();
  /// `beta_shape` must match the axes of x that follow the batch axis. An empty shape gives one beta for all elements.
  explicit Swish(const Shape& beta_shape, const Initializer& beta_init = 1);

  /// Maps x (batch, ...) to the same shape.
  Variable forward(const Variable& x);

  /// The factor inside the sigmoid.
  Parameter beta;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

/// A maxout layer: each output is the maximum of `pool_size` linear functions of the input.
class Maxout : public Chain {
 public:
  /// Without `in_size`, the input size is lazy: the first call sets it.
  Maxout(std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options = {});
  Maxout(std::int64_t in_size, std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options = {});

  /// Maps x (batch, in_size) to (batch, out_size).
  Variable forward(const Variable& x) { return functions::maxout(linear(x), pool_size_); }

  /// The linear functions of all outputs. Its W is (out_size * pool_size, in_size).
  Linear linear;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::int64_t pool_size_;
};

/// Options for Highway.
struct HighwayOptions {
  /// If true, neither `plain` nor `transform` has a bias.
  bool nobias = false;
  /// The activation function that is applied to the output of `plain`.
  std::function<Variable(const Variable&)> activate = functions::relu;
  /// The initializer of the weights of `plain`.
  Initializer init_Wh = initializers::LeCunNormal();
  /// The initializer of the weights of `transform`.
  Initializer init_Wt = initializers::LeCunNormal();
  /// The initializer of the bias of `plain`.
  Initializer init_bh = 0;
  /// The initializer of the bias of `transform`. A negative bias makes a new layer mostly pass x through.
  Initializer init_bt = -1;
};

/// A highway layer: `t * activate(plain(x)) + (1 - t) * x`, with the gate `t = sigmoid(transform(x))`.
class Highway : public Chain {
 public:
  explicit Highway(std::int64_t size, const HighwayOptions& options = {});

  /// Maps x (batch, size) to the same shape.
  Variable forward(const Variable& x);

  /// The layer that computes the new values. Its W is (size, size).
  Linear plain;
  /// The layer that computes the gate. Its W is (size, size).
  Linear transform;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::function<Variable(const Variable&)> activate_;
};

}  // namespace catena::links
