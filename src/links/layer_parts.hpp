#pragma once

#include <catena/links/link.hpp>

#include "core/fail.hpp"
#include "links/parameter_body.hpp"

// What the built-in layers are made of.
namespace catena::links {

inline std::int64_t positive(std::string_view link, std::string_view name, std::int64_t size) {
  if (size < 1) detail::fail<ValueError>("{}: {} is {} but must be positive", link, name, size);
  return size;
}

inline Parameter lazy_parameter(const char* name, const Initializer& initializer, bool wanted = true) {
  if (!wanted) return Parameter::none();
  Parameter parameter(initializer);
  parameter.set_name(name);
  return parameter;
}

/// A bias has its weight's dtype unless its initializer says otherwise.
inline Parameter bias_for(const Parameter& weight, const Initializer& initializer, std::int64_t size, bool wanted) {
  if (!wanted) return Parameter::none();
  Parameter bias = detail::make_parameter(initializer, weight.device(), initializer.dtype().value_or(weight.dtype()));
  bias.set_name("b");
  bias.init({size});
  return bias;
}

}  // namespace catena::links
