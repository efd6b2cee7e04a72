// Describes the inputs of a timed call without naming a framework, so that Catena and libtorch get the same numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace calls {

using Dims = std::vector<std::int64_t>;

enum class Scale : std::uint8_t { small, cached, large };

/// The sizes that the rows build their shapes from. A matrix, or a batch of sequences, images or volumes, has a few
/// hundred elements when it is small, 100,000 (0.4 MB) when it is cached, and 5 million (20 MB) when it is large.
struct Sizes {
  /// A seed other than 0 multiplies each size by a factor of its own, from 0.7 to 1.4.
  Sizes(Scale scale, unsigned seed) {
    std::mt19937 engine(seed);
    const auto pick = [&](std::int64_t small, std::int64_t cached, std::int64_t large, std::int64_t unit = 1) {
      const double factor = seed == 0 ? 1 : std::exp2(static_cast<double>(engine()) * 0x1p-32 - 0.5);
      const std::int64_t size = Dims{small, cached, large}[static_cast<std::size_t>(scale)];
      return std::max<std::int64_t>(std::llround(static_cast<double>(size) * factor / static_cast<double>(unit)), 1) *
             unit;
    };
    m = pick(12, 252, 2000, 4);
    n = pick(20, 400, 2500, 4);
    batch = pick(2, 4, 16);
    channels = pick(8, 32, 64, 4);
    length = pick(32, 784, 4900, 2);
    side = pick(8, 28, 70, 2);
    edge = pick(4, 10, 18, 2);
    rows = pick(12, 128, 1000);
    depth = pick(20, 256, 1200);
    columns = pick(16, 192, 1100);
    steps = pick(6, 24, 60);
    state = pick(16, 96, 320, 4);
    tokens = pick(10, 96, 640);
  }

  /// The size of the matrix along `axis`.
  std::int64_t along() const { return axis == 0 ? m : n; }

  std::int64_t m, n;                  // a matrix
  std::int64_t batch, channels;       // of sequences, images and volumes
  std::int64_t length, side, edge;    // and their spatial sizes
  std::int64_t rows, depth, columns;  // a matrix product
  std::int64_t steps, state, tokens;  // recurrent layers and attention
  std::int64_t axis = 1;              // the axis to work along, for the rows that have one
};

enum class Kind : std::uint8_t { real, integer, permutation, mask };

/// One input. Its elements are uniform in [low, high).
struct Input {
  /// The order of the axes in memory, outermost first: row-major, or else transposed or channels-last.
  Dims order(bool is_strided) const {
    Dims axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!is_strided || !follows_layout || axes.size() < 2) return axes;
    const auto moved = axes.begin() + (axes.size() == 2 ? 0 : 1);
    std::rotate(moved, moved + 1, axes.end());
    return axes;
  }

  /// The elements in row-major order. Floats hold the integers exactly, as none reaches 2^24.
  std::vector<float> values(std::uint32_t seed) const {
    const std::int64_t size = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    std::vector<float> all(static_cast<std::size_t>(size));
    if (kind == Kind::permutation) {
      std::iota(all.begin(), all.end(), 0.0F);
      std::ranges::shuffle(all, std::mt19937(seed));
      return all;
    }
    std::uint64_t state = seed;
    for (float& value : all) {
      state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator, which is quick
      const double drawn = low + (high - low) * 0x1p-32 * static_cast<double>(static_cast<std::uint32_t>(state >> 32U));
      value = static_cast<float>(kind == Kind::real ? drawn : static_cast<double>(static_cast<std::int32_t>(drawn)));
    }
    for (std::int64_t i = 0; diagonal != 0 && i < size; ++i) {
      const std::int64_t columns = shape.back();
      if (i / columns % shape[shape.size() - 2] == i % columns) all[static_cast<std::size_t>(i)] += diagonal;
    }
    return all;
  }

  Dims shape;
  double low = -2;
  double high = 2;
  Kind kind = Kind::real;
  bool follows_layout = true;
  float diagonal = 0;  // is added to the diagonal of each matrix
};

using Inputs = std::vector<Input>;

inline Input matrix(const Sizes& s, double low = -2, double high = 2) { return {{s.m, s.n}, low, high}; }
inline Input sequences(const Sizes& s) { return {{s.batch, s.channels, s.length}}; }
inline Input images(const Sizes& s) { return {{s.batch, s.channels, s.side, s.side}}; }
inline Input volumes(const Sizes& s) { return {{s.batch, s.channels, s.edge, s.edge, s.edge}}; }
/// A parameter, which is row-major in either layout.
inline Input weights(const Dims& shape, double low = -0.1, double high = 0.1) {
  return {shape, low, high, Kind::real, false};
}
inline Input integers(const Dims& shape, std::int64_t end, std::int64_t first = 0) {
  return {shape, static_cast<double>(first), static_cast<double>(end), Kind::integer};
}
/// Matrices near the identity, which are far from singular, and positive definite if one triangle is mirrored.
inline Input regular(const Dims& shape) {
  const double reach = 0.5 / std::sqrt(static_cast<double>(shape.back()));
  return {shape, -reach, reach, Kind::real, true, 1};
}
inline Input mask(const Dims& shape) { return {shape, 0, 2, Kind::mask}; }

}  // namespace calls
