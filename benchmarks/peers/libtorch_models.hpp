// The twins of benchmarks/models in libtorch. Each function adds the layers of a model to `net`, and returns a function
// that computes its loss.
#pragma once

#include <torch/torch.h>

#include <functional>
#include <map>

namespace models {

namespace nn = torch::nn;
using torch::Tensor;
using Loss = std::function<Tensor()>;
using Layer = std::function<Tensor(const Tensor&)>;

/// Owns the layers of one model.
struct Net : nn::Module {
  template <class Holder>
  Holder hold(Holder module) {
    register_module(std::to_string(children().size()), module);
    for (Tensor& w : module->parameters()) {
      if (w.dim() >= 4) w.set_data(channels_last(w.detach()));
    }
    return module;
  }
  template <class Holder>
  Layer add(Holder module) {
    return [held = hold(module)](const Tensor& x) mutable { return held(x); };
  }
  Layer linear(int in, int out, bool bias = true) { return add(nn::Linear(nn::LinearOptions(in, out).bias(bias))); }
  Layer layer_norm(int size) { return add(nn::LayerNorm(nn::LayerNormOptions({size}))); }
  Tensor parameter(Tensor value) { return register_parameter("p" + std::to_string(parameters(false).size()), value); }

  static Tensor channels_last(const Tensor& x) {
    return x.to(x.dim() == 4 ? torch::MemoryFormat::ChannelsLast : torch::MemoryFormat::ChannelsLast3d);
  }
};

inline Layer chain(std::vector<Layer> layers) {
  return [layers = std::move(layers)](Tensor x) {
    for (const Layer& layer : layers) x = layer(x);
    return x;
  };
}

inline Layer repeated(int count, const std::function<Layer()>& make) {
  std::vector<Layer> layers(count);
  std::ranges::generate(layers, make);
  return chain(layers);
}

inline constexpr auto gelu = [](const Tensor& x) { return at::gelu(x); };
inline Tensor images(at::IntArrayRef shape) { return Net::channels_last(torch::randn(shape)); }
inline Layer feed_forward(Net& net, int size, int hidden) {
  return chain({net.linear(size, hidden), gelu, net.linear(hidden, size)});
}

/// A Transformer block, which is pre-norm unless it has dropout.
struct Block {
  Block(Net& net, int size, int head_count, bool causal = true, double ratio = 0)
      : norm1(net.layer_norm(size)),
        norm2(net.layer_norm(size)),
        qkv(net.linear(size, 3 * size)),
        out(net.linear(size, size)),
        up(net.linear(size, 4 * size)),
        down(net.linear(4 * size, size)),
        heads(head_count),
        is_causal(causal),
        dropout(ratio) {}

  Tensor attend(const Tensor& x, const std::optional<Tensor>& mask, std::vector<Tensor>* cache) const {
    std::vector<Tensor> parts = qkv(x).unflatten(2, {3, heads, -1}).permute({2, 0, 3, 1, 4}).unbind();
    for (int i = 1; cache != nullptr && !cache->empty() && i < 3; ++i) parts[i] = at::cat({(*cache)[i], parts[i]}, 2);
    if (cache != nullptr) *cache = parts;
    return out(at::scaled_dot_product_attention(parts[0], parts[1], parts[2], mask, dropout, is_causal && x.size(1) > 1)
                   .transpose(1, 2)
                   .flatten(2));
  }

  Tensor operator()(Tensor x, const std::optional<Tensor>& mask = {}, std::vector<Tensor>* cache = nullptr) const {
    const auto drop = [&](const Tensor& h) { return at::dropout(h, dropout, true); };
    if (dropout > 0) {
      x = norm1(x + drop(attend(x, mask, cache)));
      return norm2(x + drop(down(drop(gelu(up(x))))));
    }
    x = x + attend(norm1(x), mask, cache);
    return x + down(gelu(up(norm2(x))));
  }

