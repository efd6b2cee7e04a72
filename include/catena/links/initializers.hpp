#pragma once

#include <catena/core/array.hpp>
#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>

namespace catena {

/// Fills a new parameter. It is made from a number, an array that broadcasts, a callable that writes into an array,
/// or one of `initializers`.
class Initializer {
 public:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Initializer(Number value) : Initializer([value](const Array& array) { array.fill(value); }) {}
  /// Takes a copy of `values`.
  Initializer(const Array& values);
  template <std::invocable<const Array&> Fill>
    requires(!std::derived_from<Fill, Initializer>)
  Initializer(Fill fill, std::optional<Dtype> dtype = {}) : fill_(std::move(fill)), dtype_(dtype) {}

  /// Throws if the initializer has a dtype and the array has another.
  void operator()(const Array& array) const;
  /// The dtype of the parameters it makes, if it was given one.
  const std::optional<Dtype>& dtype() const noexcept { return dtype_; }

 private:
  std::function<void(const Array&)> fill_;
  std::optional<Dtype> dtype_;
};

namespace initializers {

/// A new array. Its dtype is the given one, else the initializer's, else float32.
Array generate_array(const Initializer& initializer, const Shape& shape, std::optional<Dtype> dtype = {},
                     const Device& device = {});

/// How many values a weight connects.
struct Fans {
  /// For each output.
  std::int64_t fan_in = 0;
  /// For each input.
  std::int64_t fan_out = 0;
};

/// The second and the first size, each times the product of the later ones.
Fans get_fans(const Shape& shape);

/// One value, or an array that broadcasts.
struct Constant : Initializer {
  explicit Constant(Scalar value, std::optional<Dtype> dtype = {});
  explicit Constant(const Array& values, std::optional<Dtype> dtype = {});
};

/// All 0.
struct Zero : Constant {
  explicit Zero(std::optional<Dtype> dtype = {}) : Constant(0, dtype) {}
};

/// All 1.
struct One : Constant {
  explicit One(std::optional<Dtype> dtype = {}) : Constant(1, dtype) {}
};

/// All NaN, to be overwritten.
struct NaN : Constant {
  explicit NaN(std::optional<Dtype> dtype = {});
};

/// `scale` on the diagonal of a square matrix.
struct Identity : Initializer {
  explicit Identity(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Standard deviation `scale`.
struct Normal : Initializer {
  explicit Normal(double scale = 0.05, std::optional<Dtype> dtype = {});
};

/// Standard deviation `scale * sqrt(1 / fan_in)`.
struct LeCunNormal : Initializer {
  explicit LeCunNormal(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Standard deviation `scale * sqrt(2 / (fan_in + fan_out))`.
struct GlorotNormal : Initializer {
  explicit GlorotNormal(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Which of the Fans counts.
enum class Fan : std::uint8_t { in, out };

/// Standard deviation `scale * sqrt(2 / fan)`.
struct HeNormal : Initializer {
  explicit HeNormal(double scale = 1, std::optional<Dtype> dtype = {}, Fan fan = Fan::in);
};

/// From `-scale` to `scale`.
struct Uniform : Initializer {
  explicit Uniform(double scale = 0.05, std::optional<Dtype> dtype = {});
};

/// With the standard deviation of LeCunNormal.
struct LeCunUniform : Initializer {
  explicit LeCunUniform(double scale = 1, std::optional<Dtype> dtype = {});
};

/// With the standard deviation of GlorotNormal.
struct GlorotUniform : Initializer {
  explicit GlorotUniform(double scale = 1, std::optional<Dtype> dtype = {});
};

/// With the standard deviation of HeNormal.
struct HeUniform : Initializer {
  explicit HeUniform(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Seen as a matrix with one row for each entry of the first axis, the rows or the columns, whichever are fewer, are
/// orthogonal and of length `scale`.
struct Orthogonal : Initializer {
  explicit Orthogonal(double scale = 1.1, std::optional<Dtype> dtype = {});
};

}  // namespace initializers
}  // namespace catena
