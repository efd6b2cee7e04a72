#include <catena/autograd/grad.hpp>
#include <catena/functions/derivatives.hpp>

#include "functions/common.hpp"

namespace catena::functions {
namespace {

// A variable of its own for x, so that paths from x which f captures do not count.
Variable point_at(const char* operation, const Variable& x, bool keeps_graph) {
  check_floating(operation, "x", x.array());
  return keeps_graph && requires_grad(x) ? identity(x) : Variable(x.array(), {.requires_grad = true});
}

// gy times the Jacobian of y, which is zero if y does not depend on x.
Variable pulled_back(const Variable& y, const Variable& gy, const Variable& x, bool keeps_graph) {
  const Variable gx = requires_grad(y) ? grad({y}, {x}, {{gy}, keeps_graph})[0] : Variable();
  return gx.defined() ? gx : zeros_like(x.array());
}

Variable jacobian_of(const Variable& y, const Variable& x, bool keeps_graph) {
  const Shape shape = join(y.shape(), x.shape());
  if (y.size() == 0) return zeros_as(x, shape);
  Variables rows;
  for (std::int64_t i = 0; i < y.size(); ++i) {
    const Array unit = zeros_as(y, {y.size()});
    unit[i] = 1;
    rows.push_back(pulled_back(y, unit.reshape(y.shape()), x, keeps_graph));
  }
  return reshape(stack(rows), shape);
}

}  // namespace

Variable jacobian(const std::function<Variable(const Variable&)>& f, const Variable& x,
                  const DerivativeOptions& options) {
  const EnableBackprop recording(true);
  const Variable point = point_at("jacobian", x, options.enable_double_backprop);
  return jacobian_of(f(point), point, options.enable_double_backprop);
}

Variable hessian(const std::function<Variable(const Variable&)>& f, const Variable& x,
                 const DerivativeOptions& options) {
  const EnableBackprop recording(true);
  const Variable point = point_at("hessian", x, options.enable_double_backprop);
  const Variable y = f(point);
  if (y.size() != 1) fail<ShapeError>("hessian: f gives shape {} but must give one element", y.shape());
  return jacobian_of(pulled_back(y, ones_like(y.array()), point, true), point, options.enable_double_backprop);
}

std::pair<Variable, Variable> jvp(const std::function<Variable(const Variable&)>& f, const Variable& x,
                                  const Variable& v, const DerivativeOptions& options) {
  check_matching("jvp", {{"x", x}, {"v", v}});
  const EnableBackprop recording(true);
  const Variable point = point_at("jvp", x, options.enable_double_backprop);
  const Variable y = f(point);
  check_floating("jvp", "the result of f", y.array());
  // The backward pass is linear in its gy, with the transposed Jacobian. Differentiating it transposes that again.
  const Variable gy(zeros_like(y.array()), {.requires_grad = true});
  const Variable change =
      pulled_back(pulled_back(y, gy, point, true), as_dtype(v, x.dtype()), gy, options.enable_double_backprop);
  return {options.enable_double_backprop ? y : y.detach(), change};
}

}  // namespace catena::functions
