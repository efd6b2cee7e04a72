#pragma once

#include <catena/functions/activation.hpp>
#include <catena/links/linear.hpp>
#include <functional>

// Activations and gates that have weights.
namespace catena::links {

/// `F::prelu` with its slopes.
class PReLU : public Link {
 public:
  /// One slope for all elements.
  PReLU() : PReLU(Shape()) {}
  /// `shape` has the first sizes of x after the batch.
  explicit PReLU(const Shape& shape, const Initializer& init = 0.25);

  /// x is (batch, ...).
  Variable forward(const Variable& x) { return functions::prelu(x, hooked(W)); }

  /// The slopes.
  Parameter W;
  CATENA_MEMBERS(W)
};

/// `F::swish` with its beta.
class Swish : public Link {
 public:
  /// beta gets the shape of an example at the first call.
  Swish();
  explicit Swish(const Shape& beta_shape, const Initializer& beta_init = 1);

  /// x is (batch, ...).
  Variable forward(const Variable& x);

  /// The factor inside the sigmoid.
  Parameter beta;
  CATENA_MEMBERS(beta)
};

/// The largest of `pool_size` linear units for each output.
class Maxout : public Chain {
 public:
  /// The input size comes from the first call.
  Maxout(std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options = {});
  Maxout(std::int64_t in_size, std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options = {});

  /// From (batch, in_size) to (batch, out_size).
  Variable forward(const Variable& x) { return functions::maxout(linear(x), pool_size_); }

  /// All units of all outputs.
  Linear linear;
  CATENA_MEMBERS(linear)

 private:
  std::int64_t pool_size_;
};

/// For Highway.
struct HighwayOptions {
  /// Leaves both biases out.
  bool nobias = false;
  /// What follows `plain`.
  std::function<Variable(const Variable&)> activate = functions::relu;
  /// Fills the weights of `plain`.
  Initializer init_Wh = initializers::LeCunNormal();
  /// Fills those of `transform`.
  Initializer init_Wt = initializers::LeCunNormal();
  /// Fills the bias of `plain`.
  Initializer init_bh = 0;
  /// Fills that of `transform`.
  Initializer init_bt = -1;
};

/// `activate(plain(x))` and x itself, mixed by the gate `sigmoid(transform(x))`.
class Highway : public Chain {
 public:
  explicit Highway(std::int64_t size, const HighwayOptions& options = {});

  /// From (batch, size) to the same shape.
  Variable forward(const Variable& x);

  /// Gives the new values.
  Linear plain;
  /// Gives the gate.
  Linear transform;
  CATENA_MEMBERS(plain, transform)

 private:
  std::function<Variable(const Variable&)> activate_;
};

}  // namespace catena::links
