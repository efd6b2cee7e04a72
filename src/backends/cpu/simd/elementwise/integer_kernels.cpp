// The map kernels for integers: the formulas whose domain is `numbers`, computed on 64-bit integers that wrap around.
#include <utility>

#include "backends/cpu/simd/elementwise/map_kernels.hpp"

namespace catena::cpu {
namespace {

struct Integer {
  explicit Integer(std::int64_t value) : bits(static_cast<std::uint64_t>(value)) {}
  static Integer wrap(std::uint64_t value) { return Integer(static_cast<std::int64_t>(value)); }
  std::int64_t value() const { return static_cast<std::int64_t>(bits); }

  Integer operator-() const { return wrap(0 - bits); }
  Integer operator+(Integer other) const { return wrap(bits + other.bits); }
  Integer operator-(Integer other) const { return wrap(bits - other.bits); }
  Integer operator*(Integer other) const { return wrap(bits * other.bits); }
  bool operator==(Integer other) const { return bits == other.bits; }
  bool operator<(Integer other) const { return value() < other.value(); }

  std::uint64_t bits;
};

using T = Integer;

Integer where(bool condition, Integer yes, Integer no) { return condition ? yes : no; }

#define CATENA_DEFINE_floats(...)
#define CATENA_DEFINE_decaying(...)
#define CATENA_DEFINE_numbers(name, parameters, ...) Integer name##_formula parameters __VA_ARGS__
#define CATENA_FORMULA(name, domain, ...) CATENA_DEFINE_##domain(name, __VA_ARGS__)
#include "formula/formulas.inc"
#undef CATENA_FORMULA

template <auto Apply>
void kernel(const MapOperands<std::int64_t>& operands, std::int64_t count) {
  [&]<std::size_t... Input>(std::index_sequence<Input...> /*inputs*/) {
    for (std::int64_t i = 0; i < count; ++i) {
      operands.data[0][i] = Apply(Integer(operands.data[1 + Input][i & operands.masks[1 + Input]])...).value();
    }
  }(std::make_index_sequence<arity<std::remove_pointer_t<decltype(Apply)>>>());
}

constexpr MapKernel<std::int64_t> integer_kernels[] = {
#define CATENA_LIST_floats(name) nullptr,
#define CATENA_LIST_decaying(name) nullptr,
#define CATENA_LIST_numbers(name) kernel<name##_formula>,
#define CATENA_FORMULA(name, domain, ...) CATENA_LIST_##domain(name)
#include "formula/formulas.inc"
#undef CATENA_FORMULA
};

}  // namespace

template <>
MapKernel<std::int64_t> map_kernel(Formula formula) {
  return integer_kernels[static_cast<std::size_t>(formula)];
}

}  // namespace catena::cpu
