#pragma once

#include "support/support.hpp"

// Small models that several tests use.
namespace catena::tests {

struct Weights : Link {
  explicit Weights(const Array& initial) : w(initial) {}

  Parameter w;
  CATENA_MEMBERS(w)
};

/// Lazy throughout, with statistics and random numbers.
struct SmallNet : Chain {
  explicit SmallNet(int classes = 3) : l2(classes) {}

  L::Linear l1{5};
  L::BatchNormalization bn;
  L::Linear l2;
  CATENA_MEMBERS(l1, bn, l2)

  Variable forward(const Variable& x) { return l2(F::dropout(F::tanh(bn(l1(x))), 0.25)); }
};

/// An embedding that is also the output layer.
struct TiedModel : Chain {
  TiedModel() { out.W = embed.W; }

  L::EmbedID embed{4, 3};
  L::Linear out{3, 4};
  CATENA_MEMBERS(embed, out)

  Variable forward(const Variable& ids) { return out(embed(ids)); }
};

/// The same numbers on every call.
inline Array features(std::int64_t count = 6) {
  Generator generator(7);
  return random::normal({count, 4}, {.generator = &generator});
}

inline Array classes(std::int64_t count = 6) {
  Generator generator(8);
  return random::randint(0, 3, {count}, {.dtype = Dtype::int32, .generator = &generator});
}

inline void step(Optimizer& optimizer, SmallNet& net) {
  const Array x = features().astype(net.dtype()).to(net.device());
  optimizer.update([&] { return F::softmax_cross_entropy(net(x), classes().to(net.device())); });
}

}  // namespace catena::tests
