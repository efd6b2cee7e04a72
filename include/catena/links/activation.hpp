#pragma once

#include <catena/functions/activation.hpp>
#include <catena/links/linear.hpp>
#include <functional>

// Activations and gates that have weights.
namespace catena::links {

class PReLU : public Link {
 public:
  /// One slope for all elements.
  PReLU() : PReLU(Shape()) {}
  /// `shape` has the first sizes of x after the batch.
  explicit PReLU(const Shape& shape, const Initializer& init = 0.25);

  Variable forward(const Variable& x) { return functions::prelu(x, hooked(W)); }

  Parameter W;
  CATENA_MEMBERS(W)
};

class Swish : public Link {
 public:
  /// beta gets the shape of an example at the first call.
  Swish();
  explicit Swish(const Shape& beta_shape, const Initializer& beta_init = 1);

  Variable forward(const Variable& x);

  Parameter beta;
  CATENA_MEMBERS(beta)
};

/// The largest of `pool_size` linear units for each output.
class Maxout : public Chain {
 public:
  /// The input size comes from the first call.
  Maxout(std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options = {});
  Maxout(std::int64_t in_size, std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options = {});

  Variable forward(const Variable& x) { return functions::maxout(linear(x), pool_size_); }

  Linear linear;
  CATENA_MEMBERS(linear)

 private:
  std::int64_t pool_size_;
};

struct HighwayOptions {
  bool nobias = false;
  std::function<Variable(const Variable&)> activate = functions::relu;
  Initializer init_Wh = initializers::LeCunNormal();
  Initializer init_Wt = initializers::LeCunNormal();
  Initializer init_bh = 0;
  Initializer init_bt = -1;
};

/// `activate(plain(x))` and x itself, mixed by the gate `sigmoid(transform(x))`.
class Highway : public Chain {
 public:
  explicit Highway(std::int64_t size, const HighwayOptions& options = {});

  Variable forward(const Variable& x);

  Linear plain;
  Linear transform;
  CATENA_MEMBERS(plain, transform)

 private:
  std::function<Variable(const Variable&)> activate_;
};

}  // namespace catena::links
