// Launches the kernels of attention_text.hpp.
#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/kernels/philox_text.hpp"
#include "backends/gpu/kernels/teams.hpp"
#include "backends/gpu/layers/attention_text.hpp"
#include "backends/gpu/layers/families.hpp"
#include "base/fail.hpp"

namespace catena::gpu {
namespace {

constexpr std::int64_t attention_tile = 64;
constexpr int most_leading_axes = 3;

Array with_dense_rows(const Array& x) { return x.strides()[-1] == 1 || x.shape()[-1] == 1 ? x : x.copy(); }

class TiledAttention {
 public:
  TiledAttention(const Array& q, const Array& k, const Array& v, Array mask, const AttentionSettings& settings,
                 bool has_tensor_cores)
      : q_(with_dense_rows(q)),
        k_(with_dense_rows(k)),
        v_(with_dense_rows(v)),
        mask_(std::move(mask)),
        settings_(settings),
        has_tensor_cores_(has_tensor_cores) {}

  static bool takes(const Array& q, const Array& k, const Array& v) {
    return q.dtype() != Dtype::float64 && q.ndim() <= most_leading_axes + 2 &&
           std::max(q.shape()[-1], v.shape()[-1]) <= 2 * attention_tile &&
           std::max(q.size(), k.size()) / q.shape()[-1] < INT32_MAX &&
           gpu_of(q.device()).kernels().traits().group == 256;
  }

  Arrays forward() const {
    constexpr std::int64_t fewest_queries_for_tiles = 5;
    const Array y = allocate_heads(q_, v_.shape()[-1]);
    const Array sums = allocate({heads() * queries(), 2}, Dtype::float32, y.device());
    if (queries() < fewest_queries_for_tiles) {
      run("attention of one query", attention_of_one_query, queries(), {{"y", y}}, sums);
    } else {
      run("attention", attention_forward, divide_up(queries(), attention_tile), {{"y", y}}, sums);
    }
    return {y, sums};
  }

  Arrays backward(const Array& gradient, const Array& y, const Array& sums) const {
    const Array gy = with_dense_rows(gradient);
    const auto like = [](const Array& x) { return allocate_heads(x, x.shape()[-1]); };
    Arrays all{like(q_), like(k_), like(v_)};
    const Array deltas = allocate({heads() * queries()}, Dtype::float32, y.device());
    run("attention, gradient of the queries", attention_query_grad, divide_up(queries(), attention_tile),
        {{"gy", gy}, {"y", y}, {"gq", all[0]}}, sums, deltas);
    run("attention, gradient of the keys", attention_key_grad, divide_up(k_.shape()[-2], attention_tile),
        {{"gy", gy}, {"gk", all[1]}, {"gv", all[2]}}, sums, deltas);
    return all;
  }

 private:
  using Matrices = std::vector<std::pair<std::string, Array>>;

  std::int64_t heads() const { return product(q_.shape(), 0, q_.ndim() - 2); }
  std::int64_t queries() const { return q_.shape()[-2]; }

  // The entries for the leading axes, padded at the front.
  static Ints leading(const Ints& list, std::int64_t padding) {
    Ints padded;
    padded.resize(most_leading_axes + 2 - list.size(), padding);
    return join(padded, part(list, 0, list.size() - 2));
  }

