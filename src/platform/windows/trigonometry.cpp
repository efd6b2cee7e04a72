#include "platform/trigonometry.hpp"

#include "platform/shared_library.hpp"

#ifdef __MINGW32__
const catena::detail::Trigonometry& catena::detail::Trigonometry::of_windows() {
  static const Trigonometry functions = [] {
    using Function = double (*)(double);
    const SharedLibrary library("the C runtime of Windows 10", {"ucrtbase.dll"});
    return Trigonometry{library.find<Function>("sin"), library.find<Function>("cos"), library.find<Function>("tan")};
  }();
  return functions;
}
#endif
