#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>

#include "backends/matrix_product.hpp"

// oneDNN's C interface, with the differences between its versions 2 and 3 hidden.
namespace catena::intel64 {

using namespace detail;

/// Loads the library and returns its version, or throws a DeviceError.
std::string onednn_version();
/// Whether oneDNN may use AVX512-BF16, which every processor with AMX also has. Without it, oneDNN emulates bfloat16.
bool has_bfloat16_instructions();
/// Whether oneDNN can be loaded and may use AMX.
bool can_use_amx();

/// A oneDNN memory descriptor: an array's shape, dtype and strides.
class Layout {
 public:
  /// Without strides, the primitive chooses the layout.
  Layout(const Shape& shape, Dtype dtype, const Ints& strides = {});
  explicit Layout(const Array& x) : Layout(x.shape(), x.dtype(), x.strides()) {}

#if DNNL_VERSION_MAJOR >= 3
  using Handle = const_dnnl_memory_desc_t;
#else
  using Handle = const dnnl_memory_desc_t*;
#endif
  Handle get() const noexcept { return descriptor_.get(); }

 private:
  std::shared_ptr<std::remove_pointer_t<Handle>> descriptor_;
};

/// A oneDNN operation for fixed shapes. Creating one again is cheap, because oneDNN caches the generated code.
class Primitive {
 public:
  enum class Pass : std::uint8_t { forward, input_grad, weight_grad };

  /// An array in the role that a DNNL_ARG constant names. It is reordered if the primitive chose another layout.
  struct Argument {
    int role;
    const Array& array;
  };

  /// These return nothing if oneDNN has only its slow reference code for the case. `bias` may be null.
  static std::optional<Primitive> matmul(const Layout& a, const Layout& b, const Layout* bias, const Layout& out,
                                         bool accumulate);
  static std::optional<Primitive> convolution(Pass pass, const Window& window, const Layout& x, const Layout& w,
                                              const Layout* bias, const Layout& y);

  /// Runs the operation and waits for it. Undefined inputs, such as a missing bias, are skipped.
  void run(std::initializer_list<Argument> inputs, const Argument& output) const;

 private:
  using Descriptor = std::shared_ptr<dnnl_primitive_desc>;

  explicit Primitive(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}
  static std::optional<Primitive> if_fast(Descriptor descriptor);

  Descriptor descriptor_;
};

}  // namespace catena::intel64