  Layer norm1, norm2, qkv, out, up, down;
  int heads;
  bool is_causal;
  double dropout;
};

inline Loss classifying(const Layer& model, const Tensor& x, int classes, at::IntArrayRef labels) {
  return [=, t = torch::randint(classes, labels)] { return at::cross_entropy_loss(model(x), t); };
}

inline Loss bert(Net& net) {
  const Layer embed = net.add(nn::Embedding(8000, 256)), norm = net.layer_norm(256), out = net.linear(256, 2);
  const Tensor positions = net.parameter(torch::randn({128, 256})),
               lengths = torch::arange(72, 129, 8).view({8, 1, 1, 1});
  std::vector<Block> blocks;
  while (blocks.size() < 4) blocks.emplace_back(net, 256, 4, false, 0.1);
  const auto model = [=](const Tensor& x) {
    const Tensor mask = torch::arange(128) < lengths;
    Tensor h = at::dropout(norm(embed(x) + positions), 0.1, true);
    for (const Block& block : blocks) h = block(h, mask);
    return out(h.select(1, 0));
  };
  return classifying(model, torch::randint(8000, {8, 128}), 2, 8);
}

inline Loss next_tokens(Net& net, int vocabulary, int size, const Layer& blocks, int batch, int length) {
  const Layer model = chain({net.add(nn::Embedding(vocabulary, size)), blocks, net.linear(size, vocabulary),
                             [](const Tensor& x) { return x.flatten(0, 1); }});
  return classifying(model, torch::randint(vocabulary, {batch, length}), vocabulary, batch * length);
}

inline Tensor mean_of_tokens(const Tensor& x) { return x.mean(1); }

inline Loss vit(Net& net) {
  const auto tokens = [positions = net.parameter(torch::randn({64, 192}))](const Tensor& x) {
    return x.flatten(2).transpose(1, 2) + positions;
  };
  return classifying(
      chain({net.add(nn::Conv2d(nn::Conv2dOptions(3, 192, 4).stride(4))), tokens,
             repeated(4, [&] { return Block(net, 192, 3, false); }), mean_of_tokens, net.linear(192, 10)}),
      images({16, 3, 32, 32}), 10, 16);
}

inline Layer llama_block(Net& net) {
  const auto plain = [&](int in, int out) { return net.linear(in, out, false); };
  const Layer query = plain(256, 256), key = plain(256, 64), value = plain(256, 64), out = plain(256, 256);
  const Layer gate = plain(256, 688), up = plain(256, 688), down = plain(688, 256);
  const Tensor gamma1 = net.parameter(torch::ones(256)), gamma2 = net.parameter(torch::ones(256));
  const auto heads = [](const Tensor& x) { return x.view({4, 128, -1, 32}).transpose(1, 2); };
  const auto rotated = [angles = torch::rand({128, 32})](const Tensor& x) {
    const std::vector<Tensor> halves = x.chunk(2, -1);
    return x * angles.cos() + at::cat({-halves[1], halves[0]}, -1) * angles.sin();
  };
  return [=](const Tensor& x) {
    const Tensor a = at::rms_norm(x, 256, gamma1);
    const Tensor attended = at::scaled_dot_product_attention(rotated(heads(query(a))), rotated(heads(key(a))),
                                                             heads(value(a)), {}, 0, true, {}, true);
    const Tensor h = x + out(attended.transpose(1, 2).flatten(2));
    const Tensor b = at::rms_norm(h, 256, gamma2);
    return h + down(at::silu(gate(b)) * up(b));
  };
}

inline Loss decoding(Net& net) {
  const Layer embed = net.add(nn::Embedding(4000, 256)), out = net.linear(256, 4000);
  std::vector<Block> blocks;
  while (blocks.size() < 4) blocks.emplace_back(net, 256, 4);
  net.eval();
  return [=, prompt = torch::randint(4000, {1, 64})] {
    std::vector<Tensor> caches[4];
    Tensor tokens = prompt;
    for (int step = 0; step < 64; ++step) {
      Tensor h = embed(tokens);
      for (int i = 0; i < 4; ++i) h = blocks[i](h, {}, &caches[i]);
      tokens = out(h.select(1, -1)).argmax(1, true);
    }
    return tokens;
  };
}

inline Layer same_size(Net& net, int in, int out) {
  return net.add(nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1)));
}

