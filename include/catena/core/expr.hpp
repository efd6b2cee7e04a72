#pragma once

#include <memory>

namespace catena {

namespace detail {
struct ExprNode;
}

// A namespace of their own keeps these functions from hiding those of <cmath>. Calls find them by their arguments.
namespace symbolic {

/// A symbolic value that stands for one element in an elementwise formula. Arithmetic on it computes nothing: it builds
/// the expression that a device later evaluates for every element.
class Expr {
 public:
  Expr(double constant);
  explicit Expr(std::shared_ptr<const detail::ExprNode> node) noexcept : node_(std::move(node)) {}

  /// The expression tree. It is for Catena's own use, and may change.
  const std::shared_ptr<const detail::ExprNode>& node() const noexcept { return node_; }

 private:
  std::shared_ptr<const detail::ExprNode> node_;
};

/// The result of a comparison. It has no value while the formula is recorded, so branch with `where`, not `if`.
struct Condition {
  /// 1 where the condition holds, and 0 elsewhere.
  Expr indicator;
};

Expr operator-(const Expr& x);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
/// The fused multiply-add `a * b + c`. No other multiplication and addition are fused, so results do not depend on the
/// compiler.
Expr fma(const Expr& a, const Expr& b, const Expr& c);

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): a table defines these, with generic names
///@{
/// The functions of these names in the C library, and `sigmoid`, which is `1 / (1 + exp(-x))`.
Expr abs(const Expr& x);
Expr sqrt(const Expr& x);
Expr exp(const Expr& x);
Expr log(const Expr& x);
Expr tanh(const Expr& x);
Expr pow(const Expr& x, const Expr& y);
Expr sigmoid(const Expr& x);
Expr log2(const Expr& x);
Expr log10(const Expr& x);
Expr log1p(const Expr& x);
Expr expm1(const Expr& x);
Expr erf(const Expr& x);
Expr erfc(const Expr& x);
Expr sin(const Expr& x);
Expr cos(const Expr& x);
Expr tan(const Expr& x);
Expr asin(const Expr& x);
Expr acos(const Expr& x);
Expr atan(const Expr& x);
Expr sinh(const Expr& x);
Expr cosh(const Expr& x);
Expr atanh(const Expr& x);
Expr floor(const Expr& x);
Expr rint(const Expr& x);
Expr atan2(const Expr& y, const Expr& x);
Expr fmod(const Expr& x, const Expr& divisor);
///@}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
///@{
/// The larger or the smaller of a and b. The result is NaN if either is NaN.
Expr maximum(const Expr& a, const Expr& b);
Expr minimum(const Expr& a, const Expr& b);
///@}

Condition operator==(const Expr& a, const Expr& b);
Condition operator!=(const Expr& a, const Expr& b);
Condition operator<(const Expr& a, const Expr& b);
Condition operator<=(const Expr& a, const Expr& b);
Condition operator>(const Expr& a, const Expr& b);
Condition operator>=(const Expr& a, const Expr& b);
/// Whether x is NaN.
Condition isnan(const Expr& x);

Condition operator!(const Condition& condition);
Condition operator&(const Condition& a, const Condition& b);
Condition operator|(const Condition& a, const Condition& b);
/// `yes` where the condition holds, and `no` elsewhere. The side that is not chosen may be infinite or NaN: it affects
/// neither the result nor a gradient.
Expr where(const Condition& condition, const Expr& yes, const Expr& no);

}  // namespace symbolic

using symbolic::Condition;
using symbolic::Expr;

}  // namespace catena
