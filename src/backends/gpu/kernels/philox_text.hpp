#pragma once

#include <string_view>

namespace catena::gpu {

/// `philox` is the CPU's function. `is_kept` says whether dropout keeps the element that has that word of a block.
inline constexpr std::string_view philox_helpers = R"(
typedef struct { u32 words[4]; } Block;

FUNCTION Block philox(u64 key, u64 position, u32 stream) {
  u32 a = (u32)position, b = (u32)(position >> 32), c = stream, d = 0;
  u32 key0 = (u32)key, key1 = (u32)(key >> 32);
  UNROLL for (int turn = 0; turn < 10; ++turn) {
    const u64 first = (u64)0xD2511F53u * a;
    const u64 second = (u64)0xCD9E8D57u * c;
    a = (u32)(second >> 32) ^ b ^ key0;
    b = (u32)second;
    c = (u32)(first >> 32) ^ d ^ key1;
    d = (u32)first;
    key0 += 0x9E3779B9u;
    key1 += 0xBB67AE85u;
  }
  const Block block = {{a, b, c, d}};
  return block;
}

FUNCTION bool is_kept(u32 word, float ratio) { return fmin((float)word * 2.3283064365386963e-10f, 0.99999994f) >= ratio; }
)";

}  // namespace catena::gpu
