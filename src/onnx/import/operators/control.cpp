// If, Loop and Scan. Their bodies run eagerly, so gradients pass through the steps that ran.
#include "onnx/import/operators/common.hpp"
#include "onnx/import/program.hpp"

namespace catena::detail::importer {
namespace {

Kernel branch(A a) {
  return [yes = a.graph("then_branch", 0, a.output_count()), no = a.graph("else_branch", 0, a.output_count())](C c) {
    return c.run(c.integer(0) != 0 ? *yes : *no, {});
  };
}

// Stacks what one output of a body gave in each step. After no step, only the file can tell its dtype and shape.
Variable stacked(C c, const std::vector<Variable>& steps, const Value& declared, std::int64_t axis) {
  if (!steps.empty()) return F::stack(steps, axis);
  if (!declared.dtype) fail<ValueError>("it ran no step, and the file does not give the dtype of an output");
  Shape shape{0};
  for (const onnx::Dimension& size : declared.shape.value_or(std::vector<onnx::Dimension>()))
    shape.push_back(size.size.value_or(0));
  return F::moveaxis(zeros(shape, c.dtype(*declared.dtype), c.device()), 0, axis);
}

Kernel loop(A a) {
  const int carried = std::max(a.input_count() - 2, 0);
  if (a.output_count() < carried) a.refuse("fewer outputs than carried values");
  for (int i = 0; i < carried; ++i) {
    if (!a.has_input(static_cast<std::size_t>(i) + 2)) a.refuse("a carried value that is left out");
  }
  return [carried, body = a.graph("body", 2 + carried, 1 + a.output_count())](C c) {
    const std::int64_t most = c.has(0) ? c.integer(0) : INT64_MAX;
    Variables state{{}, c.has(1) ? c[1] : ones({}, Dtype::bool_, c.device())};
    for (int i = 0; i < carried; ++i) state.push_back(c[2 + i]);
    std::vector<std::vector<Variable>> collected(body->outputs.size() - 1 - static_cast<std::size_t>(carried));
    // The body's condition counts only if the loop has one, or would otherwise never end.
    for (std::int64_t turn = 0; turn < most && ((c.has(0) && !c.has(1)) || state[1].item<bool>()); ++turn) {
      state[0] = full({}, turn, Dtype::int64, c.device());
      const Variables outputs = c.run(*body, state);
      std::copy_n(outputs.begin(), 1 + carried, state.begin() + 1);
      for (int i = 1 + carried; std::vector<Variable> & steps : collected) steps.push_back(outputs[i++]);
    }
    Variables results(state.begin() + 2, state.end());
    for (const std::vector<Variable>& steps : collected)
      results.push_back(stacked(c, steps, body->declared[static_cast<std::size_t>(results.size()) + 1], 0));
    return results;
  };
}

class ScanOperator {
 public:
  // In opset 8, the first input has the lengths, and all others have a batch axis in front.
  explicit ScanOperator(A a) : has_batch_(a.opset() < 9), scanned_(static_cast<int>(a.count("num_scan_inputs"))) {
    const int inputs = a.input_count() - (has_batch_ ? 1 : 0);
    carried_ = inputs - scanned_;
    if (carried_ < 0 || a.output_count() < carried_) a.refuse("too few inputs or outputs");
    for (std::size_t i = 0; std::cmp_less(i, a.input_count()); ++i) {
      if (a.has_input(i) == (has_batch_ && i == 0))
        a.refuse(a.has_input(i) ? "sequence_lens" : "an input that is left out");
    }
    const auto list = [&](const char* name, int count) {
      Ints values = a.integers(name);
      if (!values.empty() && values.size() != count) a.refuse(format("{} = {}", name, values));
      values.resize(carried_ < 0 ? 0 : std::max(count, 0));
      return values;
    };
    input_axes_ = list("scan_input_axes", scanned_);
    reads_back_ = list(has_batch_ ? "directions" : "scan_input_directions", scanned_);
    output_axes_ = list("scan_output_axes", a.output_count() - std::max(carried_, 0));
    writes_back_ = list("scan_output_directions", a.output_count() - std::max(carried_, 0));
    body_ = a.graph("body", inputs, a.output_count());
  }

  Variables operator()(C c) const {
    if (!has_batch_) return run(c, c.all());
    std::vector<Variables> examples(body_->outputs.size());
    for (std::int64_t example = 0; example < c[1].shape()[0]; ++example) {
      Variables inputs;
      for (const Variable& x : c.all().subspan(1)) inputs.push_back(x[example]);
      for (std::size_t i = 0; const Variable& y : run(c, inputs)) examples[i++].push_back(y);
    }
    Variables results;
    for (const Variables& ys : examples) results.push_back(F::stack(ys));
    return results;
  }

 private:
  Variables run(C c, VariableSpan inputs) const {
    Variables state(inputs.data(), inputs.data() + inputs.size());
    std::vector<std::vector<Variable>> sequences;
    for (int i = 0; i < scanned_; ++i) {
      sequences.push_back(F::separate(state[carried_ + i], input_axes_[i]));
      check_count("a scanned input", std::ssize(sequences.back()), std::ssize(sequences[0]));
      if (reads_back_[i] != 0) std::ranges::reverse(sequences.back());
    }
    std::vector<std::vector<Variable>> collected(static_cast<std::size_t>(output_axes_.size()));
    for (std::size_t t = 0; t < sequences[0].size(); ++t) {
      for (int i = carried_; const std::vector<Variable>& sequence : sequences) state[i++] = sequence[t];
      const Variables outputs = c.run(*body_, state);
      std::copy_n(outputs.begin(), carried_, state.begin());
      for (int i = carried_; std::vector<Variable> & steps : collected) steps.push_back(outputs[i++]);
    }
    state.resize(carried_);
    for (int i = 0; std::vector<Variable> & steps : collected) {
      if (writes_back_[i] != 0) std::ranges::reverse(steps);
      state.push_back(stacked(c, steps, body_->declared[static_cast<std::size_t>(state.size())], output_axes_[i++]));
    }
    return state;
  }

  bool has_batch_;
  int scanned_;
  int carried_;
  Ints input_axes_;
  Ints reads_back_;
  Ints output_axes_;
  Ints writes_back_;
  std::shared_ptr<const Body> body_;
};

constexpr Operator control_table[] = {
    Operator("If", "s", branch, any_number).impure(),
    Operator("Loop", "?sx*", loop, any_number).impure(),
    Operator(
        "Scan", "?x*", [](A a) -> Kernel { return ScanOperator(a); }, any_number)
        .impure(),
};

}  // namespace

Operators control_operators() { return control_table; }

}  // namespace catena::detail::importer
