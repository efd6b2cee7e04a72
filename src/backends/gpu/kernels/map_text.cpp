// Turns a tape into the source of an elementwise kernel.
#include "backends/gpu/kernels/map_text.hpp"

#include "base/fail.hpp"

namespace catena::gpu {
namespace {

// `in` has the values of each array, and `out` those of each output. An item beyond the end repeats the thread's first,
// so that no branch keeps the loads apart.
constexpr std::string_view map_body = R"(
  const u32 first = (u32)GROUP_ID * (GROUP * ITEMS) + LANE;
  if (first >= (u32)p.count) return;
  i64 places[ITEMS][ARRAYS];
  T loaded[ITEMS][ARRAYS][WIDTH];
  UNROLL for (int k = 0; k < ITEMS; ++k) {
    u32 rest = first + k * GROUP < (u32)p.count ? first + k * GROUP : first;
    UNROLL for (int a = 0; a < ARRAYS; ++a) places[k][a] = 0;
    UNROLL for (int d = 0; d < RANK; ++d) {
      const bool is_last = d + 1 == (int)p.rank;
      const u32 outer = is_last ? 0 : (u32)((u64)rest * (u32)p.axes[d].inverse >> (u32)(p.axes[d].inverse >> 32));
      const u32 place = rest - outer * (u32)p.axes[d].size;
      UNROLL for (int a = 0; a < ARRAYS; ++a) places[k][a] += place * p.axes[d].steps[a];
      if (is_last) break;
      rest = outer;
    }
  }
#define AT(a) places[k][a]
  UNROLL for (int k = 0; k < ITEMS; ++k) { LOAD(loaded[k]) }
  GUARD
  UNROLL for (int k = 0; k < ITEMS; ++k) {
    if (first + k * GROUP >= (u32)p.count) break;
    T out[OUTPUTS][WIDTH];
    EACH_LANE { COMPUTE(loaded[k], l) }
    STORE
  }
)";

constexpr std::string_view sets_body = R"(
  GUARD
  T in[ARRAYS][WIDTH], out[OUTPUTS][WIDTH];
#define AT(a) (REPEATED >> a & 1 ? 0 : i)
  u32 i = set_begin + LANE * WIDTH;
  for (; i + WIDTH <= set_end; i += GROUP * WIDTH) {
    LOAD(in)
    EACH_LANE { COMPUTE(in, l) }
    STORE
  }
  for (; i < set_end; ++i) {
    LOAD_ONE(in)
    COMPUTE(in, 0)
    STORE_ONE
  }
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
    return format("SCALAR((i64){:#x}); /* {} */", bits, step.constant);
  }
  std::array<std::string, 3> names;
  for (std::size_t i = 0; i < step.arguments.size(); ++i) names.at(i) = format("v{}", step.arguments[i]);
  const std::string_view text = pattern(*step.primitive, compute);
  if (!text.empty()) return fmt::format(fmt::runtime(text), names[0], names[1], names[2]) + ';';
  return format("{}({}{});", AnyFormula(*step.primitive).name(), names[0], names[1].empty() ? "" : ", " + names[1]);
}

}  // namespace

KernelText map_text(const Tape& tape, const Call& call) {
  // Each of these is a macro of one line, except for the steps.
  std::string load = "#define LOAD(in)";
  std::string load_one = "#define LOAD_ONE(in)";
  std::string store = "#define STORE";
  std::string store_one = "#define STORE_ONE";
  std::string steps = "#define COMPUTE(in, l)";
  std::size_t arrays = tape.results.size();
  std::size_t scalars = 0;
  std::uint32_t repeated = 0;
  for (std::size_t i = 0; i < tape.inputs; ++i) {
    if ((call.variant >> i & 1U) != 0) {
      steps += format(" \\\n  const T v{} = SCALAR(p.scalars[{}]);", i, scalars++);
      continue;
    }
    if (call.bindings[static_cast<int>(arrays)].access == Call::Access::repeated) repeated |= 1U << arrays;
    load += format(" load_n_a{0}(a{0} + AT({0}), in[{0}]);", arrays);
    load_one += format(" in[{0}][0] = load_a{0}(a{0} + AT({0}));", arrays);
    steps += format(" \\\n  const T v{} = in[{}][l];", i, arrays++);
  }
  for (std::size_t i = 0; i < tape.steps.size(); ++i)
    steps += format(" \\\n  const T v{} = {}", tape.inputs + i, expression(tape.steps[i], call.compute));
  for (std::size_t i = 0; i < tape.results.size(); ++i) {
    steps += format(" \\\n  out[{}][l] = v{};", i, tape.results[i]);
    store += format(" store_n_a{0}(a{0} + AT({0}), out[{0}]);", i);
    store_one += format(" store_a{0}(a{0} + AT({0}), out[{0}][0]);", i);
  }

  KernelText text;
  for (std::size_t i = 0; i < arrays; ++i) text.arrays += format("a{} ", i);
  text.arrays += "fault";
  text.helpers = format(
      "#define ITEMS {}\n#define RANK {}\n#define ARRAYS {}\n#define OUTPUTS {}\n#define REPEATED {}\n#define GUARD "
      "{}\n{}\n{}\n{}\n{}\n{}\n"
      "typedef struct {{ u64 size, inverse; i64 steps[ARRAYS]; }} Axis;",
      map_items(arrays, call.width), map_rank(arrays), arrays, tape.results.size(), repeated,
      (call.variant & guarded_map) != 0 ? "if (fault[0] != 0) return;" : "", load, load_one, store, store_one, steps);
  text.fields = (scalars > 0 ? format("i64 scalars[{}]; ", scalars) : "") +
                (call.sets > 0 ? "" : "i64 count, rank; Axis axes[RANK];");
  text.body = call.sets > 0 ? sets_body : map_body;
  return text;
}

}  // namespace catena::gpu
