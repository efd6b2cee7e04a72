#include <catena/adapters/lora.hpp>
#include <catena/links/quantize.hpp>
#include <cmath>

#include "array/packed_copies.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

// Decodes a layer's weight from its stored entries, by the layout that the manual gives.
Array stored_weight(const Link& layer, std::int64_t rows, std::int64_t columns) {
  const auto entries = layer.namedpersistents();
  const Values codes = values(entries.at(0).second);
  const Values scales = values(entries.at(1).second);
  const std::int64_t blocks = entries[0].second.shape()[1];
  const std::int64_t bits = entries[0].second.shape()[2];
  Values weights;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t block = row / 16 * blocks + column / 32;
      const double byte =
          codes.at(static_cast<std::size_t>(((block * bits + column / 4 % bits) * 16 + row % 16) * 4 + column % 4));
      const double half = column % 32 < 16 ? std::fmod(byte, 16) : std::floor(byte / 16);
      weights.push_back((bits == 8 ? byte : half - 8) * scales.at(static_cast<std::size_t>(block * 16 + row % 16)));
    }
  }
  return make_array(weights, {rows, columns});
}

double relative_error(const Variable& ours, const Variable& exact) {
  return (F::norm(F::cast(ours, Dtype::float64) - F::cast(exact, Dtype::float64)) /
          F::norm(F::cast(exact, Dtype::float64)))
      .item<double>();
}

TEST(Quantize, RoundsEachWeightToItsGrid) {
  on_each_simd_target([] {
    for (const auto& [bits, most] : {std::pair(8, 0.007), {4, 0.09}}) {  // a uniform grid's error for normal weights
      L::Linear layer(200, 37);
      const Array original = layer.W.array();
      quantize(layer, {.bits = bits});
      EXPECT_LT(relative_error(stored_weight(layer, 37, 200), original), most);
    }
  });
}

// Whole inputs up to 127, with a 127 in each block, lose nothing when they are rounded.
TEST(Quantize, ProductsAndGradientsAreThoseOfTheStoredWeights) {
  for (const int bits : {8, 4}) {
    for (const auto& [batch, in, out] : {std::tuple(1, 32, 16), {7, 70, 37}, {300, 545, 48}, {0, 5, 1}}) {
      SCOPED_TRACE(std::to_string(bits) + " bits, " + std::to_string(in) + " inputs");
      L::Linear layer(in, out, {.initial_bias = 0.5});
      layer.W.array()[0] = -1;  // with the row of inputs below, this gives the largest sums
      quantize(layer, {.bits = bits});
      layer.freeze();
      const Array inputs = random::randint(-127, 128, {batch, in}).astype(Dtype::float32);
      inputs.slice(1, {0, {}, 32}) = 127;
      inputs.slice(0, {0, 1}) = -127;
      const Array weights = stored_weight(layer, out, in);
      const Variable expected = F::linear(inputs.astype(Dtype::float64), weights) + 0.5;
      const Variable terms = F::linear(F::absolute(inputs.astype(Dtype::float64)), F::absolute(weights)) + 0.5;
      const Array gy = random::normal({batch, out});
      const auto check = [&] {
        const Variable x = leaf(inputs);
        EXPECT_TRUE(
            F::all(F::absolute(F::cast(layer(x), Dtype::float64) - expected) <= tolerance(Dtype::float32) * terms)
                .item<bool>());
        EXPECT_TRUE(sums_are_close(values(grad({F::sum(layer(x) * gy)}, {x})[0]),
                                   values(F::matmul(gy.astype(Dtype::float64), weights)), Dtype::float32));
      };
      on_each_simd_target(check);
      const FastKernels composite(false);
      check();
    }
  }
}

TEST(Quantize, InputsAreRoundedWithinTheirBlockAndNaNSpreads) {
  L::Linear layer(64, 20, {.nobias = true});
  quantize(layer);
  const Array x = random::normal({4, 64});
  x[1] *= 1e-20;
  x[{2, 40}] = NAN;
  x[{3, 0}] = INFINITY;
  on_each_simd_target([&] {
    const Variable y = layer(x);
    const Variable exact = F::linear(x.astype(Dtype::float64), stored_weight(layer, 20, 64));
    for (const int row : {0, 1}) EXPECT_LT(relative_error(y[row], exact[row]), 0.015);
    EXPECT_TRUE(F::all(F::isnan(y[Slice{2}])).item<bool>());
    EXPECT_EQ(values(layer(zeros({1, 64}))), Values(20));
  });
}

struct Tagger : Chain {
  Tagger() { out.W = words.W; }
  L::EmbedID words{40, 36, {.ignore_label = -1}};
  L::Linear hidden{36, 36}, out{36, 40};
  CATENA_MEMBERS(words, hidden, out)
  Variable forward(const Variable& x) { return out(F::tanh(hidden(words(x)))); }
};

