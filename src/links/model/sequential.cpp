#include <catena/links/sequential.hpp>

#include "autograd/graph.hpp"
#include "base/fail.hpp"
#include "links/model/define_link.hpp"
#include "links/model/walk.hpp"
#include "serializers/foreign/quirks.hpp"

namespace catena {

using namespace detail;

void ChainList::add(std::shared_ptr<Link> link, Caller caller) {
  if (!link) fail<ValueError>("append: the link is null");
  const Placement target = Residents::inherited(*this, *link);
  if (target.device || target.dtype) Residents::move(*link, target);
  callers_.push_back(caller);
  links_.push_back(std::move(link));
}

std::size_t ChainList::checked(std::int64_t index) const {
  if (index < -size() || index >= size()) fail<IndexError>("there is no link {} among {}", index, size());
  return static_cast<std::size_t>(index < 0 ? index + size() : index);
}

void ChainList::throw_wrong_type(std::int64_t index, const std::type_info& wanted) const {
  const Link& link = (*this)[index];
  fail<ValueError>("get: link {} is a {}, not a {}", index, class_name(typeid(link)), class_name(wanted));
}

Variable ChainList::call(std::int64_t index, const Variable& x) const {
  const std::size_t position = checked(index);
  if (callers_[position] == nullptr)
    fail<ValueError>("link {} has no forward from one variable to one variable", index);
  return callers_[position](*links_[position], x);
}

void ChainList::visit(Visitor& visitor) {
  for (int i = 0; std::shared_ptr<Link> & link : links_)
    visitor(std::to_string(number_in_files(i++, visitor.naming())), link);
}

int Sequential::number_in_files(int index, Naming naming) const {
  const auto functions_before = [&](int link) {
    return static_cast<int>(std::ranges::upper_bound(functions_, link, {}, &PlacedFunction::links_before) -
                            functions_.begin());
  };
  return foreign::sequential_number(naming, index, size(), functions_before);
}

Variable Sequential::forward(const Variable& x) {
  Variable h = x;
  int next = 0;
  for (const PlacedFunction& placed : functions_) {
    while (next < placed.links_before) h = call(next++, h);
    h = placed.function(h);
  }
  while (next < size()) h = call(next++, h);
  return h;
}

CATENA_DEFINE_LINK(ChainList)
CATENA_DEFINE_LINK(Sequential)

}  // namespace catena
