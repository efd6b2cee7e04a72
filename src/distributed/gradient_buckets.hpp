#pragma once

#include <catena/links/parameter.hpp>

#include "distributed/buckets.hpp"
#include "distributed/job.hpp"

namespace catena::distributed {

/// An array as it is now, to tell later whether it was written or replaced.
class Stamp {
 public:
  Stamp() = default;
  explicit Stamp(const Array& array);
  bool matches(const Array& array) const;

 private:
  Array array_;
  std::uint64_t version_ = 0;
};

/// Sums the weighted gradients of some parameters over the ranks. The last parameters go first, as backward usually
/// completes those first. That order is fixed, so a resumed run rounds as an unbroken one does.
class GradientBuckets {
 public:
  /// All ranks make it together.
  GradientBuckets(Job& job, std::vector<Parameter> params, std::int64_t bucket_bytes);

  const std::vector<Parameter>& params() const noexcept { return params_; }
  std::size_t size() const noexcept { return buckets_.size(); }
  /// For each bucket, the lowest rank of a function that leads to `loss` and uses one of its parameters.
  std::vector<std::int64_t> last_uses(const Variable& loss) const;

  std::size_t sent() const noexcept { return transfers_.size(); }
  /// A missing gradient counts as zero.
  void send_next(double weight);
  /// Lets the transfers advance.
  void poll();
  /// Whether a gradient has changed since it was sent.
  bool is_outdated() const;

  /// Waits for the sums, and drops them.
  void discard();
  /// Waits for the sums, and makes them the gradients. Each parameter has a loss scale, or 0 to stay without one.
  void receive(std::span<const double> loss_scales);

 private:
  Job& job_;
  std::vector<Parameter> params_;
  std::vector<Bucket> buckets_;
  std::vector<detail::Collectives*> direct_ways_;
  std::vector<Transfer> transfers_;
  std::vector<Stamp> stamps_;
};

}  // namespace catena::distributed
