// A tile of a product, held in registers. The micro-kernels of GEMM and of attention are built on it. A source file
// includes this one once for each instruction set, so it has no include guard.
#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

/// Returns sum + a * b.
template <class T>
HWY_INLINE Vector<T> multiply_add(Vector<T> sum, Vector<T> a, Vector<T> b) {
#if HWY_TARGET == HWY_AVX2 && defined(__GNUC__)
  // With only one register to spare, GCC's own choice of operand order and schedule spills sums.
  auto raw = sum.raw;
  if constexpr (sizeof(T) == 4) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  } else {
    asm volatile("vfmadd231pd %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  }
  return {raw};
#else
  return hn::MulAdd(a, b, sum);
#endif
}

/// Returns a * b. With AVX2 the product takes the register of `sum`, which keeps GCC from moving it ahead of the store
/// of that sum.
template <class T>
HWY_INLINE Vector<T> multiply_into([[maybe_unused]] Vector<T> sum, Vector<T> a, Vector<T> b) {
#if HWY_TARGET == HWY_AVX2 && defined(__GNUC__)
  auto raw = sum.raw;
  if constexpr (sizeof(T) == 4) {
    asm volatile("vmulps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  } else {
    asm volatile("vmulpd %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  }
  return {raw};
#else
  return hn::Mul(a, b);
#endif
}

/// Hides where a pointer or an offset came from, so that the compiler keeps it in a register of its own and does not
/// rewrite the loop around it.
template <class T>
HWY_INLINE T opaque(T value) {
#ifdef __GNUC__
  asm("" : "+r"(value));
#endif
  return value;
}

/// Returns where the whole tiles of Rows rows end, if they start at `row` in a matrix of `rows` rows. Tiles of six
/// leave eight rows rather than two, because two tiles of four keep more multiply-adds in flight than those of six and
/// two.
template <int Rows>
HWY_INLINE std::int64_t end_of_tiles(std::int64_t row, std::int64_t rows) {
  const std::int64_t most = Rows == 6 && rows > 6 && rows % 6 == 2 ? rows - 8 : rows;
  return most - (most - row) % Rows;
}

/// The sums of one tile of C, Rows by Vectors. Every loop over them is unrolled, so that they stay in registers.
template <class T, int Rows, int Vectors>
class Accumulators {
 public:
  HWY_INLINE Accumulators() {
    for_each([](Vector<T>& sum, auto... /*place*/) HWY_ATTR { sum = splat(T{0}); });
  }

  /// Adds the outer product of a column of A and the row of B at `b`. `factor(r, v)` returns the element of A for row r
  /// and vector v.
  template <class Factor>
  HWY_INLINE void rank1_update(const T* b, const Factor& factor) {
    Vector<T> row[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) row[v] = load(b + v * lanes<T>);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums_[r][v] = multiply_add<T>(sums_[r][v], factor(r, v), row[v]);
    }
  }

  /// Stores the sums. `row_at(r)` returns where row r goes.
  template <class RowAt>
  HWY_INLINE void copy_to(const RowAt& row_at) {
    T* row = nullptr;
    for_each([&](Vector<T>& sum, int r, std::int64_t j) HWY_ATTR {
      if (j == 0) row = row_at(r);
      store(sum, row + j);
    });
  }

  /// Stores the sums as `copy_to` does, and replaces them by an outer product, one sum after the other. On Zen 3,
  /// twelve stores in a row stall the multiplications for 27 cycles, but for only 2 if they alternate with them. So a
  /// kernel leaves the stores of a tile to the start of the next one.
  template <class RowAt, class Factor>
  HWY_INLINE void restart(const RowAt& row_at, const T* b, const Factor& factor) {
    Vector<T> row[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) row[v] = load(b + v * lanes<T>);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      Vector<T> elements[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) elements[v] = factor(r, v);
      T* const target = row_at(r);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        store(sums_[r][v], target + v * lanes<T>);
        sums_[r][v] = multiply_into<T>(sums_[r][v], elements[v], row[v]);
      }
    }
  }

  /// Calls `body(sum, row, offset)` for each vector.
  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) body(sums_[r][v], r, v * lanes<T>);
    }
  }

  /// Adds a matrix whose row r is at `row_at(r)`.
  template <class RowAt>
  HWY_INLINE void add(const RowAt& row_at) {
    for_each([&](Vector<T>& sum, int r, std::int64_t j) HWY_ATTR { sum = hn::Add(sum, load(row_at(r) + j)); });
  }

 private:
  Vector<T> sums_[Rows][Vectors];
};

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
