#include <catena/links/link.hpp>

#include "base/fail.hpp"

namespace catena {

std::string Visitor::path() const {
  std::string text;
  for (const Level& level : levels_) text.append(1, '/').append(level.name);
  return text;
}

Visitor::Step::Step(Visitor& visitor, std::string_view name, bool transient) : visitor_(visitor) {
  visitor.levels_.push_back({name, transient || visitor.is_transient()});
}

void Visitor::dispatch_variable(Variable& variable) {
  if (!detail::handle_of(variable) || !detail::handle_of(variable)->is_parameter) {
    on_variable(variable);
    return;
  }
  Parameter parameter(detail::handle_of(variable));
  on_parameter(parameter);
  if (!parameter.is(variable)) variable = parameter;
}

void Visitor::throw_not_copyable() const {
  detail::fail<ValueError>(
      "clone: {} cannot be copied; its class must be copyable and use CATENA_MEMBERS or CATENA_LINK", path());
}

std::string_view detail::next_member_name(std::string_view& names) noexcept {
  std::size_t first = 0;
  while (first < names.size() && (names[first] == ',' || names[first] == ' ')) ++first;
  std::size_t last = first;
  while (last < names.size() && names[last] != ',' && names[last] != ' ') ++last;
  const std::string_view name(names.data() + first, last - first);
  names.remove_prefix(last);
  return name;
}

}  // namespace catena
