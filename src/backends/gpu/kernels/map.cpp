// Launches elementwise kernels.
#include <algorithm>
#include <numeric>

#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/kernels/map_text.hpp"
#include "backends/merged_axes.hpp"
#include "base/thread_context.hpp"

namespace catena::gpu {
namespace {

// Prepares a division by multiplication: for n below 2^31, n / size is n * multiplier >> shift (Granlund and
// Montgomery, 1994). The result has the shift in its high 32 bits, and the multiplier in the low ones.
std::uint64_t packed_inverse(std::int64_t size) {
  const auto divisor = static_cast<std::uint64_t>(size);
  const std::uint64_t shift = 31 + std::bit_width(divisor - 1);
  return shift << 32U | ((std::uint64_t{1} << shift) + divisor - 1) / divisor;
}

// Runs an elementwise loop. That nearly always takes one launch, but a loop with too many axes or elements is split.
class MapLaunches {
 public:
  MapLaunches(Kernels& kernels, const Driver::Traits& traits, const Tape& tape, Call& call, std::size_t arrays)
      : kernels_(kernels), traits_(traits), tape_(tape), call_(call), arrays_(arrays), fixed_(call.words.size()) {}

  void cover(const MergedAxes& axes) {
    const auto* const first = axes.sizes.begin();
    const auto* const last = first + axes.ndim;
    const std::int64_t count = std::accumulate(first, last, std::int64_t{1}, std::multiplies<>());
    if (axes.ndim > map_rank(arrays_)) {
      split(axes, static_cast<std::size_t>(std::min_element(first, last) - first), 1);
    } else if (count > traits_.most_elements) {
      const auto* const longest = std::max_element(first, last);
      split(axes, static_cast<std::size_t>(longest - first), divide_up(*longest, 2));
    } else {
      launch(axes, count);
    }
  }

 private:
  void split(const MergedAxes& axes, std::size_t axis, std::int64_t piece) {
    const auto part = std::make_unique<MergedAxes>(axes);
    if (piece == 1 && axes.ndim > 1) {
      std::shift_left(part->sizes.begin() + axis, part->sizes.begin() + axes.ndim, 1);
      std::shift_left(part->steps.begin() + axis, part->steps.begin() + axes.ndim, 1);
      --part->ndim;
    }
    const auto shift = [&](std::int64_t distance) {
      for (std::size_t a = 0; a < arrays_; ++a) call_.words[static_cast<int>(a)] += distance * axes.steps[axis][a];
    };
    for (std::int64_t start = 0; start < axes.sizes[axis]; start += piece) {
      if (part->ndim == axes.ndim) part->sizes[axis] = std::min(piece, axes.sizes[axis] - start);
      shift(start);
      cover(*part);
      shift(-start);
    }
  }

  void launch(const MergedAxes& axes, std::int64_t count) {
    call_.words.resize(fixed_);
    call_.word(count, axes.ndim);
    call_.bytes = std::exchange(bytes_, 0);
    for (std::size_t axis = 0; axis < axes.ndim; ++axis) {
      call_.word(axes.sizes[axis], axis + 1 < axes.ndim ? packed_inverse(axes.sizes[axis]) : 0);
      for (std::size_t a = 0; a < arrays_; ++a) call_.word(axes.steps[axis][a]);
    }
    call_.words.resize(fixed_ + 2 + static_cast<int>(map_rank(arrays_) * (2 + arrays_)));
    kernels_.run_each(call_, divide_up(count, map_items), [this] { return map_text(tape_, call_); });
  }

  Kernels& kernels_;
  const Driver::Traits& traits_;
  const Tape& tape_;
  Call& call_;
  std::size_t arrays_;
  std::int64_t bytes_ = call_.bytes;  // the first launch gets them all
  int fixed_;                         // the words that every launch has: offsets and scalars
};

}  // namespace

void GpuBackend::map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) {
  // On the CPU, a bad label throws before the optimizer runs. Here the host learns of it later, so the optimizer's
  // in-place updates check the fault record and do nothing after a fault.
  const auto is_target = [&](const Operand& x) {
    return x.array != nullptr && x.array->shares_storage_with(*outputs[0]);
  };
  run_map(formula.tape(), outputs, inputs,
          {.compute = compute_dtype(formula, outputs, inputs),
           .is_guarded = thread_context.modes.updating && std::ranges::any_of(inputs, is_target)});
}

void GpuBackend::run_map(const Tape& tape, std::span<const Array* const> outputs, std::span<const Operand> inputs,
                         const MapOptions& options) {
  Call call(tape.name, &tape, options.compute, options.is_guarded ? guarded_map : 0);
  SmallVector<const Array*, 8> arrays(outputs.data(), outputs.data() + outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].array != nullptr) {
      arrays.push_back(inputs[i].array);
    } else {
      call.variant |= 1U << i;
    }
  }
  for (const Array* x : arrays)
    call.array(*x, {options.moves_bits ? same_size_integer(x->dtype()) : x->dtype(), call.compute});
  if (options.is_guarded) call.integers(faults_.record());
  for (const Operand& input : inputs) {
    if (input.array == nullptr) call.scalar(input.scalar);
  }
  MapLaunches(kernels_, driver_->traits, tape, call, static_cast<std::size_t>(arrays.size())).cover({arrays, 1});
}

}  // namespace catena::gpu
