#include "platform/class_name.hpp"

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#include <cstdlib>
#include <memory>

namespace catena::detail {

std::string class_name(const std::type_info& type) {
#if __has_include(<cxxabi.h>)
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                         std::free);
  const std::string name = demangled ? demangled.get() : type.name();
#else
  const std::string declared = type.name();  // MSVC's is readable, and starts with "class " or "struct "
  const std::string name = declared.substr(declared.find(' ') + 1);
#endif
  const std::size_t scope = name.rfind("::", name.find('<'));
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

}  // namespace catena::detail
