// Kernels are written in what C, OpenCL C and CUDA have in common. Each driver's dialect supplies the rest:
//
//   i8 ... u64                           integers
//   KERNEL, FUNCTION, GLOBAL, SHARED     qualifiers; LOCAL is that of a pointer to SHARED memory
//   GROUP_ID, LANE, BARRIER()            the thread's place, and its group
//   float_of, bits_of_float, double_of   between floats and their bits
//   float_of_half, half_of, claim, mul_high
//
// To that this file adds GROUP, VARIANT, WIDTH, UNROLL, the compute type T and SCALAR(word). For each array x it adds a
// pointer to its first element, the type Stored_x, the functions load_x(pointer) and store_x(pointer, value), and for
// WIDTH values load_n_x(pointer, values) and store_n_x(pointer, values).
#include <algorithm>
#include <sstream>

#include "backends/gpu/call.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"

namespace catena::gpu {
namespace {

constexpr std::string_view common_source = R"(
#define THREAD ((i64)GROUP_ID * GROUP + LANE)
#define LOWEST_I64 ((i64)((u64)1 << 63))

#define EACH_LANE UNROLL for (int l = 0; l < WIDTH; ++l)
#define ALIGNED(bytes) __attribute__((aligned(bytes)))

FUNCTION float float_of_bfloat(u16 h) { return float_of((u32)h << 16); }
FUNCTION u16 bfloat_of(float x) {
  const u32 bits = bits_of_float(x);
  return (u16)(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// The first report stays until the host has read it.
FUNCTION void report(GLOBAL i64* fault, i64 site, i64 position, i64 value, i64 size) {
  if (!claim((GLOBAL i32*)fault, (i32)site)) return;
  fault[1] = position;
  fault[2] = value;
  fault[3] = size;
}
)";

// Rounding to odd on the way keeps a double from being rounded twice when it becomes a 16-bit float.
constexpr std::string_view float64_source = R"(
FUNCTION float round_to_odd(double x) {
  const float nearest = (float)x;
  if (x != x || (double)nearest == x) return nearest;
  return float_of((bits_of_float(nearest) - (fabs((double)nearest) > fabs(x) ? 1 : 0)) | 1);
}
)";

// A formula's name is a user's text, which must not become code.
std::string plain_name(std::string_view name) {
  std::string plain(name);
  std::ranges::replace_if(plain, [](char c) { return c < ' ' || c > '~' || c == '\\' || c == '?'; }, ' ');
  return plain;
}

std::string_view gpu_name(Dtype dtype) { return entry_in("GPU source", &DtypeTraits::gpu, dtype); }

// A narrow float is stored as its bits, and converted by a pair of functions such as float_of_half and half_of.
std::string_view type_name(Dtype dtype) {
  if (!is_narrow_float(dtype)) return gpu_name(dtype);
  return itemsize(dtype) == 1 ? "u8" : "u16";
}

std::string load_expression(Dtype stored) {
  return is_narrow_float(stored) ? format("float_of_{}(s)", gpu_name(stored)) : "s";
}

// The store converts as the CPU does: a float becomes an integer by way of int64, and the lowest int64 if it does not
// fit.
std::string store_expression(const Call::Binding& binding) {
  if (binding.stored == Dtype::bool_) return "x != 0";
  if (is_narrow_float(binding.stored)) {
    return format("{}_of({})", gpu_name(binding.stored),
                  binding.loaded == Dtype::float64 ? "round_to_odd(x)" : "(float)x");
  }
  const bool truncates = is_integer(binding.stored) && is_floating(binding.loaded);
  return format("({}){}", type_name(binding.stored),
                truncates ? "(fabs(x) < 9223372036854775808.0f ? (i64)x : LOWEST_I64)" : "x");
}

std::string_view scalar_expression(Dtype compute) {
  if (compute == Dtype::int64) return "(word)";
  return compute == Dtype::float64 ? "double_of(word)" : "float_of((u32)(word))";
}

// The functions that load and store the array {0}, whose elements are {1} in memory and {2} in the kernel.
constexpr std::string_view element_access = R"(
typedef {1} Stored_{0};
FUNCTION {2} from_{0}({1} s) {{ return ({2}){3}; }}
FUNCTION {1} to_{0}({2} x) {{ return {4}; }}
FUNCTION {2} load_{0}(GLOBAL const {1}* p) {{ return from_{0}(*p); }}
FUNCTION void store_{0}(GLOBAL {1}* p, {2} x) {{ *p = to_{0}(x); }})";
constexpr std::string_view single_access = R"(
FUNCTION void load_n_{0}(GLOBAL const {1}* p, {2}* v) {{ EACH_LANE v[l] = from_{0}(p[l * {3}]); }}
FUNCTION void store_n_{0}(GLOBAL {1}* p, const {2}* v) {{ EACH_LANE p[l] = to_{0}(v[l]); }}
)";
constexpr std::string_view vector_access = R"(
typedef struct ALIGNED({3}) {{ {1} e[WIDTH]; }} Pack_{0};
FUNCTION void load_n_{0}(GLOBAL const {1}* p, {2}* v) {{
  const Pack_{0} pack = *(GLOBAL const Pack_{0}*)p;
  EACH_LANE v[l] = from_{0}(pack.e[l]);
}}
FUNCTION void store_n_{0}(GLOBAL {1}* p, const {2}* v) {{
  Pack_{0} pack;
  EACH_LANE pack.e[l] = to_{0}(v[l]);
  *(GLOBAL Pack_{0}*)p = pack;
}}
)";

