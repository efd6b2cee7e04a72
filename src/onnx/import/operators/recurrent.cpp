// RNN, GRU and LSTM. The usual forms run as Catena's fused layers, and all others step by step.
#include "functions/sequence/recurrent.hpp"

#include <catena/functions/activation.hpp>

#include "base/text.hpp"
#include "kernels/indexing.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

using F::Cell;

struct GateFunction {
  Variable operator()(const Variable& x) const { return apply(x, alpha, beta); }

  std::string_view name;
  Variable (*apply)(const Variable& x, double alpha, double beta);
  int arguments = 0;
  double alpha = 0;
  double beta = 0;
};

using X = const Variable&;
// NOLINTBEGIN(readability-named-parameter)
constexpr GateFunction gate_functions[] = {
    {"sigmoid", [](X x, double, double) { return F::sigmoid(x); }},
    {"tanh", [](X x, double, double) { return F::tanh(x); }},
    {"relu", [](X x, double, double) { return F::relu(x); }},
    {"softsign", [](X x, double, double) { return x / (1 + F::absolute(x)); }},
    {"softplus", [](X x, double, double) { return F::softplus(x); }},
    {"leakyrelu", [](X x, double alpha, double) { return F::leaky_relu(x, alpha); }, 1, 0.01},
    {"thresholdedrelu", [](X x, double alpha, double) { return F::where(x >= alpha, x, 0); }, 1, 1},
    {"elu", [](X x, double alpha, double) { return F::elu(x, alpha); }, 1, 1},
    {"affine", [](X x, double alpha, double beta) { return x * alpha + beta; }, 2, 1, 0},
    {"scaledtanh", [](X x, double alpha, double beta) { return F::tanh(x * beta) * alpha; }, 2, 1, 1},
    {"hardsigmoid", [](X x, double alpha, double beta) { return F::clip(x * alpha + beta, 0, 1); }, 2, 0.2, 0.5},
};
// NOLINTEND(readability-named-parameter)

// The inputs of one direction. `x` is (steps, batch, features), and the gates are in ONNX's order.
struct Pass {
  Variable x, W, R, input_bias, state_bias, lengths, h, cell, peepholes;
  bool runs_back;
  std::span<const GateFunction> functions;
};

class RecurrentOperator {
 public:
  RecurrentOperator(A a, Cell cell)
      : cell_(cell),
        direction_(a.choice("direction", {"forward", "reverse", "bidirectional"})),
        clip_(a.real("clip", HUGE_VAL)),
        is_batch_first_(a.flag("layout")),
        resets_late_(cell == Cell::gru && a.flag("linear_before_reset")),
        couples_gates_(cell == Cell::lstm && a.flag("input_forget")) {
    a.ignore({"hidden_size"});  // R tells
    std::vector<std::string> usual{"sigmoid", "tanh", "tanh"};
    usual = cell == Cell::tanh ? std::vector<std::string>{"tanh"}
                               : std::vector(usual.begin(), usual.end() - (cell == Cell::gru ? 1 : 0));
    std::vector<std::string> names = a.texts("activations");
    for (int i = 0; !a.has("activations") && i < directions(); ++i)
      names.insert(names.end(), usual.begin(), usual.end());
    per_pass_ = usual.size();
    if (names.size() < per_pass_ * static_cast<std::size_t>(directions())) a.refuse("too few activations");
    read_functions(a, names);
    is_usual_ = clip_ == HUGE_VAL && !couples_gates_ && !a.has_input(7) && (cell != Cell::gru || resets_late_);
    for (std::size_t i = 0; i < names.size(); ++i)
      is_usual_ = is_usual_ && lower_ascii(names[i]) == usual[i % per_pass_];
  }

