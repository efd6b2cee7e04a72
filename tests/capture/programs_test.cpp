// Random programs with views and in-place writes give the same bits in a replay.
#include <random>

#include "capture/same_bits.hpp"

namespace catena::tests {
namespace {

// Runs the program with the number `seed`. Every array is square, so any view of one fits any other.
class RandomProgram {
 public:
  RandomProgram(unsigned seed, Arrays given) : random_(seed), arrays_(std::move(given)) {}

  Variables run() {
    for (int count = 4 + below(24); count > 0; --count) below(3) == 0 ? write() : arrays_.push_back(computed());
    Variables results{arrays_.back()};
    for (int count = below(3); count > 0; --count) results.push_back(view());
    return results;
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }

  // The newest arrays are the likeliest, which makes chains.
  Array any() { return arrays_[below(2) == 0 ? arrays_.size() - 1 : below(arrays_.size())]; }

  Array view() {
    Array x = any();
    switch (below(10)) {
      case 0:
        return x.transpose();
      case 1:
        return x.slice(0, {.step = -1});
      case 2:
        return x[0].broadcast_to(x.shape());
      case 3:
        return x[{Slice{}, Slice{1, 2}}].broadcast_to(x.shape());
      default:
        return x;
    }
  }

  Array computed() {
    const Variable a = view();
    const Variable b = view();
    const auto side = static_cast<double>(a.shape()[0]);
    switch (below(13)) {
      case 0:
        return (a + b).array();
      case 1:
        return (a * b * 0.5).array();
      case 2:
        return F::tanh(a).array();
      case 3:
        return F::where(a < b, a, b - 1).array();
      case 4:
        return (F::matmul(a, b) / side).array();
      case 5:
        return (b - F::mean(a, {.axis = {below(2)}, .keepdims = true})).array();
      case 6:
        return (b * F::sigmoid(F::max(F::sin(a)))).array();
      case 7:
        return F::dropout(a, 0.25).array().copy();
      case 8:
        return F::cast(F::cast(a, Dtype::bfloat16) * 3, a.dtype()).array();
      case 9:
        return F::reshape(F::relu(F::flatten(a)), a.shape()).array();
      case 10:
        return F::softmax(a).array();
      case 11:
        return full_like(a.array(), below(4));
      default:
        return a.array().copy();
    }
  }

  void write() {
    Array target = any();
    Array source = view();
    if (below(2) == 0) {
      target = below(2) == 0 ? target.slice(0, {.start = 1}) : target.transpose().slice(0, {.stop = -1});
      source = source.slice(0, {.stop = -1});
    }
    switch (below(4)) {
      case 0:
        target += source;
        break;
      case 1:
        target *= 0.75;
        break;
      case 2:
        target.copy_from(source);
        break;
      default:
        target[1].fill(0.5);
    }
  }

  std::mt19937 random_;
  Arrays arrays_;
};

// Returns the results of all calls, and then the arguments and a captured array as each call left them.
Arrays run_program(unsigned seed, bool is_static, const Device& device) {
  random::seed(seed);
  const std::int64_t side = seed % 4 == 0 ? 97 : 5;  // the larger one gets epilogues
  const auto fresh = [&] {
    return random::normal({side, side}, {.dtype = seed % 5 == 0 ? Dtype::float64 : Dtype::float32, .device = device});
  };
  const Array captured = fresh();
  const auto step = [&](const Array& x, const Array& y) { return RandomProgram(seed, {captured, x, y}).run(); };
  auto replayed = static_graph(step);
  Arrays all;
  for (int call = 0; call < 9; ++call) {
    const Array x = fresh();
    const Array y = call == 5 ? x : fresh();
    for (const Variable& result : is_static ? replayed(x, y) : step(x, y)) all.push_back(result.array());
    for (const Array& array : {x, y, captured.copy()}) all.push_back(array);
  }
  EXPECT_GE(replayed.stats().replays, is_static ? 4 : 0) << "program " << seed << '\n' << replayed;
  return all;
}

TEST(OnDeviceStaticGraph, RandomProgramsGiveTheSameBits) {
  // A device compiles each fused formula.
  const unsigned programs = tested_device().is_host() ? 400 : 12;
  for (unsigned seed = 1; seed <= programs; ++seed) {
    const Arrays eager = run_program(seed, false, tested_device());
    const Arrays replayed = run_program(seed, true, tested_device());
    ASSERT_EQ(replayed.size(), eager.size());
    for (int i = 0; i < eager.size(); ++i)
      ASSERT_TRUE(same_bits(replayed[i], eager[i])) << "program " << seed << ", array " << i;
  }
}

}  // namespace
}  // namespace catena::tests
