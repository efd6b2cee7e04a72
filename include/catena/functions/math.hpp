#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

Variable exp(const Variable& x);
Variable log(const Variable& x);
Variable sqrt(const Variable& x);

Variable pow(const Variable& base, const Variable& exponent);
Variable pow(const Variable& base, Scalar exponent);
Variable pow(Scalar base, const Variable& exponent);

}  // namespace catena::functions
