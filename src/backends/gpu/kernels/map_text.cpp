// Turns a tape into the source of an elementwise kernel.
#include "backends/gpu/kernels/map_text.hpp"

#include "base/fail.hpp"

namespace catena::gpu {
namespace {

constexpr std::string_view map_body = R"(
  const u32 first = (u32)GROUP_ID * (GROUP * ITEMS) + LANE;
  i64 at[ITEMS][ARRAYS];
  T in[ITEMS][INPUTS];
  UNROLL for (int k = 0; k < ITEMS; ++k) {{
    u32 rest = first + k * GROUP;
    if (rest >= (u32)p.count) break;
    UNROLL for (int a = 0; a < ARRAYS; ++a) at[k][a] = 0;
    UNROLL for (int d = 0; d < RANK; ++d) {{
      const bool is_last = d + 1 == (int)p.rank;
      const u32 outer = is_last ? 0 : (u32)((u64)rest * (u32)p.axes[d].inverse >> (u32)(p.axes[d].inverse >> 32));
      const u32 place = rest - outer * (u32)p.axes[d].size;
      UNROLL for (int a = 0; a < ARRAYS; ++a) at[k][a] += place * p.axes[d].steps[a];
      if (is_last) break;
      rest = outer;
    }}
{}  }}
{}  UNROLL for (int k = 0; k < ITEMS; ++k) {{
    if (first + k * GROUP >= (u32)p.count) break;
{}  }}
)";

// Signed overflow would be undefined, where Catena's integers wrap around.
std::string_view integer_pattern(Formula primitive) {
  switch (primitive) {
    case Formula::negative:
      return "(T)(0 - (u64){})";
    case Formula::add:
      return "(T)((u64){} + (u64){})";
    case Formula::subtract:
      return "(T)((u64){} - (u64){})";
    case Formula::multiply:
      return "(T)((u64){} * (u64){})";
    default:
      return {};
  }
}

// The source of a primitive, or nothing for a function of C's math library, which has one or two arguments.
std::string_view pattern(Formula primitive, Dtype compute) {
  static constexpr std::string_view patterns[] = {
#define CATENA_PRIMITIVE(name, arity, cost, onnx, slope, domain, value, gpu) gpu,
#include "formula/primitives.inc"
  };
  if (compute == Dtype::int64 && !integer_pattern(primitive).empty()) return integer_pattern(primitive);
  return patterns[static_cast<std::size_t>(primitive)];
}

std::string expression(const Tape::Step& step, Dtype compute) {
  if (!step.primitive) {
    const auto bits = static_cast<std::uint64_t>(Call({}, nullptr, compute).scalar(step.constant).words[0]);
    return format("SCALAR((i64){:#x}); // {}", bits, step.constant);
  }
  std::array<std::string, 3> names;
  for (std::size_t i = 0; i < step.arguments.size(); ++i) names.at(i) = format("v{}", step.arguments[i]);
  const std::string_view text = pattern(*step.primitive, compute);
  if (!text.empty()) return fmt::format(fmt::runtime(text), names[0], names[1], names[2]) + ';';
  return format("{}({}{});", AnyFormula(*step.primitive).name(), names[0], names[1].empty() ? "" : ", " + names[1]);
}

}  // namespace

KernelText map_text(const Tape& tape, const Call& call) {
  std::string loads;
  std::string steps;
  std::size_t arrays = tape.results.size();
  std::size_t scalars = 0;
  for (std::size_t i = 0; i < tape.inputs; ++i) {
    if ((call.variant >> i & 1U) != 0) {
      steps += format("    const T v{} = SCALAR(p.scalars[{}]);\n", i, scalars++);
    } else {
      loads += format("    in[k][{0}] = load_a{1}(a{1} + at[k][{1}]);\n", i, arrays++);
      steps += format("    const T v{0} = in[k][{0}];\n", i);
    }
  }
  for (std::size_t i = 0; i < tape.steps.size(); ++i) {
    steps += format("    const T v{} = {}\n", tape.inputs + i, expression(tape.steps[i], call.compute));
  }
  for (std::size_t i = 0; i < tape.results.size(); ++i) {
    steps += format("    store_a{0}(a{0} + at[k][{0}], v{1});\n", i, tape.results[i]);
  }

  KernelText text;
  for (std::size_t i = 0; i < arrays; ++i) text.arrays += format("a{} ", i);
  text.arrays += "fault";
  text.helpers = format(
      "#define ITEMS {}\n#define RANK {}\n#define ARRAYS {}\n#define INPUTS {}\n"
      "typedef struct {{ u64 size, inverse; i64 steps[ARRAYS]; }} Axis;",
      map_items, map_rank(arrays), arrays, tape.inputs);
  text.fields = (scalars > 0 ? format("i64 scalars[{}]; ", scalars) : "") + "i64 count, rank; Axis axes[RANK];";
  text.body = format(map_body, loads, (call.variant & guarded_map) != 0 ? "  if (fault[0] != 0) return;\n" : "", steps);
  return text;
}

}  // namespace catena::gpu