inline Loss unet(Net& net) {
  const auto stage = [&](int in, int out) {
    return chain({same_size(net, in, out), net.add(nn::GroupNorm(8, out)), at::silu, same_size(net, out, out),
                  net.add(nn::GroupNorm(8, out)), at::silu});
  };
  const Layer down1 = stage(3, 32), down2 = stage(32, 64), middle = stage(64, 128), up2 = stage(192, 64),
              up1 = stage(96, 32);
  const auto joined = [](const Tensor& h, const Tensor& skipped) {
    return at::cat({at::upsample_bilinear2d(h, {skipped.size(2), skipped.size(3)}, true), skipped}, 1);
  };
  const auto model = [=, out = net.add(nn::Conv2d(32, 5, 1))](const Tensor& x) {
    const Tensor fine = down1(x), coarse = down2(at::max_pool2d(fine, 2));
    return out(up1(joined(up2(joined(middle(at::max_pool2d(coarse, 2)), coarse)), fine)));
  };
  return classifying(model, images({4, 3, 64, 64}), 5, {4, 64, 64});
}

inline Loss mobilenet(Net& net) {
  const auto normalized = [&](int in, int out, int k, int stride = 1, int groups = 1) {
    return chain(
        {net.add(nn::Conv2d(nn::Conv2dOptions(in, out, k).stride(stride).padding(k / 2).groups(groups).bias(false))),
         net.add(nn::BatchNorm2d(out))});
  };
  std::vector<Layer> layers{normalized(3, 16, 3, 2), at::relu6};
  for (int in = 16; const int out : {24, 24, 32, 32, 64, 64}) {
    const Layer body =
        chain({normalized(in, 6 * in, 1), at::relu6, normalized(6 * in, 6 * in, 3, in == out ? 1 : 2, 6 * in),
               at::relu6, normalized(6 * in, out, 1)});
    layers.push_back(std::exchange(in, out) == out ? [=](const Tensor& x) { return x + body(x); } : body);
  }
  return classifying(chain({chain(layers), [](const Tensor& x) { return x.mean({2, 3}); }, net.linear(64, 100)}),
                     images({16, 3, 96, 96}), 100, 16);
}

inline Loss generator(Net& net) {
  const auto doubling = [&](int in, int out) {
    return chain({net.add(nn::BatchNorm2d(in)), at::relu,
                  net.add(nn::ConvTranspose2d(nn::ConvTranspose2dOptions(in, out, 4).stride(2).padding(1)))});
  };
  const Layer model = chain(
      {net.add(nn::ConvTranspose2d(100, 256, 4)), doubling(256, 128), doubling(128, 64), doubling(64, 3), at::tanh});
  return [=, z = images({32, 100, 1, 1}), t = torch::randn({32, 3, 32, 32})] { return at::mse_loss(model(z), t); };
}

inline Loss style_transfer(Net& net) {
  const auto layer = [&](int in, int out, int stride = 1) {
    return chain({net.add(nn::ReflectionPad2d(1)), net.add(nn::Conv2d(nn::Conv2dOptions(in, out, 3).stride(stride))),
                  net.add(nn::GroupNorm(out, out)), at::relu});
  };
  const Layer down = chain({layer(3, 32), layer(32, 64, 2)}), residual = chain({layer(64, 64), layer(64, 64)});
  return [=, up = chain({layer(64, 32), same_size(net, 32, 3)}), x = images({2, 3, 96, 96})] {
    const Tensor h = down(x);
    return at::l1_loss(up(at::upsample_nearest2d(h + residual(h), {96, 96})), x);
  };
}

inline Loss volumes(Net& net) {
  const auto stage = [&](int in, int out) {
    return chain({net.add(nn::Conv3d(nn::Conv3dOptions(in, out, 3).padding(1))), net.add(nn::BatchNorm3d(out)),
                  at::relu, net.add(nn::MaxPool3d(2))});
  };
  return classifying(chain({stage(1, 16), stage(16, 32), stage(32, 64), net.add(nn::AvgPool3d(2)),
                            net.add(nn::Flatten()), net.linear(512, 4)}),
                     images({4, 1, 32, 32, 32}), 4, 4);
}

