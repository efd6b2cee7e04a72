#pragma once

namespace catena::detail {

/// The extensions of this processor that Highway does not choose among. Each is of use only together with the Highway
/// target that it extends, which also shows that the system saves its registers.
struct ProcessorExtensions {
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool amx_bf16 = false;
  bool neon_dot_product = false;
};

const ProcessorExtensions& processor_extensions();

}  // namespace catena::detail
