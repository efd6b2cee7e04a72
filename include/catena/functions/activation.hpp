#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

Variable relu(const Variable& x);
Variable leaky_relu(const Variable& x, double slope = 0.2);
Variable sigmoid(const Variable& x);
Variable tanh(const Variable& x);
Variable softmax(const Variable& x, std::int64_t axis = 1);
Variable log_softmax(const Variable& x, std::int64_t axis = 1);

}  // namespace catena::functions
