#pragma once

#include <catena/core/array.hpp>
#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>

namespace catena {

namespace detail {
/// The rule for a parameter that is about to be loaded. Its memory is not touched, not even to zero it.
struct LeaveUnset {
  void operator()(const Array& /*array*/) const {}
};
struct InitializerAccess;
}  // namespace detail

/// A rule that fills a new parameter's array. It converts from a number, from an array that broadcasts to the
/// parameter's shape, from a callable that writes into an array, and from each class in `initializers`.
class Initializer {
 public:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Initializer(Number value) : Initializer(filling_with(value)) {}
  /// Keeps a copy of `values`, which must broadcast to the shape of each array that it fills.
  Initializer(const Array& values);
  template <std::invocable<const Array&> Fill>
    requires(!std::derived_from<Fill, Initializer>)
  Initializer(Fill fill, std::optional<Dtype> dtype = {}) : fill_(std::move(fill)), dtype_(dtype) {}
  Initializer(const Initializer& other);
  Initializer(Initializer&& other) noexcept;
  Initializer& operator=(const Initializer& other);
  Initializer& operator=(Initializer&& other) noexcept;
  ~Initializer();

  /// Fills `array` in place. Throws a DtypeError if the initializer has a dtype and the array has another.
  void operator()(const Array& array) const;
  /// The dtype of the parameters it makes, if it was given one.
  const std::optional<Dtype>& dtype() const noexcept { return dtype_; }

 private:
  friend struct detail::InitializerAccess;

  static Initializer filling_with(Scalar value);

  std::function<void(const Array&)> fill_;
  std::optional<Dtype> dtype_;
};

struct detail::InitializerAccess {
  static bool leaves_unset(const Initializer& rule);
};

namespace initializers {

/// Returns a new array that `initializer` has filled. Its dtype is `dtype`, or else the initializer's, or else float32.
Array generate_array(const Initializer& initializer, const Shape& shape, std::optional<Dtype> dtype = {},
                     const Device& device = {});

/// The fan-in and the fan-out of a weight.
struct Fans {
  /// The number of inputs that feed each output.
  std::int64_t fan_in = 0;
  /// The number of outputs that each input feeds.
  std::int64_t fan_out = 0;
};

/// Returns the fans of a weight of shape (out, in, kernel sizes...): `in` and `out`, each times the product of the
/// kernel sizes. Throws a ShapeError for fewer than two axes.
Fans get_fans(const Shape& shape);

/// Fills with one value, or with an array that broadcasts to the parameter's shape.
struct Constant : Initializer {
  explicit Constant(Scalar value, std::optional<Dtype> dtype = {});
  explicit Constant(const Array& values, std::optional<Dtype> dtype = {});
};

/// Fills with zeros.
struct Zero : Constant {
  explicit Zero(std::optional<Dtype> dtype = {}) : Constant(0, dtype) {}
};

/// Fills with ones.
struct One : Constant {
  explicit One(std::optional<Dtype> dtype = {}) : Constant(1, dtype) {}
};

/// Fills with NaN, for values that must be overwritten before use.
struct NaN : Constant {
  explicit NaN(std::optional<Dtype> dtype = {});
};

/// Fills a square matrix with `scale` times the identity. Any other shape is a ShapeError.
struct Identity : Initializer {
  explicit Identity(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Draws from a normal distribution with mean 0 and standard deviation `scale`.
struct Normal : Initializer {
  explicit Normal(double scale = 0.05, std::optional<Dtype> dtype = {});
};

/// Draws from a normal distribution with mean 0 and standard deviation `scale * sqrt(1 / fan_in)`.
struct LeCunNormal : Initializer {
  explicit LeCunNormal(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Xavier initialization: a normal distribution with mean 0 and standard deviation
/// `scale * sqrt(2 / (fan_in + fan_out))`.
struct GlorotNormal : Initializer {
  explicit GlorotNormal(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Whether HeNormal scales by the fan-in or by the fan-out.
enum class Fan : std::uint8_t { in, out };

/// Kaiming initialization: a normal distribution with mean 0 and standard deviation `scale * sqrt(2 / fan)`.
struct HeNormal : Initializer {
  explicit HeNormal(double scale = 1, std::optional<Dtype> dtype = {}, Fan fan = Fan::in);
};

/// Draws uniformly between `-scale` and `scale`.
struct Uniform : Initializer {
  explicit Uniform(double scale = 0.05, std::optional<Dtype> dtype = {});
};

/// Draws uniformly between -s and s, where `s = scale * sqrt(3 / fan_in)`.
struct LeCunUniform : Initializer {
  explicit LeCunUniform(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Xavier initialization: draws uniformly between -s and s, where `s = scale * sqrt(6 / (fan_in + fan_out))`.
struct GlorotUniform : Initializer {
  explicit GlorotUniform(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Kaiming initialization: draws uniformly between -s and s, where `s = scale * sqrt(6 / fan_in)`.
struct HeUniform : Initializer {
  explicit HeUniform(double scale = 1, std::optional<Dtype> dtype = {});
};

/// Fills with a random orthogonal matrix times `scale`. The array is seen as a matrix whose rows are its first axis.
/// The rows or the columns, whichever are fewer, are orthogonal.
struct Orthogonal : Initializer {
  explicit Orthogonal(double scale = 1.1, std::optional<Dtype> dtype = {});
};

/// Fills the weights (channels, channels or 1, sizes...) of a deconvolution so that it upsamples each channel by linear
/// interpolation. A stride s takes the size `2 * s - s % 2`.
struct UpsamplingDeconvFilter : Initializer {
  explicit UpsamplingDeconvFilter(std::optional<Dtype> dtype = {});
};

/// The same filter, scaled to a sum of 1, so that a strided convolution downsamples each channel.
struct DownsamplingConvFilter : Initializer {
  explicit DownsamplingConvFilter(std::optional<Dtype> dtype = {});
};

}  // namespace initializers
}  // namespace catena
