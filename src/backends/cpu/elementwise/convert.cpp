#include "backends/cpu/elementwise/convert.hpp"

#include <array>

#include "backends/cpu/elementwise/convert_element.hpp"

namespace catena::cpu {
namespace {

template <class From, class To>
void convert_patch(const Patch& source, const Patch& target, std::int64_t rows, std::int64_t columns) {
  const std::int64_t from_step = source.column_step;
  const std::int64_t to_step = target.column_step;
  for (std::int64_t row = 0; row < rows; ++row) {
    const From* from = reinterpret_cast<const From*>(source.data) + row * source.row_step;
    To* to = reinterpret_cast<To*>(target.data) + row * target.row_step;
    if (from_step == 0 && to_step == 1) {
      std::fill_n(to, columns, convert<To>(*from));
    } else if (from_step == 1 && to_step == 1) {
      for (std::int64_t i = 0; i < columns; ++i) to[i] = convert<To>(from[i]);
    } else {
      for (std::int64_t i = 0; i < columns; ++i) to[i * to_step] = convert<To>(from[i * from_step]);
    }
  }
}

// The plain converter for every pair of dtypes, indexed by source and then by target.
constexpr auto converters = [] {
  using detail::dtype_table, detail::DtypeTraits;
  std::array<std::array<Converter, std::size(dtype_table.rows)>, std::size(dtype_table.rows)> all{};
  dtype_table.for_each([&]<class From>(From /*element*/, const DtypeTraits& from) {
    dtype_table.for_each([&]<class To>(To /*element*/, const DtypeTraits& to) {
      all[static_cast<std::size_t>(from.dtype)][static_cast<std::size_t>(to.dtype)] = convert_patch<From, To>;
    });
  });
  return all;
}();

}  // namespace

Converter converter(Dtype source, Dtype target) {
  if (const Converter fast = simd_converter(source, target)) return fast;
  return converters[static_cast<std::size_t>(source)][static_cast<std::size_t>(target)];
}

}  // namespace catena::cpu