std::string access_source(const std::string& name, const Call::Binding& binding, int width) {
  const std::string_view stored = type_name(binding.stored);
  const std::string_view loaded = type_name(binding.loaded);
  return format(element_access, name, stored, loaded, load_expression(binding.stored), store_expression(binding)) +
         (binding.access == Call::Access::vector
              ? format(vector_access, name, stored, loaded,
                       std::min<std::int64_t>(16, width * itemsize(binding.stored)))
              : format(single_access, name, stored, loaded, binding.access == Call::Access::repeated ? 0 : 1));
}

// A word of `sets` has the set's first group in its high half, and its size in the low one.
constexpr std::string_view set_choice = R"(
  u32 chosen = 0;
  UNROLL for (int k = 1; k < {0}; ++k) chosen += GROUP_ID >= (u32)(p.sets[k] >> 32) ? 1 : 0;
  i64 set = 0;
  switch (chosen) {{{1}
  }}
  const u32 set_begin = (GROUP_ID - (u32)(set >> 32)) * (32 * GROUP);
  const u32 set_end = (u32)set - set_begin < 32 * GROUP ? (u32)set : set_begin + 32 * GROUP;
  const i64 set_index = p.first_set + chosen, piece_index = p.first_piece + GROUP_ID;
)";

// Returns the kernel's parameters for its arrays, and the statements that define their pointers.
std::pair<std::string, std::string> pointer_source(const Call& call, const std::vector<std::string>& names) {
  std::string parameters;
  std::string pointers;
  std::string cases;
  for (int set = 0; set < std::max(call.sets, 1); ++set) {
    cases += format("\n    case {0}: set = p.sets[{0}];", set);
    for (int index = 0; const std::string& name : names) {
      parameters += format("GLOBAL {}* {}_block{}, ", type_name(call.bindings[index].stored), name, set);
      cases += format(" {0} = {0}_block{1};", name, set);
      if (set == 0) pointers += format("\n  GLOBAL Stored_{0}* {0} = {0}_block0 + p.offsets[{1}];", name, index);
      ++index;
    }
    cases += " break;";
  }
  return {parameters, call.sets > 0 ? pointers + format(set_choice, call.sets, cases) : pointers};
}

}  // namespace

std::string kernel_source(const Driver::Traits& traits, const Call& call, const KernelText& text) {
  std::string source =
      format("// {}\n#define GROUP {}\n#define VARIANT {}\n#define T_IS_{} 1\n#define FLOAT64 {}\n",
             plain_name(call.name), traits.group, call.variant, type_name(call.compute), traits.has_float64 ? 1 : 0);
  source += format("#define WIDTH {}\n", call.width);
  source += traits.unrolls ? "#define UNROLL _Pragma(\"unroll\")\n#define UNROLL_4 _Pragma(\"unroll 4\")\n"
                           : "#define UNROLL\n#define UNROLL_4\n";
  source.append(traits.dialect).append(common_source).append(traits.has_float64 ? float64_source : "");
  source +=
      format("\ntypedef {} T;\n#define SCALAR(word) {}\n", type_name(call.compute), scalar_expression(call.compute));

  std::vector<std::string> names;
  std::istringstream listed(text.arrays);
  for (const Call::Binding& binding : call.bindings) {
    listed >> names.emplace_back();
    source += access_source(names.back(), binding, call.width);
  }
  const auto [parameters, pointers] = pointer_source(call, names);
  const std::string fields =
      call.sets > 0 ? format("{} i64 first_set, first_piece, sets[{}];", text.fields, call.sets) : text.fields;
  return source + format(
                      "{}\ntypedef struct {{ i64 offsets[{}]; {} }} Words;\n"
                      "typedef char the_host_sends_these_words[sizeof(Words) == 8 * {} ? 1 : -1];\n\n"
                      "KERNEL run({}const Words p) {{{}{}}}\n",
                      text.helpers, call.bindings.size(), fields, call.words.size(), parameters, pointers, text.body);
}

}  // namespace catena::gpu
