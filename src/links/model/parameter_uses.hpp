#pragma once

#include <unordered_map>

#include "links/model/walk.hpp"

namespace catena::detail {

/// Counts the members of a model that hold each parameter. A tied one has several.
class ParameterUses final : public Walk {
 public:
  explicit ParameterUses(const Link& model) { run(model); }

  int count(const Parameter& parameter) const { return counts_.at(handle_of(parameter).get()); }

 private:
  void on_parameter(Parameter& parameter) override { ++counts_[handle_of(parameter).get()]; }

  std::unordered_map<const void*, int> counts_;
};

}  // namespace catena::detail
