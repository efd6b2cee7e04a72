// Cholesky, QR, singular value and eigenvalue decompositions, and what is built on the singular values.
#include "kernels/layers/decompositions.hpp"

#include <catena/functions/creation.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/linalg.hpp>

#include "functions/elementwise.hpp"
#include "functions/numeric/matrices.hpp"
#include "functions/numeric/on_host.hpp"
#include "functions/shape/parts.hpp"

namespace catena::functions {
namespace {

using Factorize = Arrays (*)(const MatrixBatch& batch, const Array& copy);

// Runs `factorize` on the host, on a column-major copy of a.
Arrays factors_of(const char* operation, const Array& a, Factorize factorize) {
  return run_on_fallback(operation, {a}, [&](const Arrays& given) {
    const MatrixBatch batch(operation, batch_of(a.shape()), given[0]);
    Arrays factors = factorize(batch, batch.copy_of(given[0]));
    for (Array& factor : factors) factor = batch.restored(factor);
    return factors;
  });
}

Arrays cholesky_factor(const MatrixBatch& batch, const Array& a) {
  const Array status = batch.status();
  if (a.size() > 0)
    launch<&DecompositionKernels::factor_cholesky>("factor_cholesky", a.device(), Written{a, true}, Written{status});
  batch.check(status, "is not positive definite");
  return {turned(triu(turned(a))).array()};
}

Arrays qr_factors(const MatrixBatch& batch, const Array& a) {
  const std::int64_t k = std::min(a.shape()[1], a.shape()[2]);
  const Array q = batch.matrices(a.shape()[1], k);
  if (a.size() > 0) launch<&DecompositionKernels::factor_qr>("factor_qr", a.device(), Written{a, true}, Written{q});
  return {q, turned(tril(turned(a.slice(1, {0, k})))).array()};
}

Arrays svd_factors(const MatrixBatch& batch, const Array& a) {
  const std::int64_t k = std::min(a.shape()[1], a.shape()[2]);
  Arrays factors{batch.matrices(a.shape()[1], k), batch.vectors(k), batch.matrices(k, a.shape()[2])};
  if (a.size() == 0) return factors;
  batch.check_finite(a);
  const Array status = batch.status();
  launch<&DecompositionKernels::factor_svd>("factor_svd", a.device(), Written{a, true}, Written{factors[0]},
                                            Written{factors[1]}, Written{factors[2]}, Written{status});
  batch.check(status, "has singular values that did not converge");
  return factors;
}

Arrays eigh_factors(const MatrixBatch& batch, const Array& a) {
  const Array values = batch.vectors(a.shape()[1]);
  if (a.size() == 0) return {values, a};
  batch.check_finite(triu(turned(a)).array());
  const Array status = batch.status();
  launch<&DecompositionKernels::factor_eigh>("factor_eigh", a.device(), Written{a, true}, Written{values},
                                             Written{status});
  batch.check(status, "has eigenvalues that did not converge");
  return {values, a};
}

Variable as_row(const Variable& x) { return expand_dims(x, -2); }
Variable as_column(const Variable& x) { return expand_dims(x, -1); }
Variable skewed(const Variable& x) { return x - turned(x); }

// The gradient of an output, or zeros if it has none.
Variable given_or_zero(const BackwardContext& c, int output) {
  return c.grad_output(output).defined() ? c.grad_output(output) : zeros_like(c.output(output).array());
}

// Divides element (i, j) by values[j] - values[i], and puts `diagonal` on the diagonal. A zero stays zero where two
// values are equal, so a loss that ignores the choice among their vectors keeps a finite gradient.
Variable over_gaps(const Variable& x, const Variable& values, const Variable& diagonal) {
  const auto formula = [](E term, E later, E earlier, E own, E is_diagonal) {
    return where(is_diagonal == 1, own, where((term == 0) & (later == earlier), 0, term / (later - earlier)));
  };
  return elementwise("over_gaps", formula, x, as_row(values), as_column(values), as_row(diagonal),
                     eye(x.shape()[-1], {.dtype = x.dtype(), .device = x.device()}));
}

// The symmetric matrix with the lower triangle of x.
Variable mirrored(const Variable& x) { return tril(x) + turned(tril(x, -1)); }

Variable cholesky_grad(BackwardContext& c) {
  const Variable upper = turned(c.output());
  const Variable half =
      solve_triangle("cholesky backward", upper, mirrored(matmul(upper, c.grad_output())) * 0.5, false);
  return solve_triangle("cholesky backward", upper, turned(half), false);
}

// For a matrix with at least as many rows as columns.
Variable tall_qr_grad(const Variable& q, const Variable& r, const Variable& gq, const Variable& gr) {
  const Variable coupling = mirrored(outer_products(r, gr) - inner_products(gq, q));
  return turned(solve_triangle("qr backward", r, turned(gq + matmul(q, coupling)), false));
}

Variable qr_grad(BackwardContext& c) {
  const Variable q = c.output(0);
  const std::int64_t k = q.shape()[-1];
  if (c.input_shape(0)[-1] == k) return tall_qr_grad(q, c.output(1), given_or_zero(c, 0), given_or_zero(c, 1));
  // The further columns of a wide matrix are Q times those of R.
  const std::vector<Variable> r = split_axis(c.output(1), Ints{k}, -1);
  const std::vector<Variable> gr = split_axis(given_or_zero(c, 1), Ints{k}, -1);
  const Variable gq = given_or_zero(c, 0) + matmul(q, outer_products(r[1], gr[1]));
  return concat({tall_qr_grad(q, r[0], gq, gr[0]), matmul(q, gr[1])}, -1);
}

Variable svd_grad(BackwardContext& c) {
  const Variable u = c.output(0);
  const Variable s = c.output(1);
  const Variable vh = c.output(2);
  if (!c.grad_output(0).defined() && !c.grad_output(2).defined()) return matmul(u * as_row(c.grad_output(1)), vh);
  const Variable gu = given_or_zero(c, 0);
  const Variable gvh = given_or_zero(c, 2);
  const Variable left = inner_products(u, gu);
  const Variable right = outer_products(vh, gvh);
  const Variable rotations = skewed(left) * as_row(s) + as_column(s) * skewed(right);
  Variable beside_u = matmul(over_gaps(rotations, s * s, given_or_zero(c, 1)), vh);
  // These terms are the parts of the vectors' gradients that leave the space which the vectors span.
  if (c.grad_output(2).defined() && vh.shape()[-1] > s.shape()[-1])
    beside_u += (gvh - inner_products(right, vh)) / as_column(s);
  Variable ga = matmul(u, beside_u);
  if (!c.grad_output(0).defined() || u.shape()[-2] == s.shape()[-1]) return ga;
  return ga + matmul((gu - matmul(u, left)) / as_row(s), vh);
}

Variable eigh_grad(BackwardContext& c) {
  const Variable vectors = c.output(1);
  if (!c.grad_output(1).defined()) return outer_products(vectors * as_row(c.grad_output(0)), vectors);
  const Variable core =
      over_gaps(skewed(inner_products(vectors, c.grad_output(1))) * 0.5, c.output(0), given_or_zero(c, 0));
  return outer_products(matmul(vectors, core), vectors);
}

Variables decomposed(const char* label, const Variable& a, bool square, Factorize factorize,
                     Variable (*rule)(BackwardContext&)) {
  check_matrices(label, a, square);
  const Variable wide = widened(a);
  Variables factors =
      Operation(label, {&wide}).record_all(factors_of(label, wide.array(), factorize), {.outputs = 7}, rule);
  for (Variable& factor : factors) factor = as_dtype(factor, a.dtype());
  return factors;
}

// a b c, in the order that takes fewer multiplications when a and c have one shape.
Variable triple_product(const Variable& a, const Variable& b, const Variable& c) {
  return a.shape()[-2] < a.shape()[-1] ? matmul(matmul(a, b), c) : matmul(a, matmul(b, c));
}

// The rule of Golub and Pereyra. Unlike that of `svd`, it holds for equal singular values too.
Variable pinv_grad(BackwardContext& c) {
  const Variable a = c.input(0);
  const Variable p = c.output();
  const Variable pt = turned(p);
  const Variable gt = turned(c.grad_output());
  const Variable left = triple_product(gt, p, pt);
  const Variable right = triple_product(pt, p, gt);
  return left - triple_product(a, p, left) + right - triple_product(right, p, a) -
         triple_product(pt, c.grad_output(), pt);
}

Variable pseudo_inverse(const char* label, const Variable& a, std::optional<double> rtol) {
  const double epsilon = a.dtype() == Dtype::float64 ? 0x1p-52 : 0x1p-23;
  const double cutoff = rtol.value_or(epsilon * static_cast<double>(std::max(a.shape()[-1], a.shape()[-2])));
  check_not_negative(label, "rtol", cutoff);
  Operation operation(label, {&a});
  const Arrays factors = factors_of(label, a.array(), svd_factors);
  const Variable values = factors[1];
  const Variable largest = values[{Ellipsis{}, Slice{0, 1}}];
  const Variable inverses =
      elementwise(label, [](E s, E top, E share) { return where(s > share * top, 1 / s, 0); }, values, largest, cutoff);
  return operation.record(outer_products(turned(factors[2]) * as_row(inverses), factors[0]).array(),
                          retain_inputs | retain_output, pinv_grad);
}

}  // namespace

Variable cholesky(const Variable& a) { return decomposed("cholesky", a, true, cholesky_factor, cholesky_grad)[0]; }

std::pair<Variable, Variable> qr(const Variable& a) {
  const Variables factors = decomposed("qr", a, false, qr_factors, qr_grad);
  return {factors[0], factors[1]};
}

SvdResult svd(const Variable& a) {
  const Variables factors = decomposed("svd", a, false, svd_factors, svd_grad);
  return {factors[0], factors[1], factors[2]};
}

std::pair<Variable, Variable> eigh(const Variable& a) {
  const Variables factors = decomposed("eigh", a, true, eigh_factors, eigh_grad);
  return {factors[0], factors[1]};
}

Variable pinv(const Variable& a, std::optional<double> rtol) {
  check_matrices("pinv", a, false);
  return as_dtype(pseudo_inverse("pinv", widened(a), rtol), a.dtype());
}

Variable lstsq(const Variable& a, const Variable& b, std::optional<double> rtol) {
  check_matrices("lstsq", a, false);
  return solved_for("lstsq", a, b, [&](const Variable& matrix, const Variable& columns) {
    return exact_matmul(pseudo_inverse("lstsq", matrix, rtol), columns);
  });
}

}  // namespace catena::functions
