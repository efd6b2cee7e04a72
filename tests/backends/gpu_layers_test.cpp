// The GPU's kernels against the CPU's in float64, at sizes on both sides of each vector, team, tile and part.
#include <catena/links/quantize.hpp>

#include "backends/gpu/ledger.hpp"
#include "backends/idle_driver.hpp"
#include "kernels/reduction.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

class OnDeviceLayers : public testing::Test {
 protected:
  using Function = std::function<Variable(const Variables&)>;

  void SetUp() override {
    if (tested_device().is_host()) GTEST_SKIP() << "the device is no GPU";
  }

  // The inputs are first rounded to the dtype, so both sides see the same numbers. Integers and bools stay as they are.
  static void expect_as_on_the_cpu(const Function& function, const Arrays& inputs, Dtype dtype,
                                   bool differentiates = true) {
    const auto results = [&](const Device& device, Dtype type) {
      Variables xs;
      Variables wanted;
      for (const Array& x : inputs) {
        xs.push_back(is_floating(x.dtype()) ? leaf(x.astype(dtype).astype(type).to(device)) : Variable(x.to(device)));
        if (is_floating(x.dtype())) wanted.push_back(xs.back());
      }
      const detail::ScopedValue same_noise(random::default_generator(), Generator(5));
      const Variable y = function(xs);
      Variables all{y};
      if (!differentiates) return all;
      for (const Variable& gradient :
           grad({y}, wanted, {.grad_outputs = {random::randint(1, 4, y.shape()).astype(y.dtype()).to(device)}}))
        all.push_back(gradient);
      return all;
    };
    const Variables expected = results(Device(), Dtype::float64);
    const Variables actual = results(tested_device(), dtype);
    for (int i = 0; i < expected.size(); ++i) {
      const auto largest = F::max(F::absolute(expected[i])).item<double>();
      const double allowed = dtype == Dtype::float32 ? 5e-5 : tolerance(dtype);
      EXPECT_TRUE(is_close(values(actual[i]), values(expected[i]), {allowed, std::max(largest, 1e-2)}))
          << "result " << i << " in " << dtype << " for " << inputs[0].shape();
    }
  }

  static Array channels_last(const Shape& shape) {
    return (random::normal({shape[0], shape[2], shape[3], shape[1]}) + 3).transpose({0, 3, 1, 2});
  }

  static constexpr std::array dtypes{Dtype::float32, Dtype::bfloat16};
};

TEST_F(OnDeviceLayers, MapsWithVectors) {
  const Function shifted = [](const Variables& x) {
    return x[0].array().slice(1, {.start = 1}) * x[1].array() + x[2].array();
  };
  for (const Dtype dtype : dtypes) {
    for (const auto& [rows, columns] : {std::pair(1, 4096), {1, 4097}, {65, 64}, {9, 1000}, {3, 2056}}) {
      const Arrays inputs{random::normal({rows, columns}), random::normal({columns}), random::normal({rows, 1})};
      expect_as_on_the_cpu([](const Variables& x) { return x[0] * x[1] + x[2]; }, inputs, dtype);
      expect_as_on_the_cpu(shifted, {random::normal({rows, columns + 1}), inputs[1], inputs[2]}, dtype, false);
    }
    const Array with_a_tail = random::randint(-100, 100, {(1 << 20) + 3}).astype(dtype);
    EXPECT_EQ(values(with_a_tail.to(tested_device()).astype(Dtype::float16)), values(with_a_tail));
  }
}

TEST_F(OnDeviceLayers, ReductionsWithVectors) {
  for (const Dtype dtype : dtypes) {
    for (const Shape& shape : {Shape{1, 70'000, 1}, {3, 1400, 8}, {2, 9000, 24}, {5, 7, 264}, {1, 20'000, 3}}) {
      for (const Ints& axes : {Ints{1}, Ints{2}, Ints{0, 2}, Ints{0, 1}}) {
        expect_as_on_the_cpu([&](const Variables& x) { return F::sum(x[0], {axes}) + F::max(x[0], {axes}); },
                             {random::uniform(shape)}, dtype, false);
      }
    }
  }
}