inline Loss mixer(Net& net) {
  const auto block = [&]() -> Layer {
    return [norm1 = net.layer_norm(128), norm2 = net.layer_norm(128), across = feed_forward(net, 64, 128),
            within = feed_forward(net, 128, 512)](const Tensor& x) {
      const Tensor h = x + across(norm1(x).transpose(1, 2)).transpose(1, 2);
      return h + within(norm2(h));
    };
  };
  return classifying(chain({net.linear(48, 128), repeated(4, block), mean_of_tokens, net.linear(128, 10)}),
                     torch::randn({32, 64, 48}), 10, 32);
}

inline Loss wavenet(Net& net) {
  int next = 1;
  const auto gated = [&]() -> Layer {
    const int dilation = std::exchange(next, 2 * next);
    return [=, dilated = net.add(nn::Conv1d(nn::Conv1dOptions(48, 96, 2).dilation(dilation))),
            mix = net.add(nn::Conv1d(48, 48, 1))](const Tensor& x) {
      const std::vector<Tensor> halves = dilated(at::pad(x, {dilation, 0})).chunk(2, 1);
      return x + mix(halves[0].tanh() * halves[1].sigmoid());
    };
  };
  return classifying(chain({net.add(nn::Conv1d(1, 48, 1)), repeated(8, gated), net.add(nn::Conv1d(48, 64, 1))}),
                     torch::randn({2, 1, 4000}), 64, {2, 4000});
}

inline Loss gru_tagger(Net& net) {
  const auto states = [gru = net.hold(nn::GRU(nn::GRUOptions(128, 128).num_layers(2).bidirectional(true)))](
                          const Tensor& x) mutable { return std::get<0>(gru(x)).flatten(0, 1); };
  return classifying(chain({net.add(nn::Embedding(5000, 128)), states, net.linear(256, 20)}),
                     torch::randint(5000, {40, 32}), 20, 1280);
}

inline Loss speech(Net& net) {
  const auto states = [lstm = net.hold(nn::LSTM(nn::LSTMOptions(128, 128).num_layers(2).bidirectional(true)))](
                          const Tensor& x) mutable { return std::get<0>(lstm(x.permute({2, 0, 1}))); };
  const Layer model = chain(
      {net.add(nn::Conv1d(nn::Conv1dOptions(80, 128, 5).stride(2).padding(2))), gelu, states, net.linear(256, 30)});
  return [=, x = torch::randn({8, 80, 300}), t = torch::randint(1, 30, {8, 40})] {
    return at::ctc_loss(model(x).log_softmax(2), t, std::vector<int64_t>(8, 150), std::vector<int64_t>(8, 40));
  };
}

inline Loss text_cnn(Net& net) {
  const std::vector<Layer> filters{net.add(nn::Conv1d(128, 100, 3)), net.add(nn::Conv1d(128, 100, 4)),
                                   net.add(nn::Conv1d(128, 100, 5))};
  const auto strongest = [=](const Tensor& x) {
    std::vector<Tensor> maxima(filters.size());
    std::ranges::transform(filters, maxima.begin(),
                           [&](const Layer& conv) { return std::get<0>(conv(x.transpose(1, 2)).relu().max(2)); });
    return at::dropout(at::cat(maxima, 1), 0.5, true);
  };
  return classifying(chain({net.add(nn::Embedding(10000, 128)), strongest, net.linear(300, 5)}),
                     torch::randint(10000, {50, 60}), 5, 50);
}

inline Loss recommender(Net& net) {
  const Layer users = net.add(nn::Embedding(200'000, 64)), items = net.add(nn::Embedding(50'000, 64));
  const Layer score = chain({net.linear(192, 128), at::relu, net.linear(128, 1)});
  const Tensor user = torch::randint(200'000, {2048}), item = torch::randint(50'000, {2048});
  return [=, clicked = torch::randint(2, {2048, 1}).to(torch::kFloat)] {
    const Tensor u = users(user), v = items(item);
    return at::binary_cross_entropy_with_logits(score(at::cat({u, v, u * v}, 1)), clicked);
  };
}

