// ctest runs this once as the processor is, and once with oneDNN limited to AVX-512 without its bfloat16 extension.
#include <cstdlib>

#include "kernels/backend.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(OnDevice, OnednnGetsBfloat16OnlyIfItNeedNotEmulateIt) {
  if (tested_device().name() != "intel64") GTEST_SKIP() << "the device is not intel64";
  const bool has_instructions = std::getenv("DNNL_MAX_CPU_ISA") == nullptr &&
                                read_file("/proc/cpuinfo").find(" avx512_bf16") != std::string::npos;
  const Array x = ones({2, 16, 8, 8}, Dtype::bfloat16, tested_device());
  const Array w = ones({16, 16, 3, 3}, Dtype::bfloat16, tested_device());
  const auto& library_calls = detail::backend_of(tested_device()).counters.library_calls;
  const std::int64_t before = library_calls;
  EXPECT_EQ(values(F::convolution_2d(x, w))[0], 16 * 3 * 3);
  EXPECT_EQ(library_calls - before, has_instructions ? 1 : 0);
}

}  // namespace
}  // namespace catena::tests
