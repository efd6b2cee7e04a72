// The functions of PCRE2. Unless the build links it, it is loaded at first use, so that other programs need not have
// it.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "platform/shared_library.hpp"

#ifdef CATENA_WITH_LINKED_PCRE2
#define CATENA_FROM_PCRE2(name) decltype(&::name) name = ::name  // NOLINT(bugprone-macro-parentheses)
#else
#define CATENA_FROM_PCRE2(name) CATENA_IMPORT(name)
#endif

namespace catena::detail {

struct Pcre2 {
#ifndef CATENA_WITH_LINKED_PCRE2
  SharedLibrary library{"PCRE2, which tokenizers need and Debian's libpcre2-8-0 provides,",
                        library_files("pcre2-8", "0")};
#endif
  CATENA_FROM_PCRE2(pcre2_compile_8);
  CATENA_FROM_PCRE2(pcre2_jit_compile_8);
  CATENA_FROM_PCRE2(pcre2_code_free_8);
  CATENA_FROM_PCRE2(pcre2_match_8);
  CATENA_FROM_PCRE2(pcre2_match_data_create_8);
  CATENA_FROM_PCRE2(pcre2_match_data_free_8);
  CATENA_FROM_PCRE2(pcre2_get_ovector_pointer_8);
  CATENA_FROM_PCRE2(pcre2_get_error_message_8);

  static const Pcre2& get() {
    static const Pcre2 loaded;
    return loaded;
  }
  std::string message(int code) const {
    PCRE2_UCHAR8 text[256] = {};
    pcre2_get_error_message_8(code, text, sizeof text);
    return reinterpret_cast<const char*>(text);
  }
};

}  // namespace catena::detail
