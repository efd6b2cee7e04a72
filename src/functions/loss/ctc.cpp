// The CTC loss, by the forward algorithm in log space. Its states are the labels with a blank before, between and after
// them. The lengths stay on the device, where they act as masks.
#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/padding.hpp>
#include <catena/functions/sequence.hpp>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/loss/labels.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/layers/alignment.hpp"

namespace catena::functions {
namespace {

constexpr const char* ctc = "connectionist_temporal_classification";

// Checks optional lengths, and returns them as an int64 column. If they are absent, each is `most`.
Array checked_lengths(std::string_view name, const Variable& given, const Variable& x, std::int64_t most) {
  const Shape column{x.shape()[0], 1};
  if (!handle_of(given)) return full(column, most, Dtype::int64, x.device());
  check_shape(ctc, name, given.array(), {x.shape()[0]});
  check_same_device(ctc, "xs", x.array(), name, given.array());
  check_in_range(ctc, name, given.array(), most + 1);
  return given.array().astype(Dtype::int64).reshape(column);
}

// One time step of the forward algorithm. A path stays in its state, moves to the next one, or skips a blank.
Variable advance(const Variable& alpha, const Variable& emitted, const Array& may_skip, const Array& is_running) {
  const auto formula = [](E stay, E move, E jump, E emission, E skips, E runs) {
    const Expr skip = where(skips == 0, -infinity, jump);
    const Expr top = maximum(maximum(stay, move), skip);
    const Expr total = top + log(exp(stay - top) + exp(move - top) + exp(skip - top));
    return where(runs == 0, stay, where(top == -infinity, -infinity, total + emission));
  };
  const std::int64_t states = alpha.shape()[1];
  const Variable shifted = pad(alpha, {{0, 0}, {2, 0}}, {.constant_values = -infinity});
  return elementwise(ctc, formula, alpha, narrow(shifted, 1, 1, states), narrow(shifted, 1, 0, states), emitted,
                     may_skip, is_running);
}

// The log-probability of all paths of each example. The input is the log-probability of each state's symbol, as
// (time, batch, states). AlignmentKernels describes `may_skip` and `lengths`.
struct AllAlignments {
  static constexpr Retain retain = retain_inputs;

  Variables composite(VariableSpan x) const {
    const Array start = full(may_skip.shape(), -infinity, x[0].dtype(), x[0].device());
    start.slice(1, {0, 1}) = 0;
    Variable alpha = start;
    for (int time = 0; const Variable& emitted : separate(x[0]))
      alpha = advance(alpha, emitted, may_skip, is_running[time++]);
    // A path ends on the last label or on the blank after it.
    const Variable shifted = pad(alpha, {{0, 0}, {1, 0}}, {.constant_values = -infinity});
    const Array ends = 2 * lengths.slice(1, {1, 2}) + arange(2, {}, lengths.device());
    return {logsumexp(take_along_axis(shifted, ends, 1), {.axis = 1})};
  }

  static bool supports(VariableSpan x) { return has_kernels<AlignmentKernels>(x[0]); }

  Arrays forward(VariableSpan x) const {
    return {
        launch<&AlignmentKernels::sum_alignments>("sum_alignments", x[0].device(), x[0].array(), may_skip, lengths)};
  }

  Arrays backward(const BackwardContext& c) const {
    return {launch<&AlignmentKernels::sum_alignments_grad>("sum_alignments_grad", lengths.device(), c.input(0).array(),
                                                           may_skip, lengths, c.grad_output().array())};
  }

  Array may_skip;
  Array lengths;
  Array is_running;  // (time, batch, 1)
};

}  // namespace

Variable connectionist_temporal_classification(VariableSpan xs, const Variable& t, std::int64_t blank_symbol,
                                               const CtcOptions& options) {
  if (xs.empty()) fail<ValueError>("{}: xs is empty", ctc);
  const Variable& x = xs[0];
  for (const Variable& later : xs) check_matching(ctc, {{"the first of xs", x}, {"a later one", later}});
  check_ndim(ctc, "each of xs", x.array(), 2);
  check_ndim(ctc, "t", t.array(), 2);
  check_shape(ctc, "t", t.array(), {x.shape()[0], t.shape()[1]});
  check_integer(ctc, "t", t.array());
  check_same_device(ctc, "xs", x.array(), "t", t.array());
  if (blank_symbol < 0 || blank_symbol >= x.shape()[1]) {
    fail<IndexError>("{}: blank_symbol is {} but must be in [0, {})", ctc, blank_symbol, x.shape()[1]);
  }
  const Device& device = x.device();
  const Dtype dtype = accumulator_dtype(x.dtype());
  const std::int64_t times = std::ssize(xs);
  const Array input_length = checked_lengths("input_length", options.input_length, x, times);
  const Array label_length = checked_lengths("label_length", options.label_length, x, t.shape()[1]);
  const Array counts = map(Formula::less, {arange(t.shape()[1], {}, device), label_length});
  const Array labels = map(Formula::select, {counts, t.array(), Scalar(blank_symbol)});
  check_in_range(ctc, "the label", labels, x.shape()[1]);
  require_all(map(Formula::less_equal, {counts, map(Formula::not_equal, {labels, Scalar(blank_symbol)})}),
              raise_as<IndexError>,
              format("{}: a label in t is the blank symbol; if it is padding, pass label_length", ctc));

  const Shape states{x.shape()[0], 2 * t.shape()[1] + 1};
  const Array symbols = full(states, blank_symbol, Dtype::int64, device);
  symbols.slice(1, {1, {}, 2}) = labels;
  const Array may_skip = zeros(states, dtype, device);
  may_skip.slice(1, {3, {}, 2}) = map(Formula::not_equal, {labels.slice(1, {1}), labels.slice(1, {0, -1})});
  const Array is_running = map(Formula::less, {arange(times, {}, device).reshape({times, 1, 1}), input_length}, dtype);

  const Variable log_probabilities = log_softmax(where(is_running.astype(Dtype::bool_), widened(stack(xs)), 0), 2);
  const Array lengths = allocate({x.shape()[0], 2}, Dtype::int64, device);
  lengths.slice(1, {0, 1}) = input_length;
  lengths.slice(1, {1, 2}) = label_length;
  const Variable wanted = computed_from(ctc, {&t, &options.input_length, &options.label_length}, symbols[NewAxis{}]);
  const Variable emitted = take_along_axis(log_probabilities, wanted, 2);
  const Variable total = apply_fused(ctc, AllAlignments{may_skip, lengths, is_running}, {emitted})[0];
  return reduced(-total, options.reduce, x.shape()[0], x.dtype());
}

}  // namespace catena::functions
