#pragma once

#include <catena/autograd/variable.hpp>
#include <functional>
#include <map>
#include <string>

namespace catena {

/// The argument of a `forward` that takes its inputs by name.
using NamedVariables = std::map<std::string, Variable, std::less<>>;

}  // namespace catena
