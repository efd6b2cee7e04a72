#pragma once

#include <catena/distributions/distribution.hpp>

namespace catena::detail {

/// The values that a parameter of a distribution may have. NaN always passes, so that an overflow can be detected
/// later.
enum class Range : std::uint8_t { any, positive, not_negative, probability };

/// A base for distributions whose parameters broadcast to the batch shape. They compute in float32 or float64, so that
/// a 16-bit result is rounded only once.
class Parametric : public distributions::Distribution {
 public:
  Shape batch_shape() const override { return shape_; }

 protected:
  struct Given {
    const char* name;
    const Variable& values;
    Range range;
  };

  /// Checks the parameters. The last `event_axes` of their common shape belong to the event.
  Parametric(const char* name, std::initializer_list<Given> parameters, int event_axes = 0);

  Dtype dtype() const { return parameters_[0].dtype(); }
  Variable wide(int parameter) const;
  /// Checks an argument of `method` against the parameters, and widens it. A discrete distribution takes any dtype.
  Variable argument(const char* method, const Variable& x, bool is_discrete = false) const;
  /// These round a result to the parameters' dtype. The first also broadcasts it with the batch shape.
  Variable result(const Variable& x) const;
  Variable per_event(const Variable& x) const;
  /// Widened noise that is uniform in (0, 1).
  Variable uniform(const Shape& shape) const;
  /// Returns `other` if it is a T, after checking its dtype and device, and otherwise null.
  template <class T>
  const T* alike(const Distribution& other) const {
    const T* const found = dynamic_cast<const T*>(&other);
    if (found != nullptr) check_comparable(*found);
    return found;
  }

  Shape event_;

 private:
  void check_comparable(const Parametric& other) const;

  const char* name_;
  Variables parameters_;
  Shape shape_;
};

}  // namespace catena::detail
