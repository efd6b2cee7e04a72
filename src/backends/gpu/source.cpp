// Kernels are written in what C, OpenCL C and CUDA have in common. Each driver's dialect supplies the rest:
//
//   i8 ... u64                           integers
//   KERNEL, FUNCTION, GLOBAL, SHARED     qualifiers
//   GROUP_ID, LANE, BARRIER()            the thread's place, and its group
//   float_of, bits_of_float, double_of   between floats and their bits
//   load_half, store_half, claim, mul_high
//
// To that this file adds GROUP, VARIANT, UNROLL, the compute type T, SCALAR(word), and for each array x a pointer to
// its first element and the functions load_x(pointer) and store_x(pointer, value).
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

FUNCTION float load_bfloat(GLOBAL const u16* p) { return float_of((u32)*p << 16); }
FUNCTION void store_bfloat(GLOBAL u16* p, float x) {
  const u32 bits = bits_of_float(x);
  *p = (u16)(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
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

// A narrow float is stored as its bits, and converted by a pair of functions such as load_half and store_half.
std::string_view type_name(Dtype dtype) {
  if (!is_narrow_float(dtype)) return gpu_name(dtype);
  return itemsize(dtype) == 1 ? "u8" : "u16";
}

std::string load_expression(Dtype stored) {
  return is_narrow_float(stored) ? format("load_{}(p)", gpu_name(stored)) : "*p";
}

// The store converts as the CPU does: a float becomes an integer by way of int64, and the lowest int64 if it does not
// fit.
std::string store_statement(const Call::Binding& binding) {
  if (binding.stored == Dtype::bool_) return "*p = x != 0";
  if (is_narrow_float(binding.stored)) {
    return format("store_{}(p, {})", gpu_name(binding.stored),
                  binding.loaded == Dtype::float64 ? "round_to_odd(x)" : "(float)x");
  }
  const bool truncates = is_integer(binding.stored) && is_floating(binding.loaded);
  return format("*p = ({}){}", type_name(binding.stored),
                truncates ? "(fabs(x) < 9223372036854775808.0f ? (i64)x : LOWEST_I64)" : "x");
}

std::string_view scalar_expression(Dtype compute) {
  if (compute == Dtype::int64) return "(word)";
  return compute == Dtype::float64 ? "double_of(word)" : "float_of((u32)(word))";
}

}  // namespace

std::string kernel_source(const Driver::Traits& traits, const Call& call, const KernelText& text) {
  std::string source =
      format("// {}\n#define GROUP {}\n#define VARIANT {}\n#define T_IS_{} 1\n#define FLOAT64 {}\n",
             plain_name(call.name), traits.group, call.variant, type_name(call.compute), traits.has_float64 ? 1 : 0);
  source += traits.unrolls ? "#define UNROLL _Pragma(\"unroll\")\n" : "#define UNROLL\n";
  source.append(traits.dialect).append(common_source).append(traits.has_float64 ? float64_source : "");
  source +=
      format("\ntypedef {} T;\n#define SCALAR(word) {}\n", type_name(call.compute), scalar_expression(call.compute));

  std::string parameters;
  std::string pointers;
  std::istringstream names(text.arrays);
  for (int index = 0; const Call::Binding& binding : call.bindings) {
    std::string name;
    names >> name;
    const std::string_view stored = type_name(binding.stored);
    source += format(
        "FUNCTION {0} load_{1}(GLOBAL const {2}* p) {{ return ({0}){3}; }}\n"
        "FUNCTION void store_{1}(GLOBAL {2}* p, {0} x) {{ {4}; }}\n",
        type_name(binding.loaded), name, stored, load_expression(binding.stored), store_statement(binding));
    parameters += format("GLOBAL {}* {}_block, ", stored, name);
    pointers += format("\n  GLOBAL {0}* const {1} = {1}_block + p.offsets[{2}];", stored, name, index++);
  }
  return source + format(
                      "{}\ntypedef struct {{ i64 offsets[{}]; {} }} Words;\n"
                      "typedef char the_host_sends_these_words[sizeof(Words) == 8 * {} ? 1 : -1];\n\n"
                      "KERNEL run({}const Words p) {{{}{}}}\n",
                      text.helpers, call.bindings.size(), text.fields, call.words.size(), parameters, pointers,
                      text.body);
}

}  // namespace catena::gpu
