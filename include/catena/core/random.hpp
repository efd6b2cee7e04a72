#pragma once

#include <catena/core/array.hpp>
#include <cstdint>

namespace catena {

class Serializer;

/// A counter-based source of random numbers (Philox4x32-10). A copy continues with the same numbers.
class Generator {
 public:
  /// A generator with an unpredictable seed from the system.
  Generator();
  explicit Generator(std::uint64_t seed) noexcept : seed_(seed) {}
  Generator(const Generator&) = default;
  Generator& operator=(const Generator&) = default;
  ~Generator();

  /// The seed that the generator started from.
  std::uint64_t seed() const noexcept { return seed_; }
  /// How many blocks of four numbers have been drawn.
  std::uint64_t position() const noexcept { return position_; }
  /// Advances the generator by that many blocks of four numbers.
  void skip(std::uint64_t blocks) noexcept { position_ += blocks; }
  /// An independent generator, seeded by a draw from this one.
  Generator split() noexcept;
  /// Saves or loads the seed and the position.
  void serialize(Serializer& serializer);

  friend bool operator==(const Generator&, const Generator&) = default;

 private:
  std::uint64_t seed_;
  std::uint64_t position_ = 0;
};

namespace random {

/// The calling thread's generator, which initializers, dropout and the functions below use by default.
Generator& default_generator();
/// Seeds the calling thread's default generator. Other threads are not affected.
void seed(std::uint64_t seed);

/// Options for `uniform`.
struct UniformOptions {
  /// The lower bound, which is included.
  double low = 0;
  /// The upper bound, which is excluded.
  double high = 1;
  /// The dtype of the returned array, which must be floating-point.
  Dtype dtype = Dtype::float32;
  /// The device of the returned array.
  Device device = {};
  /// The generator to draw from. Null means the calling thread's default generator.
  Generator* generator = nullptr;
};

/// An array of values drawn uniformly from [low, high). A seed gives the same values, up to rounding, in every
/// floating-point dtype.
Array uniform(const Shape& shape, const UniformOptions& options = {});

/// Options for `normal`.
struct NormalOptions {
  /// The mean of the distribution.
  double mean = 0;
  /// The standard deviation, which must be finite and not negative.
  double stddev = 1;
  /// The dtype of the returned array, which must be floating-point.
  Dtype dtype = Dtype::float32;
  /// The device of the returned array.
  Device device = {};
  /// The generator to draw from. Null means the calling thread's default generator.
  Generator* generator = nullptr;
};

/// An array of values drawn from a normal distribution, by default the standard one.
Array normal(const Shape& shape, const NormalOptions& options = {});

/// Options for `randint` and `permutation`.
struct IntegerOptions {
  /// The dtype of the returned array: an integer dtype that holds every possible value.
  Dtype dtype = Dtype::int64;
  /// The device of the returned array.
  Device device = {};
  /// The generator to draw from. Null means the calling thread's default generator.
  Generator* generator = nullptr;
};

/// An array of integers drawn uniformly from [low, high). An empty range is a ValueError.
Array randint(std::int64_t low, std::int64_t high, const Shape& shape, const IntegerOptions& options = {});
/// A vector of the integers from 0 to `size - 1`, in random order.
Array permutation(std::int64_t size, const IntegerOptions& options = {});

/// Options for `categorical`.
struct CategoricalOptions {
  /// Whether the weights are logits, that is, unnormalized log-probabilities.
  bool logits = false;
  /// The dtype of the returned array: an integer dtype that holds every index.
  Dtype dtype = Dtype::int64;
  /// The generator to draw from. Null means the calling thread's default generator.
  Generator* generator = nullptr;
};

/// Draws one category for each row of `weights` (..., categories), with a probability proportional to its weight. The
/// result has shape (...) and is on the device of `weights`. A row with no positive weight, or with a negative,
/// infinite or NaN one, is a ValueError.
Array categorical(const Array& weights, const CategoricalOptions& options = {});

}  // namespace random
}  // namespace catena
