// Provides the real intrinsics, or SIMDe's if CATENA_EMULATE is defined. Code between CATENA_BEGIN_EXTENSION and
// CATENA_END_EXTENSION may use the named instructions. It must include no header of the standard library, whose inline
// functions other files would then share.
#pragma once

#include <hwy/base.h>

#include <cstring>

#include "backends/cpu/simd/extensions/extensions.hpp"

#ifdef CATENA_EMULATE
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#define CATENA_EXTENSIONS emulated
#define CATENA_BEGIN_EXTENSION(instructions)
#define CATENA_END_EXTENSION
#else
#define CATENA_EXTENSIONS native
#define CATENA_BEGIN_EXTENSION(instructions) HWY_PUSH_ATTRIBUTES(instructions)
#define CATENA_END_EXTENSION HWY_POP_ATTRIBUTES
#endif

#if defined(CATENA_FOR_X86) && defined(CATENA_EMULATE)
#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/dpbf16.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/setzero.h>
#include <simde/x86/avx512/storeu.h>
#define CATENA_HAS_EXTENSION
#elif defined(CATENA_FOR_X86) && defined(__x86_64__)
#include <immintrin.h>
#define CATENA_HAS_EXTENSION
#elif defined(CATENA_FOR_ARM) && defined(CATENA_EMULATE)
#include <simde/arm/neon/dot.h>
#include <simde/arm/neon/fma.h>
#include <simde/arm/neon/get_high.h>
#include <simde/arm/neon/get_low.h>
#include <simde/arm/neon/mull.h>
#include <simde/arm/neon/padal.h>
#include <simde/arm/neon/padd.h>
#define CATENA_HAS_EXTENSION
#elif defined(CATENA_FOR_ARM) && defined(__aarch64__)
#include <arm_neon.h>
#define CATENA_HAS_EXTENSION
#endif
