#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace catena::detail {

/// Returns the files in which this system may keep a library, such as "liblapack.so.3" for "lapack" and "3".
std::vector<std::string> library_files(std::string_view name, std::string_view version);

/// A library that is loaded at run time, so that a program starts without it. It is never unloaded.
class SharedLibrary {
 public:
  /// Loads the first of `files` that exists. If none loads, it throws a DeviceError with `title` and the reason.
  SharedLibrary(std::string_view title, const std::vector<std::string>& files);

  /// Returns the function of that name, or throws a DeviceError.
  template <class Pointer>
  Pointer find(const char* name) const {
    return reinterpret_cast<Pointer>(require(name));
  }
  /// Returns the function of that name, or null if neither the library nor its dependencies have it.
  void* look_up(const char* name) const noexcept;

  /// Loads `file` from the folder that holds the library with the function `neighbour`. A failure is ignored.
  /// Windows lacks this function.
  void load_beside(const char* neighbour, const std::string& file) const;

 private:
  static void* open_file(const std::string& file, std::string& reason);
  void* require(const char* name) const;

  std::string file_;
  void* handle_ = nullptr;
};

}  // namespace catena::detail

#define CATENA_QUOTE(text) #text
/// Declares a member with the name and type that the library's header gives a function, found in the member `library`.
/// Where the header renames a function by a macro, as in cuMemAlloc_v2, that name is the one looked up.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CATENA_IMPORT(name) decltype(&::name) name = library.find<decltype(&::name)>(CATENA_QUOTE(name))
