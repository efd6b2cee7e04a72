#pragma once

#include <catena/core/config.hpp>
#include <memory>

namespace catena {

namespace detail {
class CastCache;
}

/// Mixed precision for a float32 model. Until the end of the scope, on this thread and on any device:
///
/// - Matrix products, convolutions, recurrent layers and attention round their inputs to `dtype`, add in float32, and
///   return `dtype`.
/// - Losses, softmax, sums, means and distributions return float32.
/// - Normalizations keep their statistics and parameters in float32, and return the dtype of their input.
/// - Other functions accept float32 and 16-bit inputs together, and then return float32.
///
/// Parameters and their gradients stay float32, and float64 is never changed. Backward repeats the choices of the
/// forward pass, whether it runs inside the scope or not. A parameter is rounded once in a scope, unless it changes.
///
///     const Variable loss = [&] {
///       const Autocast mixed;
///       return F::softmax_cross_entropy(model(x), t);
///     }();
class Autocast {
 public:
  /// `dtype` is bfloat16, or float16, for which training needs `Optimizer::loss_scaling`. float32 turns an outer
  /// Autocast off. Any other dtype is a DtypeError.
  [[nodiscard]] explicit Autocast(Dtype dtype = Dtype::bfloat16);
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  detail::ScopedValue<Dtype> mode_;
  std::unique_ptr<detail::CastCache> cache_;  // null if an outer scope has one
};

/// The dtype in which this thread computes the products of a float32 model. It is float32 outside an Autocast.
inline Dtype autocast_dtype() noexcept { return detail::thread_config().autocast; }

}  // namespace catena
