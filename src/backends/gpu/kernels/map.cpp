// Launches elementwise kernels.
#include <algorithm>
#include <map>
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
  const std::uint64_t shift = 31 + static_cast<unsigned>(std::bit_width(divisor - 1));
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
    kernels_.run_each(call_, divide_up(count, map_items(arrays_, call_.width)),
                      [this] { return map_text(tape_, call_); });
  }

  Kernels& kernels_;
  const Driver::Traits& traits_;
  const Tape& tape_;
  Call& call_;
  std::size_t arrays_;
  std::int64_t bytes_ = call_.bytes;  // the first launch gets them all
  int fixed_;                         // the words that every launch has: offsets and scalars
};

using ArrayList = SmallVector<const Array*, 8>;

ArrayList arrays_of(std::span<const Array* const> outputs, std::span<const Operand> inputs) {
  ArrayList arrays(outputs.data(), outputs.data() + outputs.size());
  for (const Operand& input : inputs) {
    if (input.array != nullptr) arrays.push_back(input.array);
  }
  return arrays;
}

// The width of the narrowest array that moves along the innermost axis, or 1 unless all are contiguous or constant
// there.
int width_for(const ArrayList& arrays, const MergedAxes& axes) {
  int width = 1;
  for (std::size_t a = 0; const Array* x : arrays) {
    const std::int64_t step = axes.steps[0][a++];
    if (step != 0 && step != 1) return 1;
    if (step == 1) width = std::max(width, vector_width(x->dtype()));
  }
  const std::int64_t size = arrays[0]->size();
  constexpr std::int64_t fewest_with_a_tail = 1 << 20;  // the tail takes a launch of its own
  return size >= fewest_for_vectors && (axes.sizes[0] % width == 0 || (axes.ndim == 1 && size >= fewest_with_a_tail))
             ? width
             : 1;
}

// On the CPU, a bad label throws before the optimizer runs. Here the host learns of it later, so the optimizer's
// in-place updates check the fault record and do nothing after a fault.
bool needs_guard(std::span<const Array* const> outputs, std::span<const Operand> inputs) {
  return thread_context.modes.updating && std::ranges::any_of(inputs, [&](const Operand& x) {
           return x.array != nullptr && x.array->shares_storage_with(*outputs[0]);
         });
}

}  // namespace

void GpuBackend::map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) {
  run_map(formula.tape(), outputs, inputs,
          {.compute = compute_dtype(formula, outputs, inputs), .is_guarded = needs_guard(outputs, inputs)});
}

Call GpuBackend::map_call(const Tape& tape, std::span<const Array* const> arrays, std::span<const Operand> inputs,
                          const MapOptions& options, const MergedAxes& axes, int width) {
  Call call(tape.name, &tape, options.compute, options.is_guarded ? guarded_map : 0);
  call.width = width;
  for (std::size_t a = 0; const Array* x : arrays) {
    bool is_vector = is_aligned(*x, width);
    for (std::size_t axis = 1; axis < axes.ndim; ++axis) is_vector = is_vector && axes.steps[axis][a] % width == 0;
    Call::Access access = is_vector ? Call::Access::vector : Call::Access::single;
    if (width > 1 && axes.steps[0][a] == 0) access = Call::Access::repeated;
    call.array(*x, {options.moves_bits ? same_size_integer(x->dtype()) : x->dtype(), call.compute, access});
    ++a;
  }
  if (options.is_guarded) call.integers(faults_.record());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].array != nullptr) continue;
    call.variant |= 1U << i;
    call.scalar(inputs[i].scalar);
  }
  return call;
}

void GpuBackend::run_map(const Tape& tape, std::span<const Array* const> outputs, std::span<const Operand> inputs,
                         const MapOptions& options) {
  const ArrayList arrays = arrays_of(outputs, inputs);
  const auto count = static_cast<std::size_t>(arrays.size());
  MergedAxes axes(arrays, 1);
  const int width = width_for(arrays, axes);
  if (const std::int64_t tail = axes.sizes[0] % width; tail > 0) {
    Call call = map_call(tape, arrays, inputs, options, axes, 1);
    for (std::size_t a = 0; a < count; ++a)
      call.words[static_cast<int>(a)] += (axes.sizes[0] - tail) * axes.steps[0][a];
    call.bytes = 0;
    const ScopedValue only_the_tail(axes.sizes[0], tail);
    MapLaunches(kernels_, driver_->traits, tape, call, count).cover(axes);
  }
  Call call = map_call(tape, arrays, inputs, options, axes, width);
  axes.sizes[0] /= width;
  for (std::size_t a = 0; a < count; ++a) axes.steps[0][a] *= width;
  MapLaunches(kernels_, driver_->traits, tape, call, count).cover(axes);
}

// Calls whose arrays are flat share a launch if they differ in nothing but those arrays.
void GpuBackend::map_each(AnyFormula formula, std::span<const MapCall> calls) {
  struct Batch {
    const MapCall* first;
    Call call;
    std::vector<Kernels::Set> sets = {};
  };
  std::map<std::vector<std::int64_t>, Batch> batches;
  for (const MapCall& given : calls) {
    const auto& [outputs, inputs] = given;
    const MapOptions options{.compute = compute_dtype(formula, outputs, inputs),
                             .is_guarded = needs_guard(outputs, inputs)};
    const ArrayList arrays = arrays_of(outputs, inputs);
    const MergedAxes axes(arrays, 1);
    bool is_flat = axes.ndim == 1 && axes.sizes[0] < INT32_MAX && computes(options.compute);
    for (std::size_t a = 0; const Array* x : arrays) {
      const std::int64_t step = axes.steps[0][a++];
      is_flat = is_flat && body_of(*x).offset == 0 && (step == 0 || step == 1);
    }
    if (!is_flat) {
      map(formula, outputs, inputs);
      continue;
    }
    const Call call = map_call(formula.tape(), arrays, inputs, options, axes, vector_width(options.compute));
    std::vector<std::int64_t> key(call.words.begin(), call.words.end());
    key.push_back(call.variant);
    for (const Call::Binding& binding : call.bindings)
      key.insert(key.end(), {static_cast<std::int64_t>(binding.stored), static_cast<std::int64_t>(binding.access)});
    batches.try_emplace(key, Batch{&given, call})
        .first->second.sets.push_back({call.blocks, axes.sizes[0], call.bytes});
  }
  for (const auto& [key, batch] : batches) {
    if (batch.sets.size() == 1) {
      map(formula, batch.first->outputs, batch.first->inputs);
    } else {
      kernels_.run_sets(batch.call, batch.sets, [&](const Call& call) { return map_text(formula.tape(), call); });
    }
  }
}

}  // namespace catena::gpu
