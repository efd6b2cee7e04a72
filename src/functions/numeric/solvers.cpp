// Linear systems, inverses and determinants.
#include <catena/functions/creation.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/linalg.hpp>
#include <catena/functions/math.hpp>

#include "functions/numeric/matrices.hpp"
#include "functions/numeric/on_host.hpp"
#include "kernels/layers/decompositions.hpp"

namespace catena::functions {
namespace {

struct LuFactors {
  LuFactors(const MatrixBatch& batch, const Array& a)
      : factors(batch.copy_of(a)), pivots(batch.vectors(a.shape()[-1], Dtype::int32)), status(batch.status()) {
    if (factors.size() > 0)
      launch<&DecompositionKernels::factor_lu>("factor_lu", a.device(), Written{factors, true}, Written{pivots},
                                               Written{status});
  }

  Array factors;
  Array pivots;
  Array status;
};

MatrixBatch batch_for(const char* operation, const Array& a, const Array& b) {
  return {operation, common_shape(operation, batch_of(a.shape()), batch_of(b.shape())), a};
}

Array solution_of(const char* operation, const Array& a, const Array& b) {
  return run_on_fallback(operation, {a, b}, [&](const Arrays& given) -> Arrays {
    const MatrixBatch batch = batch_for(operation, given[0], given[1]);
    const LuFactors lu(batch, given[0]);
    batch.check(lu.status, "is singular");
    const Array x = batch.copy_of(given[1]);
    if (x.size() > 0)
      launch<&DecompositionKernels::solve_lu>("solve_lu", x.device(), lu.factors, lu.pivots, Written{x, true});
    return {batch.restored(x)};
  })[0];
}

Variable solve_wide(const Variable& a, const Variable& b) {
  return Operation("solve", {&a, &b})
      .record(solution_of("solve", a.array(), b.array()), retain_input(0) | retain_output, [](BackwardContext& c) {
        const Variable gb = solve_wide(turned(c.input(0)), c.grad_output());
        if (c.needs_grad(0)) c.set_grad(0, unbroadcast(outer_products(-gb, c.output()), c, 0));
        c.set_grad(1, unbroadcast(gb, c, 1));
      });
}

Variable inverse_as(const char* label, const Variable& given) {
  check_matrices(label, given, true);
  if (is_narrow_float(given.dtype())) return cast(inverse_as(label, widened(given)), given.dtype());
  Operation operation(label, {&given});
  const Array identity = eye(given.shape()[-1], {.dtype = given.dtype(), .device = given.device()});
  return operation.record(solution_of(label, given.array(), identity.transpose()), retain_output,
                          [](BackwardContext& c) {
                            const Variable y = c.output();
                            return inner_products(y, outer_products(-c.grad_output(), y));
                          });
}

// Numbers (batch..., n) whose product is the determinant: the pivots, each negated if it took a swap of rows.
Array signed_pivots(const char* operation, const Array& a) {
  return run_on_fallback(operation, {a}, [&](const Arrays& given) -> Arrays {
    const MatrixBatch batch(operation, batch_of(a.shape()), given[0]);
    const LuFactors lu(batch, given[0]);
    const Array pivots = diagonal(lu.factors, {.axis1 = 1, .axis2 = 2}).array();
    const Array unswapped = arange(1, a.shape()[-1] + 1, 1, Dtype::int32);
    return {batch.restored(map(Formula::choose_equal, {lu.pivots, unswapped, pivots, -pivots}, a.dtype()))};
  })[0];
}

// The gradient of the logarithm of the determinant is the transposed inverse.
Variable log_determinant_grad(const char* label, const Variable& a, const Variable& gy) {
  return reshape(gy, join(gy.shape(), {1, 1})) * turned(inverse_as(label, a));
}

Variable determinant_as(const char* label, const Variable& a) {
  check_matrices(label, a, true);
  if (is_narrow_float(a.dtype())) return cast(determinant_as(label, widened(a)), a.dtype());
  return Operation(label, {&a})
      .record(prod(signed_pivots(label, a.array()), {.axis = -1}).array(), retain_inputs | retain_output,
              [](BackwardContext& c) {
                return log_determinant_grad("det backward", c.input(0), c.grad_output() * c.output());
              });
}

}  // namespace

Variable inv(const Variable& a) { return inverse_as("inv", a); }

Variable batch_inv(const Variable& a) { return inverse_as("batch_inv", a); }

Variable det(const Variable& a) { return determinant_as("det", a); }

Variable batch_det(const Variable& a) { return determinant_as("batch_det", a); }

std::pair<Variable, Variable> slogdet(const Variable& a) {
  check_matrices("slogdet", a, true);
  const Variable wide = widened(a);
  const Variable pivots = Operation("slogdet", {&wide}).constant(signed_pivots("slogdet", wide.array()));
  const Variable logarithm =
      Operation("slogdet", {&wide})
          .record(sum(log(absolute(pivots)), {.axis = -1}).array(), retain_inputs, [](BackwardContext& c) {
            return log_determinant_grad("slogdet backward", c.input(0), c.grad_output());
          });
  return {as_dtype(prod(sign(pivots), {.axis = -1}), a.dtype()), as_dtype(logarithm, a.dtype())};
}

Variable solve(const Variable& a, const Variable& b) {
  check_matrices("solve", a, true);
  return solved_for("solve", a, b, solve_wide);
}

Variable solve_triangle(const char* operation, const Variable& a, const Variable& b, bool lower, bool unit_diagonal) {
  const auto substitute = [&](const Arrays& given) -> Arrays {
    const MatrixBatch batch = batch_for(operation, given[0], given[1]);
    const Array x = batch.copy_of(given[1]);
    const Array status = batch.status();
    if (x.size() > 0) {
      launch<&DecompositionKernels::solve_triangle>("solve_triangle", x.device(), batch.copy_of(given[0]), lower,
                                                    unit_diagonal, Written{x, true}, Written{status});
    }
    batch.check(status, "is singular");
    return {batch.restored(x)};
  };
  const auto rule = [=](BackwardContext& c) {
    const Variable gb = solve_triangle(operation, turned(c.input(0)), c.grad_output(), !lower, unit_diagonal);
    if (c.needs_grad(0)) {
      const Variable ga = unbroadcast(outer_products(-gb, c.output()), c, 0);
      c.set_grad(0, lower ? tril(ga, unit_diagonal ? -1 : 0) : triu(ga, unit_diagonal ? 1 : 0));
    }
    c.set_grad(1, unbroadcast(gb, c, 1));
  };
  return Operation(operation, {&a, &b})
      .record(run_on_fallback(operation, {a.array(), b.array()}, substitute)[0], retain_input(0) | retain_output, rule);
}

Variable solve_triangular(const Variable& a, const Variable& b, const SolveTriangularOptions& options) {
  constexpr const char* name = "solve_triangular";
  check_matrices(name, a, true);
  return solved_for(name, options.transa ? turned(a) : a, b, [&](const Variable& triangle, const Variable& columns) {
    return solve_triangle(name, triangle, columns, options.lower != options.transa, options.unit_diagonal);
  });
}

}  // namespace catena::functions
