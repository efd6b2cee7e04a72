// The forward-backward algorithm of the CTC loss. It multiplies and adds probabilities as WideFloat, so it takes one
// exponential for each state and step, where sums of logarithms would take four.
#include "kernels/layers/alignment.hpp"

#include <atomic>
#include <vector>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/layers/wide_float.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"

namespace catena::cpu {
namespace {

// The paths of one example. All arrays are contiguous.
template <class T>
class Alignments {
 public:
  Alignments(const Array& emitted, const Array& may_skip, const Array& lengths, std::int64_t example)
      : offset_(example * emitted.shape()[2]),
        time_step_(emitted.shape()[1] * emitted.shape()[2]),
        times_(host_pointer<std::int64_t>(lengths)[2 * example]),
        states_(2 * host_pointer<std::int64_t>(lengths)[2 * example + 1] + 1),
        may_skip_(host_pointer<const T>(may_skip) + offset_),
        cells_(static_cast<std::size_t>((times_ + 1) * states_)) {
    row(0)[0].reached = WideFloat(1);
    for (std::int64_t time = 0; time < times_; ++time) advance(time, host_pointer<const T>(emitted));
  }

  /// False if a log-probability is so low that WideFloat would lose the digits of the others.
  bool is_accurate() const { return is_accurate_; }

  /// A path ends on the last label or on the blank after it.
  WideFloat total() {
    return row(times_)[states_ - 1].reached + (states_ > 1 ? row(times_)[states_ - 2].reached : WideFloat(0));
  }

  /// Writes gy times the share of the total that passes through each state at each time.
  void differentiate(T gy, T* gradient) {
    if (total().is_zero()) return;
    // The probability of going on from each state to an end, over the total. Two more states are never reached.
    std::vector<WideFloat> memory(static_cast<std::size_t>(states_ + 2), WideFloat(0));
    WideFloat* const onward = memory.data();
    std::fill(onward + std::max<std::int64_t>(states_ - 2, 0), onward + states_, WideFloat(1) / total());
    for (std::int64_t time = times_ - 1; time >= 0; --time) {
      const Cell* const cells = row(time + 1);
      for (std::int64_t s = 0; s < states_; ++s) {
        gradient[offset_ + time * time_step_ + s] =
            gy * static_cast<T>(static_cast<double>(cells[s].reached * onward[s]));
        onward[s] = onward[s] * cells[s].emission;
      }
      for (std::int64_t s = 0; s < states_; ++s) {
        onward[s] = onward[s] + onward[s + 1];
        if (s + 2 < states_ && may_skip_[s + 2] != 0) onward[s] = onward[s] + onward[s + 2];
      }
    }
  }

 private:
  struct Cell {
    WideFloat emission;
    WideFloat reached{0};  // the probability of all paths up to and including this emission
  };

  // Row 0 is the start, before the first time step.
  Cell* row(std::int64_t index) { return cells_.data() + index * states_; }

  void advance(std::int64_t time, const T* emitted) {
    const Cell* const before = row(time);
    Cell* const cells = row(time + 1);
    for (std::int64_t s = 0; s < states_; ++s) {
      const auto logarithm = static_cast<double>(emitted[offset_ + time * time_step_ + s]);
      is_accurate_ = is_accurate_ && (logarithm > -1e6 || !std::isfinite(logarithm));
      // Every other state is the blank.
      if (is_accurate_) cells[s].emission = s % 2 == 0 && s > 0 ? cells[0].emission : WideFloat::exp(logarithm);
      WideFloat arriving = s > 0 ? before[s].reached + before[s - 1].reached : before[s].reached;
      if (s > 1 && may_skip_[s] != 0) arriving = arriving + before[s - 2].reached;
      if (!arriving.is_zero()) cells[s].reached = arriving * cells[s].emission;
    }
  }

  std::int64_t offset_;
  std::int64_t time_step_;
  std::int64_t times_;
  std::int64_t states_;
  const T* may_skip_;
  std::vector<Cell> cells_;
  bool is_accurate_ = true;
};

// Calls `use(alignments, example)` for each example. Returns `result`, or nothing if one of them is not accurate.
template <class Use>
Array align_each(const Array& given, const Array& may_skip, const Array& lengths, const Array& result, const Use& use) {
  const Array emitted = given.contiguous();
  std::atomic<bool> is_accurate = true;
  with_real_type(emitted.dtype(), [&]<class T>(T /*type*/) {
    parallel_each(emitted.shape()[1], 32 * emitted.shape()[0] * emitted.shape()[2], [&](std::int64_t example) {
      Alignments<T> alignments(emitted, may_skip, lengths, example);
      alignments.is_accurate() ? use(alignments, example) : is_accurate.store(false);
    });
  });
  return is_accurate ? result : Array();
}

Array sum_each_example(const Array& emitted, const Array& may_skip, const Array& lengths) {
  const Array y = allocate({emitted.shape()[1]}, emitted.dtype(), emitted.device());
  return align_each(emitted, may_skip, lengths, y, [&]<class T>(Alignments<T>& alignments, std::int64_t example) {
    host_pointer<T>(y)[example] = static_cast<T>(alignments.total().log());
  });
}

Array differentiate_each_example(const Array& emitted, const Array& may_skip, const Array& lengths, const Array& gy) {
  const Array gx = zeros(emitted.shape(), emitted.dtype(), emitted.device());
  return align_each(emitted, may_skip, lengths, gx, [&]<class T>(Alignments<T>& alignments, std::int64_t example) {
    alignments.differentiate(host_pointer<T>(gy)[example * gy.strides()[0]], host_pointer<T>(gx));
  });
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::AlignmentKernels* catena::detail::AlignmentKernels::of(const Device& device) {
  static constexpr AlignmentKernels kernels{cpu::sum_each_example, cpu::differentiate_each_example};
  return device.is_host() ? &kernels : nullptr;
}