class Quantized : public testing::Test {
 protected:
  Quantized() { quantize(model, {.bits = 4}); }

  Tagger original;
  Tagger model = clone(original);
  Array x = labels({39, 0, 17, -1});
  TemporaryFolder folder;
};

TEST_F(Quantized, AnEmbeddingLooksUpItsStoredRows) {
  const Array expected = F::embed_id(x, stored_weight(model.words, 40, 36), -1).array();
  for (const bool is_fast : {true, false}) {
    const FastKernels kernels(is_fast);
    EXPECT_EQ(values(model.words(x)), values(expected));
  }
  EXPECT_ERROR(IndexError, model.words(labels({40})), "40");
  EXPECT_EQ(model.out.namedpersistents()[0].second.dtype(), Dtype::int8);  // it is tied to the embedding
}

TEST_F(Quantized, MovesClonesSavesAndLoads) {
  const Values expected = values(model(x));
  EXPECT_LT(relative_error(model(x), original(x)), 0.15);
  EXPECT_EQ(values(clone(model)(x)), expected);
  save(folder / "quantized.npz", model);
  save(folder / "floats.safetensors", original);
  for (const char* name : {"quantized.npz", "floats.safetensors"}) {
    Tagger other;
    quantize(other, {.bits = 4});
    load(folder / name, other);
    EXPECT_EQ(values(other(x)), expected) << name;
  }
  EXPECT_ERROR(FileError, load(folder / "quantized.npz", original), "words/W");
  model.to(get_device("native:1"), Dtype::float64);
  EXPECT_EQ(model.hidden.namedpersistents()[1].second.dtype(), Dtype::bfloat16);
  // In float64 the inputs are not rounded.
  EXPECT_LT(relative_error(model(x.to(model.device())).array().to(Device()), make_array(expected, {4, 40})), 0.02);
}

TEST(OnDevice, QuantizedLayersAgreeWithTheCpu) {
  Tagger model;
  quantize(model, {.bits = 4, .embedding_bits = 4});
  const Array x = labels({39, 0, 17, -1});
  const Array expected = model(x).array();
  const StrictDevices no_fallback;
  model.to(tested_device());
  EXPECT_LT(relative_error(model(x.to(tested_device())).array().to(Device()), expected), 0.02);
}

TEST_F(Quantized, AdaptersTrainButItsOwnWeightsDoNot) {
  const Array t = labels({1, 2, 3, -1});
  EXPECT_ERROR(GradientError, F::softmax_cross_entropy(model(x), t).backward(), "quantized", "freeze");
  lora::add(model);
  optimizers::Adam optimizer(model, {.alpha = 0.03});
  for (int step = 0; step < 100; ++step) optimizer.update([&] { return F::softmax_cross_entropy(model(x), t); });
  EXPECT_EQ(values(F::argmax(model(x), 1)[Slice{0, 3}]), (Values{1, 2, 3}));
  EXPECT_ERROR(ValueError, lora::merge(model), "/hidden", "quantized");
}

TEST_F(Quantized, AnErrorChangesNothing) {
  EXPECT_ERROR(ValueError, quantize(model), "already");
  EXPECT_ERROR(ValueError, quantize(original, {.bits = 3}), "8 or 4");
  original.hidden.W.array()[{20, 1}] = INFINITY;
  EXPECT_ERROR(ValueError, quantize(original), "/hidden", "row 20");
  EXPECT_TRUE(original.namedpersistents().empty());
  quantize(original, {.skip = [](const std::string& path) { return path != "/out"; }});
  EXPECT_TRUE(original.namedpersistents().empty());  // the embedding still needs the weight of `out`
}

TEST(PackedWeights, StayWithinTheLimitAndAreNotKeptBetweenDecodingSteps) {
  L::Linear layer(512, 512);
  const NoBackprop no_graph;
  const auto kept_after = [&](std::initializer_list<int> batches) {
    Device().free_cached_memory();
    layer(zeros({1, 512}));
    for (const int batch : batches) layer(zeros({batch, 512}));
    return detail::packed_bytes(detail::allocator_of(Device()));
  };
  EXPECT_EQ(kept_after({40, 1, 40, 1, 40}), 0);
  EXPECT_EQ(kept_after({40, 40}), layer.W.array().nbytes());
  const std::int64_t usual = Device::limit_packed_weights(1000);
  EXPECT_EQ(detail::packed_bytes(detail::allocator_of(Device())), 0);
  EXPECT_EQ(kept_after({40, 40}), 0);
  EXPECT_EQ(Device::limit_packed_weights(usual), 1000);
}

}  // namespace
}  // namespace catena::tests