  void run(const char* name, const std::string_view& body, std::int64_t tiles, const Matrices& more, const Array& sums,
           const Array& deltas = {}) const {
    Matrices matrices{{"q", q_}, {"k", k_}, {"v", v_}};
    matrices.insert(matrices.end(), more.begin(), more.end());
    const std::int64_t depths[] = {q_.shape()[-1], v_.shape()[-1]};
    const auto parts = static_cast<std::uint32_t>(divide_up(std::max(depths[0], depths[1]), attention_tile));
    const std::uint32_t mask = !mask_.defined() ? 0 : 1 + (mask_.dtype() != Dtype::bool_ ? 1 : 0);
    const std::uint32_t drops = settings_.dropout_ratio == 0 ? 0 : 1 + (settings_.noise.stored.defined() ? 1 : 0);
    Call call(name, &body, Dtype::float32, parts | mask << 2U | drops << 4U | (has_tensor_cores_ ? 1U << 6U : 0));
    if (const int width = vector_width(q_.dtype()); depths[0] % width == 0 && depths[1] % width == 0)
      call.width = width;
    // All rows are staged with the functions of q, so its access must suit them all.
    const auto suits = [&](const auto& named) {
      const Ints& steps = named.second.strides();
      return is_aligned(named.second, call.width) &&
             std::all_of(steps.begin(), steps.end() - 1, [&](std::int64_t step) { return step % call.width == 0; });
    };
    call.vectors(q_, std::ranges::all_of(matrices, suits));
    if (mask_.defined()) matrices.emplace_back("mask", mask_);
    for (const auto& [label, x] : std::span(matrices).subspan(1)) call.array(x);
    call.array(sums);
    if (deltas.defined()) call.array(deltas);
    if (drops == 2) call.integers(settings_.noise.stored);

    for (const std::int64_t size : leading(q_.shape(), 1)) call.word(size);
    call.word(tiles, queries(), k_.shape()[-2], depths[0], depths[1], settings_.reach, settings_.noise.seed,
              settings_.noise.position);
    call.scalar(settings_.scale).scalar(settings_.dropout_ratio);
    for (const auto& [label, x] : matrices) {
      for (const std::int64_t step : join(leading(x.strides(), 0), {x.strides()[-2], x.strides()[-1]})) call.word(step);
    }
    gpu_of(q_.device()).kernels().run(call, heads() * tiles, [&] {
      KernelText text{
          .fields =
              "i64 sizes[3], tiles, queries, keys, depth, value_depth, reach; u64 seed, position; i64 scale, ratio;",
          .body = "\n  FIND_HEAD(p.tiles)\n"};
      for (const auto& [label, x] : matrices) {
        text.arrays += label + ' ';
        text.fields += format(" Steps {}_steps;", label);
        text.body += format("  ENTER({})\n", label);
      }
      text.arrays += deltas.defined() ? "sums deltas place" : "sums place";
      text.helpers = format(
          "#define PARTS {}\n#define MASK {}\n#define DROPS {}\n#define STORED (DROPS == 2)\n#define TENSOR "
          "{:d}\n#define TENSOR_TYPE \"{}\"\n{}{}{}",
          parts, mask, drops, has_tensor_cores_, q_.dtype() == Dtype::float16 ? "f16" : "bf16", team_helpers,
          philox_helpers, attention_helpers);
      text.body += body;
      return text;
    });
  }

  Array q_;
  Array k_;
  Array v_;
  Array mask_;
  const AttentionSettings& settings_;
  bool has_tensor_cores_;
};

bool may_use_tensor_cores(const Array& q, const Array& v) {
  GpuBackend& gpu = gpu_of(q.device());
  if (!gpu.kernels().traits().has_tensor_cores || !is_narrow_float(q.dtype())) return false;
  const std::int64_t depths[] = {q.shape()[-1], v.shape()[-1]};
  return gpu.trials().passes(
      format("attention on tensor cores in {}, with heads of {} and {}", q.dtype(), depths[0], depths[1]),
      [&](const Device& device) {
        const auto sample = [&](std::uint64_t seed) {
          return Trials::sample({1, 70, depths[seed / 2]}, q.dtype(), device, seed);
        };
        const Arrays x{sample(0), sample(1), sample(2), sample(3)};
        const AttentionSettings settings{.reach = 0, .scale = 0.5 / std::sqrt(static_cast<double>(depths[0]))};
        const AttentionKernels& host = *AttentionKernels::of(Device());
        const TiledAttention tiled(x[0], x[1], x[2], {}, settings, true);
        const Arrays y = device.is_host() ? host.attend(x[0], x[1], x[2], {}, settings) : tiled.forward();
        Arrays all = device.is_host() ? host.attend_grad(x[0], x[1], x[2], {}, x[3], {}, {}, settings)
                                      : tiled.backward(x[3], y[0], y[1]);
        all.push_back(y[0]);
        return all;
      });
}

Arrays attend_in_tiles(const Array& q, const Array& k, const Array& v, const Array& mask,
                       const AttentionSettings& settings) {
  return TiledAttention::takes(q, k, v) ? TiledAttention(q, k, v, mask, settings, may_use_tensor_cores(q, v)).forward()
                                        : Arrays();
}

Arrays differentiate_in_tiles(const Array& q, const Array& k, const Array& v, const Array& mask, const Array& gy,
                              const Array& y, const Array& sums, const AttentionSettings& settings) {
  return sums.defined() ? TiledAttention(q, k, v, mask, settings, may_use_tensor_cores(q, v)).backward(gy, y, sums)
                        : Arrays();
}

}  // namespace

const AttentionKernels attention_kernels{attend_in_tiles, differentiate_in_tiles};

}  // namespace catena::gpu
