#include <catena/core/error.hpp>
#include <utility>

#include "base/thread_context.hpp"

namespace catena {

// The path is found now, because catching the error on its way to add it would cut a debugger's backtrace short.
Error::Error(std::string message) : message_(std::move(message)) {
  if (detail::thread_context.locate_error != nullptr) detail::thread_context.locate_error(*this);
}

const char* Error::what() const noexcept { return link_path_.empty() ? message_.c_str() : located_message_.c_str(); }

void detail::set_link_path(Error& error, std::string path) {
  error.located_message_ = path + ": " + error.message_;
  error.link_path_ = std::move(path);
}

}  // namespace catena
