#include "functions/sequence/steps.hpp"

#include <catena/functions/indexing.hpp>
#include <catena/functions/sequence.hpp>
#include <numeric>

#include "functions/shape/parts.hpp"

namespace catena::functions {
namespace {

Array inverse_on(const Device& device, const std::vector<std::int64_t>& order) {
  const Ints inverse = inverse_permutation(order);
  return indices_on(device, {inverse.begin(), inverse.end()});
}

}  // namespace

Ints lengths_of(std::string_view operation, VariableSpan xs) {
  if (xs.empty()) fail<ValueError>("{}: the list of inputs is empty", operation);
  Ints lengths;
  for (const Variable& x : xs) {
    check_min_ndim(operation, "an input", x.array(), 1);
    check_combinable(operation, "the first input", xs[0].array(), "a later one", x.array());
    if (sizes_from(x, 1) != sizes_from(xs[0], 1)) {
      fail<ShapeError>("{}: input {} has shape {} but the first has {}; only axis 0 may differ", operation,
                       lengths.size(), x.shape(), xs[0].shape());
    }
    lengths.push_back(x.shape()[0]);
  }
  return lengths;
}

Ints falling_lengths_of(std::string_view operation, VariableSpan xs) {
  Ints lengths = lengths_of(operation, xs);
  if (const auto* longer = std::ranges::is_sorted_until(lengths, std::greater<>()); longer != lengths.end()) {
    fail<ShapeError>("{}: input {} has {} rows but the one before has {}; sort the sequences with the longest first",
                     operation, longer - lengths.begin(), *longer, longer[-1]);
  }
  return lengths;
}

Packing::Packing(const Ints& lengths, const Device& device) : lengths_(lengths) {
  std::vector<std::int64_t> order(static_cast<std::size_t>(lengths.size()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair(-lengths[i], i); });
  Ints starts = lengths;
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), std::int64_t{0});

  std::vector<std::int64_t> sources;
  for (std::int64_t time = 0; time < lengths[order[0]]; ++time) {
    batch_sizes_.push_back(0);
    for (const std::int64_t sequence : order) {
      if (lengths[sequence] <= time) break;
      sources.push_back(starts[sequence] + time);
      ++batch_sizes_[-1];
    }
  }
  order_ = indices_on(device, order);
  ranks_ = inverse_on(device, order);
  sources_ = indices_on(device, sources);
  targets_ = inverse_on(device, sources);
}

Variable Packing::pack(VariableSpan sequences) const { return take(concat(sequences, 0), sources_); }

std::vector<Variable> Packing::steps(VariableSpan sequences) const {
  return split("split_axis", pack(sequences), batch_sizes_, 0);
}

std::vector<Variable> Packing::unpack(const Variable& packed) const {
  return split("split_axis", take(packed, targets_), lengths_, 0);
}

Variable Packing::sort(const Variable& x, int axis) const { return take(x, order_, axis); }

Variable Packing::unsort(const Variable& x, int axis) const { return take(x, ranks_, axis); }

const Variable& RunningRows::first(std::int64_t count) {
  while (active_.shape()[0] < count) {
    active_ = concat({active_, waiting_.back()}, 0);
    waiting_.pop_back();
  }
  if (const std::int64_t rest = active_.shape()[0] - count; rest > 0) {
    const std::vector<Variable> parts = split("split_axis", active_, {count, rest}, 0);
    active_ = parts[0];
    waiting_.push_back(parts[1]);
  }
  return active_;
}

Variable RunningRows::all() const {
  std::vector<Variable> parts{active_};
  parts.insert(parts.end(), waiting_.rbegin(), waiting_.rend());
  return waiting_.empty() ? active_ : concat(parts, 0);
}

std::vector<Variable> transpose_sequence(VariableSpan xs) {
  if (xs.empty()) return {};
  return Packing(falling_lengths_of("transpose_sequence", xs), xs[0].device()).steps(xs);
}

Variable pad_sequence(VariableSpan xs, const PadSequenceOptions& options) {
  if (const Variables wide = promoted(xs); !wide.empty()) return pad_sequence(wide, options);
  constexpr const char* name = "pad_sequence";
  const std::int64_t longest = std::ranges::max(lengths_of(name, xs));
  const std::int64_t length = options.length.value_or(longest);
  if (length < longest) fail<ShapeError>("{}: length is {} but the longest sequence has {}", name, length, longest);
  check_fits(name, options.padding, xs[0].dtype());

  const auto inputs = addresses_of(xs);
  Operation operation(name, inputs);
  Array y = full(join({xs.size(), length}, sizes_from(xs[0], 1)), options.padding, xs[0].dtype(), xs[0].device());
  for (int i = 0; const Variable& x : xs) y[{i++, Slice{0, x.shape()[0]}}] = x.array();
  return operation.record(std::move(y), retain_nothing, [](BackwardContext& c) {
    for (int i = 0; i < c.input_count(); ++i) {
      if (c.needs_grad(i)) c.set_grad(i, c.grad_output()[{i, Slice{0, c.input_shape(i)[0]}}]);
    }
  });
}

}  // namespace catena::functions
