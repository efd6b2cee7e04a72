#pragma once

#include <catena/core/array.hpp>
#include <cstdint>

namespace catena {

class Serializer;

/// A counter-based source of random numbers (Philox4x32-10). A copy continues with the same numbers.
class Generator {
 public:
  /// Seeded by the system.
  Generator();
  explicit Generator(std::uint64_t seed) noexcept : seed_(seed) {}

  std::uint64_t seed() const noexcept { return seed_; }
  /// How many blocks of four numbers have been drawn.
  std::uint64_t position() const noexcept { return position_; }
  void skip(std::uint64_t blocks) noexcept { position_ += blocks; }
  /// An independent generator, seeded by a draw from this one.
  Generator split() noexcept;
  void serialize(Serializer& serializer);

  friend bool operator==(const Generator&, const Generator&) = default;

 private:
  std::uint64_t seed_;
  std::uint64_t position_ = 0;
};

namespace random {

/// The calling thread's generator, which initializers, dropout and the functions below use by default.
Generator& default_generator();
/// Restarts the calling thread's generator.
void seed(std::uint64_t seed);

struct UniformOptions {
  double low = 0;
  double high = 1;
  Dtype dtype = Dtype::float32;
  Device device = {};
  Generator* generator = nullptr;
};

/// Values in [low, high). One seed gives the same values, to rounding, in every floating dtype.
Array uniform(const Shape& shape, const UniformOptions& options = {});

struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  Dtype dtype = Dtype::float32;
  Device device = {};
  Generator* generator = nullptr;
};

Array normal(const Shape& shape, const NormalOptions& options = {});

struct IntegerOptions {
  Dtype dtype = Dtype::int64;
  Device device = {};
  Generator* generator = nullptr;
};

/// Integers in [low, high).
Array randint(std::int64_t low, std::int64_t high, const Shape& shape, const IntegerOptions& options = {});
/// The integers below `size`, shuffled.
Array permutation(std::int64_t size, const IntegerOptions& options = {});

struct CategoricalOptions {
  /// Whether the weights are logarithms.
  bool logits = false;
  Dtype dtype = Dtype::int64;
  Generator* generator = nullptr;
};

/// Draws an index along the last axis for each row of `weights`, which need not sum to 1.
Array categorical(const Array& weights, const CategoricalOptions& options = {});

}  // namespace random
}  // namespace catena
