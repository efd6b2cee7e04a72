#include <cstdint>

#include "fuzz/read_bytes.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  catena::tests::read_bytes_as(CATENA_FUZZED_READER, {reinterpret_cast<const char*>(data), size});
  return 0;
}
