#include "platform/processor.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace catena::detail {
namespace {

ProcessorExtensions ask_processor() {
  ProcessorExtensions found;
#if defined(__x86_64__)
  // These are bits of leaf 7 of CPUID, whose first subleaf gives the number of the last one.
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  const auto has = [](unsigned word, unsigned bit) { return (word >> bit & 1U) != 0; };
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return found;
  found.avx512_vnni = has(ecx, 11);
  found.amx_bf16 = has(edx, 22);
  if (eax == 0 || __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) == 0) return found;
  found.avx_vnni = has(eax, 4);
  found.avx512_bf16 = has(eax, 5);
#elif defined(__ARM_FEATURE_DOTPROD)
  found.neon_dot_product = true;
#elif defined(__aarch64__) && defined(__linux__)
  found.neon_dot_product = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return found;
}

}  // namespace

const ProcessorExtensions& processor_extensions() {
  static const ProcessorExtensions extensions = ask_processor();
  return extensions;
}

}  // namespace catena::detail
