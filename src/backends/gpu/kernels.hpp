#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include "array/layout.hpp"
#include "backends/gpu/call.hpp"

namespace catena::gpu {

/// Launches a device's kernels. Each is compiled, or read from the disk cache, at its first call.
class Kernels {
 public:
  explicit Kernels(Driver& driver) : driver_(driver) {}

  /// Launches `groups` work-groups. `make_text()` returns the KernelText, and is called only if the kernel is new.
  template <class MakeText>
  void run(const Call& call, std::int64_t groups, const MakeText& make_text) {
    Driver::Kernel kernel = find(call, std::cref(make_text));
    Ledger::enter(driver_, call.name, call.bytes, [&] { driver_.launch(kernel, groups, call.blocks, call.words); });
  }
  /// Launches one thread for each of `count` items. The last group may have spare threads, which must do nothing.
  template <class MakeText>
  void run_each(const Call& call, std::int64_t count, const MakeText& make_text) {
    run(call, divide_up(count, driver_.traits.group), make_text);
  }

  /// The arrays of one of several calls, which have an offset of 0, and how many elements that call covers.
  struct Set {
    SmallVector<void*, 8> blocks;
    std::int64_t size;
    std::int64_t bytes;
  };
  /// The elements that one group of `run_sets` covers.
  std::int64_t piece() const noexcept { return 32 * driver_.traits.group; }
  /// Runs a kernel on many sets of arrays in few launches. `call` has the arrays of any one set, and the words for all.
  /// A group gets the pointers of its set, and covers the elements from `set_begin` to `set_end`. `set_index` and
  /// `piece_index` number its set and itself through all launches.
  void run_sets(const Call& call, std::span<const Set> sets, const std::function<KernelText(const Call&)>& make_text);

  const Driver::Traits& traits() const noexcept { return driver_.traits; }

 private:
  /// A call's family, compute dtype, variant, width, and the stored dtype and the access of each array.
  using Key =
      std::tuple<const void*, Dtype, std::uint32_t, int, std::array<std::pair<Dtype, Call::Access>, max_operands>>;

  Driver::Kernel find(const Call& call, const std::function<KernelText()>& make_text);
  Driver::Kernel build(const std::string& source);

  Driver& driver_;
  std::mutex mutex_;
  std::map<Key, Driver::Kernel> kernels_;
};

}  // namespace catena::gpu
