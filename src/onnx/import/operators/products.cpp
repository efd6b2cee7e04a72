#include <catena/functions/contraction.hpp>
#include <catena/functions/linalg.hpp>

#include "kernels/indexing.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

Kernel gemm(A a) {
  return [alpha = a.real("alpha", 1), beta = a.real("beta", 1), turns_a = a.flag("transA"),
          turns_b = a.flag("transB")](C c) {
    check_ndim("the operator", "B", c[1].array(), 2);
    const Variable bias = beta != 0 ? c[2] : Variable();
    const bool is_layer = !bias.defined() || (beta == 1 && bias.shape() == Shape{c[1].shape()[turns_b ? 0 : 1]});
    if (is_layer && alpha == 1 && !turns_a && c[0].ndim() == 2 && is_floating(c[0].dtype()))
      return F::linear(c[0], turns_b ? c[1] : F::transpose(c[1]), bias);
    const Variable y = F::matmul(as_real(c[0]), as_real(c[1]), {turns_a, turns_b}) * alpha;
    return from_real(bias.defined() ? y + F::broadcast_to(as_real(bias) * beta, y.shape()) : y, c[0].dtype());
  };
}

Kernel einsum(A a) {
  return [equation = a.text("equation")](C c) {
    if (is_floating(c[0].dtype())) return F::einsum(equation, c.all());
    Variables operands;
    for (const Variable& x : c.all()) operands.push_back(as_real(x));
    return from_real(F::einsum(equation, VariableSpan(operands)), c[0].dtype());
  };
}

// Each group of weights multiplies the rows that chose it in one product.
Kernel grouped_matmul(A a) {
  return [turns = a.flag("transB")](C c) {
    check_ndim("the operator", "the weights", c[1].array(), 3);
    check_ndim("the operator", "group_indices", c[2].array(), 2);
    check_shape("the operator", "the input", c[0].array(), {c[2].shape()[0], c[1].shape()[turns ? 2 : 1]});
    const Shape shape = join(c[2].shape(), c[1].shape()[turns ? 1 : 2]);
    if (c.has(3)) check_shape("the operator", "the bias", c[3].array(), {c[1].shape()[0], shape[2]});
    check_in_range("the operator", "a group", c[2].array().to(Device()), c[1].shape()[0]);
    std::map<std::int64_t, std::vector<std::int64_t>> choices;
    for (std::int64_t i = 0; const std::int64_t group : c.integers(2)) choices[group].push_back(i++);
    if (choices.empty()) return Variable(F::zeros_as(c[0], shape));
    std::vector<Variable> parts;
    Ints order;
    for (auto& [group, rows] : choices) {
      order = join(order, rows);
      for (std::int64_t& row : rows) row /= shape[1];
      const Variable W = c[1][group];
      parts.push_back(F::linear(F::take(c[0], F::indices_on(c.device(), rows)), turns ? W : F::transpose(W),
                                c.has(3) ? c[3][group] : Variable()));
    }
    const Ints places = inverse_permutation(order);
    return F::reshape(F::take(F::concat(parts, 0), F::indices_on(c.device(), {places.begin(), places.end()})), shape);
  };
}

constexpr Operator product_table[] = {
    {"MatMul", "xx", [](C c) { return matrix_product(c[0], c[1]); }},
    {"Gemm", "xx?x", gemm},
    {"Einsum", "x*", einsum},
    {"GroupedMatMul", "xxs?x", grouped_matmul},
    {"Det", "x", [](C c) { return F::det(c[0]); }},
};

}  // namespace

Operators product_operators() { return product_table; }

}  // namespace catena::detail::importer
