#pragma once

#include <cstdint>

namespace catena::cpu {

/// The random kernels work in groups of this many elements, and may read and write to the end of the last group.
inline constexpr std::int64_t random_group = 32;

struct RandomKernels {
  /// Writes the words of the Philox blocks from `position` on, in order, until there are `count`.
  void (*philox_words)(std::uint64_t seed, std::uint64_t position, std::uint64_t stream, std::int64_t count,
                       std::uint32_t* words);
  /// Sets each value to `low + span * word / 2^32`, but at most `highest`. It computes in float64.
  void (*uniform)(const std::uint32_t* words, std::int64_t count, double low, double span, double highest,
                  float* values);
  /// The Box-Muller transform, which turns each pair of words into a pair of normal values.
  void (*normal)(const std::uint32_t* words, std::int64_t count, double mean, double stddev, float* values);
  /// The same in place, from uniform values in [0, 1).
  void (*normal_in_place)(double* values, std::int64_t count, double mean, double stddev);
  /// Sets each flag to whether its word is at least `threshold`. It writes only `count` flags.
  void (*reaches)(const std::uint32_t* words, std::int64_t count, std::uint32_t threshold, std::uint8_t* flags);
};

const RandomKernels& random_kernels();

/// Returns the lowest word that gives a float32 of at least `ratio` in a uniform draw from [0, 1). If none does, as for
/// a ratio that rounds to 1, it returns the highest word.
std::uint32_t dropout_threshold(double ratio);

}  // namespace catena::cpu
