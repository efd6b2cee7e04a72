#include <atomic>
#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>
#include <catena/core/serializer.hpp>
#include <cmath>
#include <limits>
#include <random>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "base/thread_context.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/launch.hpp"
#include "kernels/layers/noise.hpp"
#include "kernels/random/journal.hpp"
#include "kernels/random/noise_stream.hpp"
#include "kernels/random/philox.hpp"
#include "kernels/reduction.hpp"

namespace catena {

using namespace detail;

namespace {

std::uint64_t system_seed() {
  std::random_device source;
  return join_words(source(), source());
}

std::uint64_t next_bits(Generator& generator) {
  const PhiloxBlock block = philox(generator.seed(), generator.position());
  generator.skip(1);
  return join_words(block[0], block[1]);
}

Generator& or_default(Generator* generator) {
  return Journal::generator(generator != nullptr ? *generator : random::default_generator());
}

constinit std::atomic<int> noise_scopes = 0;
constinit std::atomic<std::uint64_t> noise_stream = 0;

// Reserves `blocks` Philox blocks. It returns a generator at their start, and advances `given`, or the default
// generator, past them.
Generator reserve_now(Generator* given, std::uint64_t blocks) {
  Generator& generator = or_default(given);
  if (given == nullptr && noise_scopes > 0 && !thread_context.modes.draws_alike) {
    Generator of_all_streams = generator.split();
    of_all_streams.skip(noise_stream);
    return of_all_streams.split();
  }
  const Generator start = generator;
  generator.skip(blocks);
  return start;
}

Draw reserve_draw(Draw::Kind kind, Scalar first, Scalar second, std::int64_t count, Generator* given) {
  const auto blocks = static_cast<std::uint64_t>((count + 3) / 4);
  Recording* const recording = thread_context.recording;
  const Generator generator =
      recording != nullptr ? recording->reserve(reserve_now, given, blocks) : reserve_now(given, blocks);
  return {kind, first, second, generator.seed(), generator.position()};
}

Array drawn_into(Array out, const Draw& numbers) {
  if (out.size() > 0) launch<&Backend::random>("random", out.device(), numbers, Written{out});
  return out;
}

template <class Options>
Array draw(Draw::Kind kind, Scalar first, Scalar second, const Shape& shape, const Options& options) {
  Array out = allocate(shape, options.dtype, options.device);
  const Draw numbers = reserve_draw(kind, first, second, out.size(), options.generator);
  return drawn_into(std::move(out), numbers);
}

// The Fisher-Yates shuffle, with one Philox block for each swap.
void shuffle(std::span<std::int64_t> values, Generator& generator) {
  constexpr std::size_t batch = 1 << 15;
  for (std::size_t left = values.size(); left > 1;) {
    const std::size_t count = std::min(batch, left - 1);
    const Draw blocks{.first = 0, .second = 0, .seed = generator.seed(), .position = generator.position()};
    const Array bits =
        launch<&NoiseKernels::block_bits>("block_bits", Device(), blocks, static_cast<std::int64_t>(count));
    const std::uint64_t* const drawn = bits.defined() ? host_pointer<std::uint64_t>(bits) : nullptr;
    for (std::size_t i = 0; i < count; ++i, --left)
      std::swap(values[left - 1], values[below(left, drawn != nullptr ? drawn[i] : next_bits(generator))]);
    if (drawn != nullptr) generator.skip(count);
  }
}

void check_floating_dtype(std::string_view operation, Dtype dtype) {
  if (!is_floating(dtype)) fail<DtypeError>("{}: the dtype must be floating-point, not {}", operation, dtype);
}

void check_holds(std::string_view operation, Dtype dtype, std::int64_t lowest, std::int64_t highest) {
  if (!is_integer(dtype)) fail<DtypeError>("{}: the dtype must be an integer, not {}", operation, dtype);
  check_fits(operation, lowest, dtype);
  check_fits(operation, highest, dtype);
}

}  // namespace

Draw detail::reserve_dropout(std::int64_t count) { return reserve_draw(Draw::Kind::uniform, 0.0, 1.0, count, nullptr); }

Array detail::dropout_mask(const Draw& draw, double ratio, const Shape& shape, const Device& device) {
  Array fast = launch<&NoiseKernels::dropout_mask>("dropout_mask", device, draw, ratio, shape, device);
  if (fast.defined()) return fast;
  return map(Formula::less_equal, {ratio, drawn_into(allocate(shape, Dtype::float32, device), draw)}, Dtype::bool_);
}

NoiseStream::NoiseStream(int stream) noexcept {
  noise_stream = static_cast<std::uint64_t>(stream);
  ++noise_scopes;
}

NoiseStream::~NoiseStream() { --noise_scopes; }

Generator::Generator() : seed_(system_seed()) {}

Generator::~Generator() {
  if (thread_context.recording != nullptr) thread_context.recording->on_destroyed(*this);
}

Generator Generator::split() noexcept { return Generator(next_bits(*this)); }

void Generator::serialize(Serializer& serializer) {
  serializer("seed", seed_);
  serializer("position", position_);
}

namespace random {

Generator& default_generator() {
  static thread_local Generator generator;
  return generator;
}

void seed(std::uint64_t seed) { default_generator() = Generator(seed); }

Array uniform(const Shape& shape, const UniformOptions& options) {
  check_floating_dtype("uniform", options.dtype);
  if (!std::isfinite(options.high - options.low) || options.low > options.high) {
    fail<ValueError>("uniform: [{}, {}) is no finite range", options.low, options.high);
  }
  return draw(Draw::Kind::uniform, options.low, options.high, shape, options);
}

Array normal(const Shape& shape, const NormalOptions& options) {
  check_floating_dtype("normal", options.dtype);
  if (!std::isfinite(options.stddev) || options.stddev < 0) {
    fail<ValueError>("normal: stddev is {} but must be finite and not negative", options.stddev);
  }
  return draw(Draw::Kind::normal, options.mean, options.stddev, shape, options);
}

Array randint(std::int64_t low, std::int64_t high, const Shape& shape, const IntegerOptions& options) {
  if (low >= high) fail<ValueError>("randint: [{}, {}) holds no integer", low, high);
  check_holds("randint", options.dtype, low, high - 1);
  return draw(Draw::Kind::integers, low, high, shape, options);
}

Array permutation(std::int64_t size, const IntegerOptions& options) {
  if (size < 0) fail<ValueError>("permutation: the size is {} but must not be negative", size);
  check_holds("permutation", options.dtype, 0, std::max<std::int64_t>(size - 1, 0));
  refuse_recording("it draws a permutation, which is made on the host");
  const Array order = arange(size);
  shuffle(fresh_span<std::int64_t>(order), or_default(options.generator));
  return order.astype(options.dtype).to(options.device);
}

Array categorical(const Array& weights, const CategoricalOptions& options) {
  check_floating("categorical", "weights", weights);
  if (weights.ndim() == 0 || weights.shape()[-1] == 0) {
    fail<ShapeError>("categorical: weights has shape {}, with no category in a last axis", weights.shape());
  }
  check_holds("categorical", options.dtype, 0, weights.shape()[-1] - 1);
  const int last = weights.ndim() - 1;
  const Dtype dtype = accumulator_dtype(weights.dtype());
  const Array logits = options.logits ? weights : map(Formula::log, {weights}, dtype);
  const Array largest = reduce(Reduction::max, logits, last, true, dtype);
  if (largest.size() > 0) {
    require_finite(reduce_all(Reduction::max, map(Formula::absolute, {largest})), raise_as<ValueError>,
                   "categorical: each row needs a positive weight, and none that is negative, infinite or NaN");
  }
  // The Gumbel-max trick: the argmax of the logits plus Gumbel noise has the wanted distribution. The noise comes from
  // 63 random bits, because a float32 uniform number would limit it to 16.6, and a class further behind could never
  // win.
  const Array bits = randint(std::numeric_limits<std::int64_t>::min(), 0, weights.shape(),
                             {.dtype = Dtype::int64, .device = weights.device(), .generator = options.generator});
  const Array scores = map(Formula::add_fine_gumbel, {logits, largest, bits}, dtype);
  return reduce(Reduction::argmax, scores, last, false, options.dtype);
}

}  // namespace random
}  // namespace catena