inline Loss pinn(Net& net) {
  const Layer model =
      chain({net.linear(2, 64), at::sin, net.linear(64, 64), at::sin, net.linear(64, 64), at::sin, net.linear(64, 1)});
  return [=, points = torch::rand({4096, 2})] {
    const Tensor x = points.detach().requires_grad_(), u = model(x).select(1, 0);
    const auto slopes_of = [&](const Tensor& y) { return torch::autograd::grad({y.sum()}, {x}, {}, true, true)[0]; };
    const Tensor slopes = slopes_of(u), u_x = slopes.select(1, 0);
    return (slopes.select(1, 1) + u * u_x - 0.01 * slopes_of(u_x).select(1, 0)).square().mean();
  };
}

inline Loss graph(Net& net) {
  const Tensor sources = torch::randint(5000, {50'000}), targets = torch::randint(5000, {50'000});
  const auto layer = [&]() -> Layer {
    return [=, own = net.linear(64, 64), message = net.linear(64, 64), gate = net.linear(64, 2),
            norm = net.layer_norm(64)](const Tensor& h) {
      const std::vector<Tensor> votes = gate(h).chunk(2, 1);
      const Tensor weights = (votes[0].index_select(0, sources) + votes[1].index_select(0, targets)).sigmoid();
      return norm(own(h).index_add(0, targets, message(h).index_select(0, sources) * weights)).relu();
    };
  };
  return classifying(chain({repeated(3, layer), net.linear(64, 7)}), torch::randn({5000, 64}), 7, 5000);
}

inline Loss vae(Net& net) {
  const Layer encode = chain({net.linear(784, 400), at::relu, net.linear(400, 40)});
  return [=, decode = chain({net.linear(20, 400), at::relu, net.linear(400, 784)}), x = torch::rand({128, 784})] {
    const std::vector<Tensor> code = encode(x).chunk(2, 1);
    const Tensor logits = decode(code[0] + (0.5 * code[1]).exp() * at::randn_like(code[0]));
    return at::binary_cross_entropy_with_logits(logits, x, {}, {}, at::Reduction::Sum) +
           0.5 * (code[0].square() + code[1].exp() - code[1] - 1).sum();
  };
}

inline Loss experts(Net& net) {
  std::vector<Layer> networks(8);
  std::ranges::generate(networks, [&] { return feed_forward(net, 128, 256); });
  return [=, router = net.linear(128, 8), x = torch::randn({2048, 128})] {
    const auto [scores, chosen] = router(x).topk(2);
    const Tensor shares = scores.softmax(1), row_numbers = torch::arange(2048).view({-1, 1}).expand({2048, 2});
    Tensor y = at::zeros_like(x);
    for (int expert = 0; expert < 8; ++expert) {
      const Tensor is_chosen = chosen == expert, rows = row_numbers.index({is_chosen});
      y = y.index_add(0, rows, networks[expert](x.index_select(0, rows)) * shares.index({is_chosen}).unsqueeze(1));
    }
    return at::mse_loss(y, x);
  };
}

inline std::map<std::string, Loss (*)(Net&)> all() {
  return {
      {"bert", bert},
      {"long_context",
       [](Net& net) { return next_tokens(net, 256, 128, repeated(2, [&] { return Block(net, 128, 2); }), 1, 2048); }},
      {"large_vocabulary", [](Net& net) { return next_tokens(net, 32000, 128, Block(net, 128, 2), 4, 64); }},
      {"vit", vit},
      {"llama",
       [](Net& net) { return next_tokens(net, 1000, 256, repeated(3, [&] { return llama_block(net); }), 4, 128); }},
      {"decoding", decoding},
      {"unet", unet},
      {"mobilenet", mobilenet},
      {"generator", generator},
      {"style_transfer", style_transfer},
      {"volumes", volumes},
      {"mixer", mixer},
      {"wavenet", wavenet},
      {"gru_tagger", gru_tagger},
      {"speech", speech},
      {"text_cnn", text_cnn},
      {"recommender", recommender},
      {"pinn", pinn},
      {"graph", graph},
      {"vae", vae},
      {"experts", experts}};
}

}  // namespace models
