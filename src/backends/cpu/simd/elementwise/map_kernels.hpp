#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/elementwise/strided_loop.hpp"

namespace catena::cpu {

/// The bytes in the widest vector of any instruction set. A map kernel takes only whole multiples of it. Its caller
/// pads the last elements, so that they run through the same code and get the same bits as the others.
inline constexpr std::int64_t widest_vector = 64;

/// The operands of a map kernel, outputs first. The vector at offset i of an input is read from `data + (i & mask)`. An
/// array has a mask of -1. A constant has a mask of 0, and `data` points to one widest vector that is filled with it.
template <class T>
struct MapOperands {
  std::array<T*, max_operands> data;
  std::array<std::int64_t, max_operands> masks;
};

/// Applies a formula to `count` contiguous elements. An output may be the same memory as an input.
template <class T>
using MapKernel = void (*)(const MapOperands<T>& operands, std::int64_t count);

/// Returns the kernels of all formulas, in their order, for float, double, int64, int32 or bool. The last three have
/// null for a formula that needs floats.
template <class T>
const MapKernel<T>* map_kernels();

template <class T>
MapKernel<T> map_kernel(Formula formula) {
  return map_kernels<T>()[static_cast<std::size_t>(formula)];
}

/// Runs a formula's kernel on any number of elements, on the calling thread. T is float or double. `slots` counts the
/// operands, of which the first `outputs` are written.
template <class T>
void run_formula(Formula formula, const MapOperands<T>& operands, std::size_t outputs, std::size_t slots,
                 std::int64_t count);

/// The number of parameters of a function type.
template <class Function>
inline constexpr std::size_t arity = 0;
template <class Result, class... Parameters>
inline constexpr std::size_t arity<Result(Parameters...)> = sizeof...(Parameters);

}  // namespace catena::cpu
