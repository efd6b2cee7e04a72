#include <algorithm>
#include <catena/core/shape.hpp>
#include <ostream>

#include "base/compiler.hpp"
#include "base/fail.hpp"

namespace catena {

using detail::fail;

bool Ints::contains(std::int64_t value) const noexcept { return std::ranges::find(*this, value) != end(); }

void Ints::throw_out_of_range(std::int64_t position) const {
  fail<IndexError>("{} has no entry at position {}", *this, position);
}

std::int64_t Shape::total_size() const {
  // Below this limit, no size in bytes and no stride can overflow. An empty axis counts as 1, since the other axes
  // still have strides.
  constexpr std::int64_t limit = std::int64_t{1} << 59;
  std::int64_t product = 1;
  bool is_empty = false;
  for (const std::int64_t extent : *this) {
    if (extent < 0) fail<ShapeError>("shape {} has a negative size", *this);
    is_empty = is_empty || extent == 0;
    if (!detail::multiply_checked(product, std::max<std::int64_t>(extent, 1)) || product > limit) {
      fail<ShapeError>("shape {} has too many elements", *this);
    }
  }
  return is_empty ? 0 : product;
}

std::string to_string(const Ints& values) {
  std::string text = "(";
  for (int i = 0; i < values.size(); ++i) text.append(i == 0 ? "" : ", ").append(std::to_string(values[i]));
  return text + (values.size() == 1 ? ",)" : ")");
}

std::ostream& operator<<(std::ostream& out, const Ints& values) { return out << to_string(values); }

}  // namespace catena
