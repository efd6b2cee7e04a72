// The tables of cases run every function and link under Autocast. These tests check the dtypes and the scope itself.
#include "support/support.hpp"

namespace catena::tests {
namespace {

// bfloat16 has 8 significant bits, so it rounds this to 1, and float16 keeps it.
constexpr float near_one = 1 + 0x1p-10F;

TEST(OnDevice, AutocastChoosesTheDtypes) {
  const Device device = tested_device();
  const Variable x = ones({2, 4}, Dtype::float32, device);
  const Variable image = ones({2, 2, 3, 3}, Dtype::float32, device);
  const Variable gamma = ones({2}, Dtype::float32, device);
  for (const Dtype dtype : {Dtype::bfloat16, Dtype::float16}) {
    const Autocast mixed(dtype);
    const Variable y = F::linear(x, x, gamma);
    for (const Variable& narrow :
         {y, F::convolution_2d(image, image), F::deconvolution_2d(image, image),
          F::scaled_dot_product_attention(x, x, x), F::einsum("ij,kj->ik", x, x), F::relu(y), y * 2,
          F::layer_normalization(y, gamma, gamma), F::batch_normalization(y, gamma, gamma)})
      EXPECT_EQ(narrow.dtype(), dtype);
    for (const Variable& wide : {y + gamma, F::concat({y, x}), F::sum(y), F::mean(y), F::softmax(y), F::relu(x),
                                 F::softmax_cross_entropy(y, labels({0, 1}).to(device)), F::mean_squared_error(y, y),
                                 distributions::Normal(y, y).log_prob(y)})
      EXPECT_EQ(wide.dtype(), Dtype::float32);
  }
}

TEST(Autocast, NestsAndEnds) {
  const Variable x = floats({near_one}, {1, 1});
  {
    const Autocast outer;
    EXPECT_EQ(F::matmul(x, x).item<double>(), 1);
    {
      const Autocast half(Dtype::float16);
      EXPECT_EQ(F::matmul(x, x).item<double>(), 1 + 0x1p-9);
      const Autocast off(Dtype::float32);
      EXPECT_EQ(F::matmul(x, x).item<float>(), near_one * near_one);
    }
    EXPECT_EQ(F::matmul(x, x).item<double>(), 1);
    EXPECT_ERROR(DtypeError, const Autocast wrong(Dtype::float64), "Autocast", "float64");
    EXPECT_ERROR(DtypeError, F::matmul(x, x) + F::cast(x, Dtype::float64), "bfloat16", "float64");
    EXPECT_EQ(autocast_dtype(), Dtype::bfloat16);
  }
  EXPECT_EQ(autocast_dtype(), Dtype::float32);
  EXPECT_ERROR(DtypeError, x + F::cast(x, Dtype::bfloat16), "float32", "bfloat16");
}

TEST(Autocast, BackwardRepeatsTheForwardPass) {
  const auto gradient = [](Dtype forward, Dtype backward, bool forgets) {
    const Variable w = leaf(floats({1}, {1, 1}));
    const auto product = [](const Variable& v) { return F::sum(F::matmul(floats({near_one}, {1, 1}), v)); };
    const Variable y = [&] {
      const Autocast scope(forward);
      return forgets ? F::forget(product, w) : product(w);
    }();
    const Autocast scope(backward);
    y.backward();
    EXPECT_EQ(w.grad().dtype(), Dtype::float32);
    return w.grad().item<float>();
  };
  for (const bool forgets : {false, true}) {
    EXPECT_EQ(gradient(Dtype::bfloat16, Dtype::float32, forgets), 1);
    EXPECT_EQ(gradient(Dtype::float32, Dtype::bfloat16, forgets), near_one);
  }
}

TEST(Autocast, RoundsAWeightAgainOnlyWhenItChanges) {
  const Parameter w(ones({100, 100}));
  const Variable x = leaf(ones({1, 100}));
  const Autocast mixed;
  const Variable first = F::linear(x, w);
  const std::int64_t before = Device().memory_stats().live_bytes;
  const Variable second = F::linear(x, w);
  EXPECT_EQ(Device().memory_stats().live_bytes - before, 2 * second.size());
  w.array().fill(2);
  EXPECT_EQ(values(F::linear(x, w))[0], 200);
  x.array().fill(0.5);
  EXPECT_EQ(values(F::linear(x, w))[0], 100);
}

TEST(Autocast, AddsTheGradientsOfAWeightInFloat32) {
  const Parameter w(ones({1, 1}));
  const Autocast mixed;
  Variable total = zeros({});
  for (int use = 0; use < 1001; ++use) total += F::sum(F::linear(ones({1, 1}), w));
  total.backward();
  EXPECT_EQ(w.grad().item<double>(), 1001);
}

TEST(Autocast, IsAnOptionOfTheUpdater) {
  for (const int accumulate : {1, 2}) {
    L::Linear model(1, 1, {.nobias = true, .initialW = initializers::Constant(1)});
    const TupleDataset data(floats({near_one, near_one}, {2, 1}));
    StandardUpdater updater(SerialIterator(data, 1), optimizers::SGD(model, {.lr = 0x1p-12}),
                            [&](const Variable& x) { return F::sum(model(x)); },
                            {.accumulate = accumulate, .autocast = Dtype::bfloat16});
    updater.update();
    EXPECT_EQ(model.W.item<double>(), 1 - 0x1p-12);
    EXPECT_EQ(autocast_dtype(), Dtype::float32);
  }
}

}  // namespace
}  // namespace catena::tests