  Results operator()(C c) const {
    const auto time_first = [&](const Variable& x) {
      return is_batch_first_ && x.defined() ? F::swapaxes(x, 0, 1) : x;
    };
    const Variable x = time_first(c[0]);
    check_inputs(c, x);
    const std::int64_t size = c[2].shape()[2];
    const std::int64_t width = c[2].shape()[1];
    std::array<Variables, 3> parts;
    for (int d = 0; d < directions(); ++d) {
      const auto state = [&](int input) {
        return c.has(input) ? time_first(c[input])[d] : Variable(F::zeros_as(x, {x.shape()[1], size}));
      };
      const Variable bias = c.has(3) ? c[3][d] : Variable(F::zeros_as(x, {2 * width}));
      const Pass pass{x,
                      c[1][d],
                      c[2][d],
                      sliced(bias, 0, {0, width}),
                      sliced(bias, 0, {width}),
                      c[4],
                      state(5),
                      state(6),
                      c.has(7) ? c[7][d] : Variable(),
                      direction_ == 1 || d == 1,
                      std::span(functions_).subspan(static_cast<std::size_t>(d) * per_pass_)};
      const bool is_whole = !c.has(4) || std::ranges::count(c.integers(4), x.shape()[0]) == x.shape()[1];
      const F::StackResult result = is_usual_ && is_whole && x.size() > 0 ? fused(pass) : by_steps(pass);
      for (std::size_t i = 0; const Variable& y : {result.ys, result.hy, cell_ == Cell::lstm ? result.cy : result.hy})
        parts.at(i++).push_back(y);
    }
    const Variable ys = F::stack(parts[0], 1);
    return {is_batch_first_ ? F::transpose(ys, {2, 0, 1, 3}) : ys, time_first(F::stack(parts[1])),
            time_first(F::stack(parts[2]))};
  }

 private:
  int directions() const { return direction_ == 2 ? 2 : 1; }

  // The lists of alphas and betas have entries only for the functions that take them.
  void read_functions(A a, const std::vector<std::string>& names) {
    const std::vector<double> lists[] = {a.reals("activation_alpha"), a.reals("activation_beta")};
    std::size_t taken[2] = {};
    for (const std::string& name : names) {
      const GateFunction* const found = std::ranges::find(gate_functions, lower_ascii(name), &GateFunction::name);
      if (found == std::end(gate_functions)) {
        a.refuse("the activation " + name);
        continue;
      }
      GateFunction& function = functions_.emplace_back(*found);
      for (int i = 0; i < function.arguments; ++i) {
        if (taken[i] < lists[i].size()) (i == 0 ? function.alpha : function.beta) = lists[i][taken[i]++];
      }
    }
  }

  void check_inputs(C c, const Variable& x) const {
    constexpr const char* name = "the operator";
    check_ndim(name, "X", x.array(), 3);
    check_ndim(name, "R", c[2].array(), 3);
    F::check_floats(
        name, {{"X", x}, {"W", c[1]}, {"R", c[2]}, {"B", c[3]}, {"initial_h", c[5]}, {"initial_c", c[6]}, {"P", c[7]}});
    const std::int64_t size = c[2].shape()[2];
    const std::int64_t width = F::gate_count(cell_) * size;
    const std::int64_t batch = x.shape()[1];
    const Shape state = is_batch_first_ ? Shape{batch, directions(), size} : Shape{directions(), batch, size};
    const Shape shapes[] = {{directions(), width, x.shape()[2]},
                            {directions(), width, size},
                            {directions(), 2 * width},
                            {batch},
                            state,
                            state,
                            {directions(), 3 * size}};
    for (int input = 1; const Shape& shape : shapes) {
      if (c.has(input)) check_shape(name, format("input {}", input), c[input].array(), shape);
      ++input;
    }
    if (c.has(4)) check_in_range(name, "a length", c[4].array(), x.shape()[0] + 1);
  }

  F::StackResult fused(const Pass& pass) const {
    const auto reordered = [&](const Variable& gates) {
      if (cell_ == Cell::tanh) return F::narrowed(gates);
      const std::vector<Variable> g = F::split_axis(gates, F::gate_count(cell_), 0);
      return F::narrowed(cell_ == Cell::gru ? F::concat({g[1], g[0], g[2]}, 0)
                                            : F::concat({g[0], g[2], g[3], g[1]}, 0));
    };
    const Shape& shape = pass.x.shape();
    F::SweepOrder order{{}, pass.runs_back};
    order.batch_sizes.resize(static_cast<int>(shape[0]), shape[1]);
    const bool is_gru = cell_ == Cell::gru;
    F::StackResult result =
        F::fused_sweep(cell_,
                       {F::narrowed(F::reshape(pass.x, {-1, shape[2]})), reordered(pass.W),
                        reordered(is_gru ? pass.input_bias : pass.input_bias + pass.state_bias), reordered(pass.R),
                        F::narrowed(pass.h), cell_ == Cell::lstm ? F::narrowed(pass.cell) : Variable(),
                        is_gru ? reordered(pass.state_bias) : Variable()},
                       order);
    result.ys = F::reshape(result.ys, {shape[0], shape[1], pass.h.shape()[1]});
    return result;
  }

