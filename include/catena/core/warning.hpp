#pragma once

#include <functional>
#include <string_view>

namespace catena {

/// Takes the text of a warning.
using WarningHandler = std::function<void(std::string_view message)>;

/// Sends the warnings of all threads to `handler`, which may throw, and returns the previous handler.
/// An empty handler, the default, prints to standard error.
WarningHandler set_warning_handler(WarningHandler handler);

/// Passes a message to the handler.
void warn(std::string_view message);

}  // namespace catena
