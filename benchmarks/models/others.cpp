#include "models.hpp"

namespace bench {
namespace {

struct Recommender : Chain {
  L::EmbedID users{200'000, 64}, items{50'000, 64};
  Sequential score{L::Linear(192, 128), F::relu, L::Linear(128, 1)};
  Array user = random::randint(0, 200'000, {2048});
  Array item = random::randint(0, 50'000, {2048});
  Array clicked = random::randint(0, 2, {2048, 1}).astype(Dtype::float32);
  CATENA_MEMBERS(users, items, score, user, item, clicked)

  Variable forward() {
    const Variable u = users(user);
    const Variable v = items(item);
    return F::sigmoid_cross_entropy(score(F::concat({u, v, u * v})), clicked);
  }
};

// Learns a solution of Burgers' equation, whose residual has first and second derivatives of the network.
struct PhysicsInformed : Chain {
  Sequential net{L::Linear(2, 64), F::sin, L::Linear(64, 64), F::sin, L::Linear(64, 64), F::sin, L::Linear(64, 1)};
  Array points = random::uniform({4096, 2});
  CATENA_MEMBERS(net, points)

  Variable forward() {
    const Variable x(points, {.requires_grad = true});
    const Variable u = net(x)[{Slice{}, 0}];
    const Variable slopes = grad({u}, {x}, {.enable_double_backprop = true})[0];
    const Variable u_x = slopes[{Slice{}, 0}];
    const Variable u_xx = grad({u_x}, {x}, {.enable_double_backprop = true})[0][{Slice{}, 0}];
    return F::mean(F::square(slopes[{Slice{}, 1}] + u * u_x - 0.01 * u_xx));
  }
};

// Each edge sends its source's features to its target, weighted by a gate that both ends decide.
struct GraphLayer : Chain {
  L::Linear own{64, 64}, message{64, 64}, gate{64, 2};
  L::LayerNormalization norm{64};
  CATENA_MEMBERS(own, message, gate, norm)

  Variable forward(const Variable& h, const Variable& sources, const Variable& targets) {
    const std::vector<Variable> votes = F::split_axis(gate(h), 2, 1);
    const Variable weights = F::sigmoid(F::take(votes[0], sources) + F::take(votes[1], targets));
    return F::relu(norm(F::scatter_add(own(h), {targets}, F::take(message(h), sources) * weights)));
  }
};

struct GraphNetwork : Chain {
  GraphLayer first, second, third;
  L::Linear out{64, 7};
  Array x = random::normal({5000, 64});
  Array sources = random::randint(0, 5000, {50'000});
  Array targets = random::randint(0, 5000, {50'000});
  Array t = random::randint(0, 7, {5000});
  CATENA_MEMBERS(first, second, third, out, x, sources, targets, t)

  Variable forward() {
    Variable h = x;
    for (GraphLayer* layer : {&first, &second, &third}) h = (*layer)(h, sources, targets);
    return F::softmax_cross_entropy(out(h), t);
  }
};

struct Autoencoder : Chain {
  Sequential encode{L::Linear(784, 400), F::relu, L::Linear(400, 40)};
  Sequential decode{L::Linear(20, 400), F::relu, L::Linear(400, 784)};
  Array x = random::uniform({128, 784});
  CATENA_MEMBERS(encode, decode, x)

  Variable forward() {
    const std::vector<Variable> code = F::split_axis(encode(x), 2, 1);
    return F::bernoulli_nll(x, decode(F::gaussian(code[0], code[1]))) + F::gaussian_kl_divergence(code[0], code[1]);
  }
};

// Each row goes to the two of eight experts that the router scores highest.
struct MixtureOfExperts : Chain {
  L::Linear router{128, 8};
  Sequential experts = repeated(8, [] { return Sequential(L::Linear(128, 256), F::gelu, L::Linear(256, 128)); });
  Array x = random::normal({2048, 128});
  CATENA_MEMBERS(router, experts, x)

  Variable forward() {
    const auto [scores, chosen] = F::top_k(router(x), 2);
    const Variable shares = F::softmax(scores);
    const Variable row_numbers = arange(2048, {}, x.device()).reshape({-1, 1}).broadcast_to({2048, 2});
    Variable y = zeros_like(x);
    for (int expert = 0; expert < experts.size(); ++expert) {
      const Variable is_chosen = chosen == expert;
      const Variable rows = row_numbers[is_chosen];
      y = F::scatter_add(y, {rows}, experts.call(expert, F::take(x, rows)) * F::expand_dims(shares[is_chosen], 1));
    }
    return F::mean_squared_error(y, x);
  }
};

}  // namespace

std::vector<NamedWorkload> other_models() {
  return {{"recommender", with_adam<Recommender>},
          {"pinn", with_adam<PhysicsInformed>},
          {"graph", with_adam<GraphNetwork>},
          {"vae", with_adam<Autoencoder>},
          {"experts", with_adam<MixtureOfExperts>}};
}

}  // namespace bench