  // Returns the next h and the next cell.
  std::pair<Variable, Variable> step(const Pass& pass, const Variable& from_input, const Variable& h,
                                     const Variable& cell) const {
    const auto gate = [&](std::size_t function, const Variable& sum) {
      return pass.functions[function](clip_ == HUGE_VAL ? sum : F::clip(sum, -clip_, clip_));
    };
    const Variable from_state = F::linear(h, pass.R, pass.state_bias);
    const std::vector<Variable> sums = F::split_axis(from_input + from_state, F::gate_count(cell_), 1);
    if (cell_ == Cell::tanh) return {gate(0, sums[0]), cell};
    if (cell_ == Cell::gru) {
      const Slice last{2 * h.shape()[1]};
      const Variable reset = gate(0, sums[1]);
      const Variable recalled = resets_late_
                                    ? reset * sliced(from_state, 1, last)
                                    : F::linear(reset * h, sliced(pass.R, 0, last), sliced(pass.state_bias, 0, last));
      return {F::linear_interpolate(gate(0, sums[0]), h, gate(1, sliced(from_input, 1, last) + recalled)), cell};
    }
    const auto peeping = [&](std::size_t index, const Variable& seen) {
      return gate(
          0, pass.peepholes.defined() ? sums[index] + F::split_axis(pass.peepholes, 3, 0)[index] * seen : sums[index]);
    };
    const Variable input = peeping(0, cell);
    const Variable next = (couples_gates_ ? 1 - input : peeping(2, cell)) * cell + input * gate(1, sums[3]);
    return {peeping(1, next) * pass.functions[2](next), next};
  }

  // A sequence that has ended, or has not yet begun, keeps its state and gives zeros.
  F::StackResult by_steps(const Pass& pass) const {
    std::vector<Variable> ys = F::separate(F::linear(pass.x, pass.W, pass.input_bias, 2));
    if (ys.empty()) return {pass.h, pass.cell, F::zeros_as(pass.x, join(0, pass.h.shape()))};
    Variable h = pass.h;
    Variable cell = pass.cell;
    for (std::size_t turn = 0; turn < ys.size(); ++turn) {
      const std::size_t t = pass.runs_back ? ys.size() - 1 - turn : turn;
      const auto [next_h, next_cell] = step(pass, ys[t], h, cell);
      const Variable runs = pass.lengths.defined() ? along(pass.lengths, 0, 2) > t : Variable();
      h = runs.defined() ? F::where(runs, next_h, h) : next_h;
      cell = runs.defined() ? F::where(runs, next_cell, cell) : next_cell;
      ys[t] = runs.defined() ? F::where(runs, h, 0) : h;
    }
    return {h, cell, F::stack(ys)};
  }

  Cell cell_;
  int direction_;
  double clip_;
  bool is_batch_first_;
  bool resets_late_;
  bool couples_gates_;
  bool is_usual_;
  std::size_t per_pass_;  // functions
  std::vector<GateFunction> functions_;
};

constexpr Operator recurrent_table[] = {
    {"RNN", "xxx?xxx", [](A a) -> Kernel { return RecurrentOperator(a, Cell::tanh); }, 2},
    {"GRU", "xxx?xxx", [](A a) -> Kernel { return RecurrentOperator(a, Cell::gru); }, 2},
    {"LSTM", "xxx?xxxxx", [](A a) -> Kernel { return RecurrentOperator(a, Cell::lstm); }, 3},
};

}  // namespace

Operators recurrent_operators() { return recurrent_table; }

}  // namespace catena::detail::importer
