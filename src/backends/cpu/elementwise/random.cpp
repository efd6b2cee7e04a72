// Fills an array with random numbers. An element's bits depend only on the seed and its position, and so not on the
// threads. Its high 32 bits come from Philox stream 0. Only float64 and integers need the low 32, from stream 1, so all
// floating dtypes get the same values up to rounding.
#include <ranges>

#include "array/storage.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/simd/elementwise/random_kernels.hpp"
#include "backends/gpu/layers/families.hpp"
#include "kernels/layers/noise.hpp"
#include "kernels/random/philox.hpp"

namespace catena::cpu {
namespace {

// The elements that are drawn at a time.
constexpr std::int64_t random_chunk = 16 * random_group;

// The words of one Philox stream for `count` elements from `first` on, which is a multiple of `random_chunk`.
struct Words {
  Words(const Draw& draw, std::uint64_t stream, std::int64_t first, std::int64_t count) {
    random_kernels().philox_words(draw.seed, draw.position + static_cast<std::uint64_t>(first / 4), stream,
                                  round_up(count, random_group), at);
  }

  alignas(host_alignment) std::uint32_t at[random_chunk];
};

// Calls `body(first, count)` for each chunk of `size` elements. `cost` is the work for one element.
template <class Body>
void for_each_chunk(std::int64_t size, std::int64_t cost, const Body& body) {
  parallel_each(divide_up(size, random_chunk), cost * random_chunk, [&](std::int64_t chunk) {
    body(chunk * random_chunk, std::min(random_chunk, size - chunk * random_chunk));
  });
}

// Calls `draw(first, count, values)` for each chunk, and converts the values to the dtype of `out`.
template <class T, class DrawChunk>
void draw_as(const Array& out, std::int64_t cost, const DrawChunk& draw) {
  const Converter convert = converter(dtype_of<T>, out.dtype());
  for_each_chunk(out.size(), cost, [&](std::int64_t first, std::int64_t count) {
    alignas(host_alignment) T values[random_chunk];
    draw(first, count, values);
    convert({reinterpret_cast<std::byte*>(values), 0, 1}, {host_bytes(out) + first * itemsize(out.dtype()), 0, 1}, 1,
            count);
  });
}

void draw_integers(const Draw& draw, const Array& out) {
  const auto lowest = static_cast<std::uint64_t>(draw.first.to_int64());
  const std::uint64_t span = static_cast<std::uint64_t>(draw.second.to_int64()) - lowest;
  draw_as<std::int64_t>(out, 16, [&](std::int64_t first, std::int64_t count, std::int64_t* values) {
    const Words high(draw, 0, first, count);
    const Words low(draw, 1, first, count);
    for (std::int64_t i = 0; i < count; ++i)
      values[i] = static_cast<std::int64_t>(lowest + below(span, join_words(high.at[i], low.at[i])));
  });
}

void draw_doubles(const Draw& draw, const Array& out) {
  const double start = draw.first.to_double();
  const double second = draw.second.to_double();
  const double highest = draw.highest_uniform(out.dtype());
  draw_as<double>(out, 16, [&](std::int64_t first, std::int64_t count, double* values) {
    const Words high(draw, 0, first, count);
    const Words low(draw, 1, first, count);
    // The highest 53 bits give a value in [0, 1).
    for (std::int64_t i = 0; i < round_up(count, random_group); ++i)
      values[i] = static_cast<double>(static_cast<std::int64_t>(join_words(high.at[i], low.at[i]) >> 11U)) * 0x1p-53;
    if (draw.kind == Draw::Kind::normal) {
      random_kernels().normal_in_place(values, count, start, second);
    } else {
      for (std::int64_t i = 0; i < count; ++i) values[i] = std::min(start + (second - start) * values[i], highest);
    }
  });
}

void draw_floats(const Draw& draw, const Array& out) {
  const double start = draw.first.to_double();
  const double second = draw.second.to_double();
  const double highest = draw.highest_uniform(out.dtype());
  draw_as<float>(out, 8, [&](std::int64_t first, std::int64_t count, float* values) {
    const Words words(draw, 0, first, count);
    if (draw.kind == Draw::Kind::normal) {
      random_kernels().normal(words.at, count, start, second, values);
    } else {
      random_kernels().uniform(words.at, count, start, second - start, highest, values);
    }
  });
}

Array draw_dropout_mask(const Draw& draw, double ratio, const Shape& shape, const Device& device) {
  if (static_cast<float>(ratio) == 1) return {};
  Array mask = allocate(shape, Dtype::bool_, device);
  const std::uint32_t threshold = dropout_threshold(ratio);
  for_each_chunk(mask.size(), 4, [&](std::int64_t first, std::int64_t count) {
    random_kernels().reaches(Words(draw, 0, first, count).at, count, threshold,
                             host_pointer<std::uint8_t>(mask) + first);
  });
  return mask;
}

Array draw_block_bits(const Draw& draw, std::int64_t count) {
  Array bits = allocate({count}, Dtype::int64, Device());
  for_each_chunk(4 * count, 4, [&](std::int64_t first, std::int64_t size) {
    const Words words(draw, 0, first, size);
    std::uint64_t* const joined = host_pointer<std::uint64_t>(bits) + first / 4;
    for (std::int64_t i = 0; i < size / 4; ++i) joined[i] = join_words(words.at[4 * i], words.at[4 * i + 1]);
  });
  return bits;
}

}  // namespace

std::uint32_t dropout_threshold(double ratio) {
  const auto words = std::views::iota(std::uint32_t{0}, std::uint32_t{UINT32_MAX});
  const auto is_dropped = [&](std::uint32_t word) {
    return std::min(static_cast<float>(word * 0x1p-32), 1 - 0x1p-24F) < static_cast<float>(ratio);
  };
  return static_cast<std::uint32_t>(std::ranges::partition_point(words, is_dropped) - words.begin());
}

void CpuBackend::random(const Draw& draw, const Array& out) {
  if (draw.kind == Draw::Kind::integers) {
    draw_integers(draw, out);
  } else {
    (out.dtype() == Dtype::float64 ? draw_doubles : draw_floats)(draw, out);
  }
}

}  // namespace catena::cpu

const catena::detail::NoiseKernels* catena::detail::NoiseKernels::of(const Device& device) {
  static constexpr NoiseKernels kernels{cpu::draw_dropout_mask, cpu::draw_block_bits};
  return device.is_host() ? &kernels : &gpu::noise_kernels;
}