TEST_F(OnDeviceLayers, ASumDoesNotDependOnAlignment) {
  const Array shifted = random::normal({8193}, {.device = tested_device()}).slice(0, {.start = 1});
  EXPECT_EQ(values(F::sum(shifted)), values(F::sum(shifted.copy())));
}

TEST_F(OnDeviceLayers, MomentsKeepTheirDigits) {
  const Array x = random::normal({40'000, 4}) + 1e4;
  const auto [mean, variance] = detail::moments(x.to(tested_device()), 0);
  EXPECT_TRUE(is_close(values(variance), values(F::var(x.astype(Dtype::float64), {.axis = 0})), 1e-3));
  EXPECT_TRUE(is_close(values(mean), values(F::mean(x.astype(Dtype::float64), {.axis = 0})), 1e-6));
  EXPECT_EQ(values(detail::moments(full({40'000, 4}, 1e30, Dtype::float32, tested_device()), 0).second), Values(4, 0));
}

TEST_F(OnDeviceLayers, BatchAndGroupNormalization) {
  for (const Dtype dtype : dtypes) {
    for (const Shape& shape : {Shape{2, 6, 3, 3}, {4, 16, 9, 8}, {3, 8, 60, 57}}) {
      for (const Array& x : {channels_last(shape), random::normal(shape)}) {
        const Arrays inputs{x, random::normal({shape[1]}), random::normal({shape[1]})};
        expect_as_on_the_cpu([](const Variables& v) { return F::batch_normalization(v[0], v[1], v[2]); }, inputs,
                             dtype);
        expect_as_on_the_cpu([](const Variables& v) { return F::group_normalization(v[0], 2, v[1], v[2]); }, inputs,
                             dtype);
      }
    }
  }
}

TEST_F(OnDeviceLayers, RectifiedBatchNormalization) {
  for (const Shape& shape : {Shape{2, 3, 3, 3}, {4, 16, 9, 8}}) {
    for (const int order : {1, 2}) {
      const Function function = [&](const Variables& x) {
        L::BatchNormalization norm(shape[1], {.initial_gamma = 0.75, .initial_beta = 0.25});
        norm.to(x[0].array());
        const Variable y = norm.rectified(norm.rectified(x[0]), x[1]);
        const Variables slopes =
            grad({F::mean(y * y)}, {x[0], norm.gamma, norm.beta}, {.enable_double_backprop = order == 2});
        return y + slopes[0] * x[0].size() +
               F::reshape(slopes[1] - 2 * slopes[2] + norm.avg_mean - norm.avg_var, {-1, 1, 1});
      };
      expect_as_on_the_cpu(function, {channels_last(shape), random::normal(shape)}, Dtype::float32);
    }
  }
}

TEST_F(OnDeviceLayers, Rows) {
  for (const Dtype dtype : dtypes) {
    for (const auto& [rows, width] : {std::pair(3, 5), {70, 64}, {9, 1023}, {2, 8200}, {3000, 8}}) {
      const Arrays inputs{random::normal({rows, width}) + 2, random::normal({width}), random::normal({width})};
      expect_as_on_the_cpu([](const Variables& x) { return F::layer_normalization(x[0], x[1], x[2]); }, inputs, dtype);
      expect_as_on_the_cpu([](const Variables& x) { return F::rms_normalization(x[0], x[1]); }, {inputs[0], inputs[1]},
                           dtype);
      expect_as_on_the_cpu([](const Variables& x) { return F::softmax(x[0]); }, {inputs[0]}, dtype);
      // Its gradient starts from its result, which in 16 bits is too coarse for a long row.
      expect_as_on_the_cpu([](const Variables& x) { return F::log_softmax(x[0]); }, {inputs[0]}, dtype,
                           dtype == Dtype::float32 || width < 100);
    }
  }
}

TEST_F(OnDeviceLayers, CrossEntropy) {
  for (const Dtype dtype : dtypes) {
    for (const auto& [rows, classes] : {std::pair(5, 3), {70, 64}, {3, 16'385}}) {
      for (const double smoothing : {0.0, 0.1}) {
        const Function loss = [&](const Variables& x) {
          return F::softmax_cross_entropy(x[0], x[1], {.reduce = F::Reduce::no, .label_smoothing = smoothing});
        };
        expect_as_on_the_cpu(loss, {3 * random::normal({rows, classes}), random::randint(-1, classes, {rows})}, dtype);
      }
    }
  }
  // A confident prediction has a small gradient, which 16 bits must not round away.
  const Variable scores = leaf(floats({8, 0}, {1, 2}).astype(Dtype::bfloat16).to(tested_device()));
  F::softmax_cross_entropy(scores, labels({0}).to(tested_device())).backward();
  EXPECT_TRUE(is_close(values(scores.grad()), {-1 / (1 + std::exp(8)), 1 / (1 + std::exp(8))}, 1e-2));
}

TEST_F(OnDeviceLayers, Attention) {
  struct Sizes {
    int queries;
    int keys;
    int depth;
    int value_depth;
    int offset;
  };
  for (const Dtype dtype : dtypes) {
    for (const Sizes sizes : {Sizes{64, 64, 64, 64, 0},
                              {65, 130, 32, 40, 65},
                              {1, 300, 64, 64, 299},
                              {3, 9, 72, 128, -1},
                              {70, 5, 33, 65, -3}}) {
      const auto heads = [](int rows, int depth) { return random::normal({rows, 2, depth}).transpose({1, 0, 2}); };
      const Arrays inputs{heads(sizes.queries, sizes.depth), heads(sizes.keys, sizes.depth),
                          heads(sizes.keys, sizes.value_depth)[0]};
      expect_as_on_the_cpu(
          [&](const Variables& x) {
            return F::scaled_dot_product_attention(x[0], x[1], x[2],
                                                   {.is_causal = true, .causal_offset = sizes.offset});
          },
          inputs, dtype);
    }
  }
}

TEST_F(OnDeviceLayers, AttentionWithMasksAndDropout) {
  for (const int queries : {2, 67}) {
    const Arrays inputs{random::normal({2, queries, 8}), random::normal({2, 70, 8}), random::normal({2, 70, 8})};
    const Array visible = (F::cast(random::randint(0, 3, {2, queries, 70}), Dtype::bool_)).array();
    visible[{0, 1}].fill(false);
    const Array added = F::where(visible, random::normal({70}), -HUGE_VAL).array();
    for (const bool is_added : {false, true}) {
      const Function attend = [&](const Variables& x) {
        const Array mask = (is_added ? added.astype(x[0].dtype()) : visible).to(x[0].device());
        return F::scaled_dot_product_attention(x[0], x[1], x[2], {.mask = mask, .dropout = is_added ? 0 : 0.3});
      };
      expect_as_on_the_cpu(attend, inputs, Dtype::float32);
    }
  }
}

TEST_F(OnDeviceLayers, DropoutMasks) {
  for (const int size : {1, 4, 1027})
    expect_as_on_the_cpu([](const Variables& x) { return F::dropout(x[0], 0.4); }, {random::normal({size})},
                         Dtype::float32);
}

TEST_F(OnDeviceLayers, TopK) {
  for (const auto& [size, count] : {std::pair(1, 1), {200, 128}, {257, 9}, {70'001, 5}}) {
    const Array x = random::randint(0, 50, {2, size}).astype(Dtype::float32);
    x[{1, size / 2}].fill(NAN);
    for (const bool descending : {false, true})
      EXPECT_EQ(values(detail::select_first(x.to(tested_device()), 1, count, descending)),
                values(detail::select_first(x, 1, count, descending)))
          << size;
  }
}

TEST_F(OnDeviceLayers, QuantizedProducts) {
  for (const int bits : {8, 4}) {
    Sequential model(L::Linear(1000, 35));
    quantize(model, {.bits = bits});
    // The CPU rounds its input, which leaves the identity as it is.
    const Array weights = (model(F::eye(1000)) - model(zeros({1, 1000}))).array();
    model.to(tested_device());
    for (const int batch : {1, 8, 9}) {
      const Array x = random::normal({batch, 1000});
      EXPECT_TRUE(sums_are_close(values(model(x.to(tested_device()))), values(F::matmul(x, weights)), 1e-3))
          << bits << " bits, " << batch;
    }
  }
}

struct ManyParameters : Link {
  ManyParameters() {
    for (int i = 0; i < 70; ++i) all.emplace_back(random::normal({i < 66 ? i + 1 : 8190 + i % 66}));
  }
  std::vector<Parameter> all;
  CATENA_MEMBERS(all)
};

TEST_F(OnDeviceLayers, AnOptimizerTakesFewLaunchesForManyParameters) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float16}) {
    const auto train = [&](const Device& device) {
      random::seed(1);
      ManyParameters model;
      optimizers::Adam optimizer(model.to(device, dtype), {.alpha = 0.1, .eps = 0.01});
      optimizer.use_fp32_update();
      optimizer.loss_scaling({.scale = 8});
      optimizer.add_hook(optimizers::WeightDecay(0.01));
      optimizer.add_hook(optimizers::GradientClipping(1));
      optimizer.rule(model.all[3]).set_hyperparam("alpha", 0.3);
      for (int i = 0; i < 2; ++i) {
        model.cleargrads();
        for (const Parameter& param : model.all) F::sum(F::sin(param)).backward({.loss_scale = 8});
        std::optional<gpu::Ledger> ledger;
        if (i == 1 && !device.is_host()) ledger.emplace(device);
        optimizer.update();
        EXPECT_LT(ledger ? ledger->total().launches : 0, 70) << dtype;
      }
      return state_of(model);
    };
    EXPECT_TRUE(sums_are_close(train(tested_device()), train(Device()), dtype));
  }
}

TEST(OnDeviceLibraries, ABiasIsRightEvenIfTheLibraryIsNot) {
  const Warnings warnings;
  for (const int rows : {24, 13}) {
    const Arrays x{random::normal({rows, 200}), random::normal({40, 200}), 50 * random::normal({40})};
    const auto on = [&](const Device& device) {
      return values(F::linear(x[0].to(device), x[1].to(device), x[2].to(device)));
    };
    EXPECT_TRUE(sums_are_close(on(tested_device()), on(Device()), 1e-4));
  }
  EXPECT_EQ(warnings.messages.size(), std::getenv("CUDA_EMULATOR_WRONG_BIAS") != nullptr ? 1 : 0);
}

TEST(OnDeviceLibraries, VolumesGoToCudnnAndWhatItDeclinesIsCounted) {
  if (!tested_device().name().starts_with("cuda")) GTEST_SKIP() << "the device has no cuDNN";
  const Arrays x{random::normal({2, 4, 5, 6, 7}), random::normal({6, 2, 3, 2, 3})};
  const auto on = [&](const Device& device, bool covers_all) {
    const Variables leaves{leaf(x[0].to(device)), leaf(x[1].to(device))};
    const Variable y = F::convolution_3d(leaves[0], leaves[1], {},
                                         {.stride = {1, 3, 1}, .pad = {1, 0, 2}, .groups = 2, .cover_all = covers_all});
    const Variables gradients = grad({F::sum(y * y)}, leaves);
    return values(F::concat({F::flatten(y), F::flatten(gradients[0]), F::flatten(gradients[1]) / 100}, 0));
  };
  for (const bool covers_all : {false, true}) {
    const std::int64_t before = tested_device().fallback_count();
    EXPECT_TRUE(sums_are_close(on(tested_device(), covers_all), on(Device(), covers_all), 1e-3));
    EXPECT_EQ(tested_device().fallback_count() - before, covers_all ? 3 : 0);
  }
}

TEST(Ledger, CountsLaunchesBytesAndWaits) {
  const IdleDevice idle;
  const Array x = empty({10, 100}, Dtype::float32, idle.device);
  const gpu::Ledger ledger(idle.device);
  F::sum(x + x[0]).item<double>();
  EXPECT_EQ(ledger.by_kernel().at("add").bytes, 4000 + 400 + 4000);
  EXPECT_EQ(ledger.total().launches, 2);
  EXPECT_EQ(ledger.total().bytes, 8400 + 4000 + 4);
  EXPECT_EQ(ledger.waits(), 1);
}

}  // namespace
}  // namespace catena::tests
