// ctest runs this once as the processor is, and once with oneDNN limited to AVX-512 without its bfloat16 extension.
#include <cstdlib>

#include "backends/families.hpp"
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

#ifdef CATENA_WITH_ONEDNN
// float32 stands in for bfloat16 in the second device, so that oneDNN runs its share on any processor.
TEST(OnDevice, OnednnGetsOnlyLargeWorkForAmx) {
  if (tested_device().name() != "intel64") GTEST_SKIP() << "the device is not intel64";
  const bool has_amx =
      std::getenv("DNNL_MAX_CPU_ISA") == nullptr && read_file("/proc/cpuinfo").find(" amx_bf16") != std::string::npos;
  intel64::Routing stand_in = intel64::amx_routing();
  stand_in.takes = [](Dtype dtype) { return dtype == Dtype::float32; };
  // Back ends live for ever.
  static detail::Backend* const backends[] = {intel64::open("amx", intel64::amx_routing()).release(),
                                              intel64::open("stand-in", stand_in).release()};
  const auto library_calls = [](detail::Backend& backend, Dtype dtype) {
    const auto all_ones = [&](const Shape& shape) { return ones(shape, dtype, Device(backend)); };
    Values counts;
    const auto count = [&](const Variable& y, double sum) {
      EXPECT_EQ(values(y), Values(static_cast<std::size_t>(y.size()), sum));
      counts.push_back(static_cast<double>(backend.counters.library_calls.exchange(0)));
    };
    count(F::matmul(all_ones({256, 128}), all_ones({128, 256})), 128);
    count(F::convolution_2d(all_ones({8, 16, 18, 18}), all_ones({32, 16, 3, 3})), 144);
    count(F::matmul(all_ones({32, 32}), all_ones({32, 32})), 32);
    count(F::linear(all_ones({4, 256}), all_ones({8192, 256})), 256);
    return counts;
  };
  EXPECT_EQ(library_calls(*backends[0], Dtype::float32), Values(4, 0));
  EXPECT_EQ(library_calls(*backends[0], Dtype::bfloat16), (has_amx ? Values{1, 1, 0, 0} : Values(4, 0)));
  EXPECT_EQ(library_calls(*backends[1], Dtype::float32), (Values{1, 1, 0, 0}));
}
#endif

}  // namespace
}  // namespace catena::tests
