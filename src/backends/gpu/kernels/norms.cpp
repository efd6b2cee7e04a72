// The norms of many arrays in few launches, for clipping gradients and for finding one that has overflowed.
#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/kernels/teams.hpp"
#include "kernels/elementwise.hpp"

namespace catena::gpu {
namespace {

// Each element is divided by the piece's largest magnitude before it is squared, so nothing overflows or underflows.
constexpr std::string_view norm_body = R"(
  SHARED T shared[GROUP];
#define EACH_ELEMENT(statement)                                                                           \
  {                                                                                                       \
    T v[WIDTH];                                                                                           \
    u32 i = set_begin + LANE * WIDTH;                                                                     \
    for (; i + WIDTH <= set_end; i += GROUP * WIDTH) {                                                    \
      load_n_x(x + i, v);                                                                                 \
      EACH_LANE { const T value = v[l]; statement; }                                                      \
    }                                                                                                     \
    for (; i < set_end; ++i) { const T value = load_x(x + i); statement; }                                \
  }
  T largest = 0, squares = 0;
  EACH_ELEMENT(largest = max_of(largest, fabs(value)))
  ACROSS_TEAM(largest, max_of, GROUP)
  const T divisor = largest == 0 ? 1 : largest;
  EACH_ELEMENT(squares = fma(value / divisor, value / divisor, squares))
  ACROSS_TEAM(squares, sum_of, GROUP)
  if (LANE > 0) return;
  store_norms(norms + piece_index, largest * SCALAR(p.unit) * sqrt(squares));
  if (p.site != 0 && !isfinite(largest)) report(fault, p.site, set_index, 0, 0);
)";

std::string line_of(const std::string& lines, std::int64_t number) {
  std::size_t start = 0;
  while (number-- > 0) start = lines.find('\n', start) + 1;
  return lines.substr(start, lines.find('\n', start) - start);
}

}  // namespace

Array GpuBackend::piece_norms(std::span<const Operand> arrays, double unit, Raise raise, const std::string& messages) {
  const Dtype dtype = arrays[0].array->dtype();
  Arrays flat;
  std::int64_t pieces = 0;
  for (const Operand& given : arrays) {
    const Array& x = *given.array;
    if (x.dtype() != dtype || !computes(dtype) || x.size() >= INT32_MAX) return {};
    flat.push_back(body_of(x).dense && body_of(x).offset == 0 && is_aligned(x, vector_width(dtype)) ? x : copy_like(x));
    pieces += divide_up(x.size(), kernels_.piece());
  }
  Array norms = allocate({pieces}, accumulator_dtype(dtype), Device(*this));
  const auto describe = [messages](const Faults::Report& report) { return line_of(messages, report.position); };
  const Faults::Check check =
      raise != nullptr ? faults_.begin_check(messages, {raise, describe}) : Faults::Check{faults_.record(), 0};
  Call call("norms", &norm_body, norms.dtype());
  call.width = vector_width(dtype);
  call.vectors(flat[0]).array(norms).integers(check.record).scalar(unit).word(check.site);
  std::vector<Kernels::Set> sets;
  for (const Array& x : flat)
    sets.push_back({{storage_of(x).data(), call.blocks[1], call.blocks[2]}, x.size(), x.nbytes()});
  kernels_.run_sets(call, sets, [](const Call& /*call*/) {
    return KernelText{.arrays = "x norms fault",
                      .fields = "i64 unit, site;",
                      .helpers = std::string(team_helpers),
                      .body = std::string(norm_body)};
  });
  return norms;
}

}  // namespace catena::gpu
