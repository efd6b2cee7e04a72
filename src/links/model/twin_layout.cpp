#include "links/model/twin_layout.hpp"

#include <catena/functions/joining.hpp>

#include "base/fail.hpp"

namespace catena::detail {

void TwinLayout::add(Translation translation) {
  const std::string place = path() + '/';
  const auto covers = [&](const std::string& member) { return place.starts_with(member); };
  if (!translation.only_loads && std::ranges::any_of(covered_, covers)) return;
  for (std::vector<std::string>* keys : {&translation.theirs, &translation.ours}) {
    for (std::string& name : *keys) name.insert(0, prefix_ + place.substr(1));
  }
  layout.translations.push_back(std::move(translation));
}

void TwinLayout::split(const std::string& theirs, const std::vector<std::string>& ours) {
  add({{theirs},
       ours,
       [count = ours.size()](const std::vector<Array>& whole) { return equal_parts(whole[0], count); },
       [](const std::vector<Array>& parts) { return std::vector{joined_parts(parts)}; }});
}

void TwinLayout::on_parameter(Parameter& parameter) {
  if (parameter.is_initialized() && !is_transient()) layout.parameters.push_back(parameter.array());
}

std::vector<Array> equal_parts(const Array& whole, std::size_t count) {
  const auto parts = static_cast<std::int64_t>(count);
  if (whole.ndim() == 0 || whole.shape()[0] % parts != 0)
    fail<ShapeError>("it has shape {}, which does not split into {} equal parts", whole.shape(), count);
  const std::int64_t size = whole.shape()[0] / parts;
  std::vector<Array> views(count);
  for (std::int64_t i = 0; Array & view : views) view = whole.slice(0, {i * size, (i + 1) * size}), ++i;
  return views;
}

Array joined_parts(const std::vector<Array>& parts) {
  if (!std::ranges::all_of(parts, &Array::defined)) fail<ValueError>("some of the entries that it joins are absent");
  return functions::concat(std::vector<Variable>(parts.begin(), parts.end()), 0).array();
}

}  // namespace catena::detail
