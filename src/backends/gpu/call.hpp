#pragma once

#include <bit>
#include <string>

#include "array/storage.hpp"
#include "backends/gpu/ledger.hpp"

namespace catena::gpu {

/// The parts of the source that differ from kernel to kernel. source.cpp lists the types and macros that they can use.
struct KernelText {
  /// A name for each array of the call, separated by spaces.
  std::string arrays = {};
  /// The members of the kernel's parameter struct `p`: one i64 for each word of the call.
  std::string fields = {};
  std::string helpers = {};
  std::string body = {};
};

/// How many elements a thread takes at once: those in 16 bytes, and at most 8.
inline int vector_width(Dtype dtype) { return static_cast<int>(16 / std::max<std::int64_t>(itemsize(dtype), 2)); }

/// Whether `width` elements from the first one of x can be loaded as a vector. A width never depends on this, so that
/// no result depends on where an array lies.
inline bool is_aligned(const Array& x, int width) {
  const auto base = backend_of(x.device()).has_addresses() ? reinterpret_cast<std::intptr_t>(storage_of(x).data()) : 0;
  return width > 1 &&
         (base + body_of(x).offset * itemsize(x.dtype())) % std::min<std::int64_t>(16, width * itemsize(x.dtype())) ==
             0;
}

/// A smaller array is not worth compiling a kernel with vectors for.
inline constexpr std::int64_t fewest_for_vectors = 4096;

/// The arguments of one launch, and the key that identifies its compiled kernel. Sizes and scalars are passed as 64-bit
/// "words" and never become source text, so a new shape compiles nothing.
struct Call {
  /// How `load_n` and `store_n` reach the `width` consecutive elements at a pointer.
  enum class Access : std::uint8_t {
    single,    // one by one
    vector,    // in pieces of up to 16 bytes
    repeated,  // `load_n` gives the first one `width` times
  };

  /// An array's dtype in memory, and the dtype that the kernel sees when it loads or stores an element.
  struct Binding {
    Dtype stored;
    Dtype loaded;
    Access access = Access::single;
  };

  /// `origin` is any address that is unique to the kernel's text. The kernel sees `dtype` as T and `choice` as VARIANT.
  Call(std::string_view label, const void* origin, Dtype dtype, std::uint32_t choice = 0)
      : name(label), family(origin), compute(dtype), variant(choice) {}

  /// Adds an array; add all arrays before any word. The kernel sees its elements in the compute dtype, unless a binding
  /// says otherwise.
  Call& array(const Array& x) { return array(x, {x.dtype(), compute}); }
  Call& integers(const Array& x) { return array(x, {x.dtype(), Dtype::int64}); }
  /// The same for an array whose vectors start at multiples of `width` from its first element, if `is_in_step`.
  Call& vectors(const Array& x, bool is_in_step = true) {
    return array(x, {x.dtype(), compute, is_in_step && is_aligned(x, width) ? Access::vector : Access::single});
  }
  Call& array(const Array& x, Binding binding) {
    bytes += footprint(x);
    bindings.push_back(binding);
    blocks.push_back(storage_of(x).data());
    return word(body_of(x).offset);
  }

  template <class... Values>
  Call& word(Values... values) {
    (words.push_back(static_cast<std::int64_t>(values)), ...);
    return *this;
  }
  /// Adds a word that holds a value of the compute dtype. The kernel reads it with SCALAR.
  Call& scalar(Scalar value) {
    if (compute == Dtype::int64) return word(value.to_int64());
    if (compute == Dtype::float64) return word(std::bit_cast<std::int64_t>(value.to_double()));
    return word(std::bit_cast<std::uint32_t>(static_cast<float>(value.to_double())));
  }

  /// These two are for a Ledger. A kernel that uses only a part of an array corrects the bytes.
  std::string_view name;
  std::int64_t bytes = 0;

  const void* family;
  Dtype compute;
  std::uint32_t variant;
  /// The kernel sees this as WIDTH. Set it before adding arrays.
  int width = 1;
  /// If this is not 0, `blocks` holds that many sets of arrays. See `Kernels::run_sets`.
  int sets = 0;
  SmallVector<Binding, 8> bindings;
  SmallVector<void*, 8> blocks;
  SmallVector<std::int64_t, 96> words;  // the arrays' offsets come first
};

/// Returns the whole source of a kernel.
std::string kernel_source(const Driver::Traits& traits, const Call& call, const KernelText& text);

}  // namespace catena::gpu
