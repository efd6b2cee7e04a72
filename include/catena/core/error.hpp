#pragma once

#include <exception>
#include <string>

namespace catena {

class Error;

namespace detail {
void set_link_path(Error& error, std::string path);
}  // namespace detail

/// Base of everything that Catena throws. `what()` reads "link path: operation: problem; remedy".
class Error : public std::exception {
 public:
  explicit Error(std::string message);

  const char* what() const noexcept override;
  /// The message without the link's path.
  const std::string& message() const noexcept { return message_; }
  /// The path of the link that was running, such as "/predictor/l2", or an empty string.
  const std::string& link_path() const noexcept { return link_path_; }

 private:
  friend void detail::set_link_path(Error& error, std::string path);

  std::string message_;
  std::string link_path_;
  std::string located_message_;
};

/// Thrown when a shape or an axis does not fit the operation.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// Thrown when an operation does not support a dtype, or its operands' dtypes differ.
class DtypeError : public Error {
 public:
  using Error::Error;
};

/// Thrown when a device is unavailable, or the operands are on different devices.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// Thrown when an index, a label or a key is out of range.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// Thrown when an argument has an unusable value, or an object is in the wrong state for the call.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// Thrown when a gradient is absent, cannot be computed or fails a check.
class GradientError : public Error {
 public:
  using Error::Error;
};

/// Thrown when a file cannot be read or written, or does not hold what was expected.
class FileError : public Error {
 public:
  using Error::Error;
};

/// Thrown when a device has too little memory for an allocation.
class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace catena
