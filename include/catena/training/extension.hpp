#pragma once

#include <catena/training/trigger.hpp>
#include <exception>
#include <string>

namespace catena {

/// Extensions run from the highest priority to the lowest, so that what one reports is there for those that read.
namespace priority {
/// For those that report.
inline constexpr int writer = 300;
/// For those that change reports.
inline constexpr int editor = 200;
/// For those that read them.
inline constexpr int reader = 100;
/// For those that save.
inline constexpr int snapshot = -100;
}  // namespace priority

/// Work that a trainer does between steps.
class Extension {
 public:
  virtual ~Extension() = default;

  virtual void operator()(Trainer& trainer) = 0;
  /// Before the first step, and after any loading.
  virtual void initialize(Trainer& /*trainer*/) {}
  /// After the last step, if `Trainer::stop` was called.
  virtual void on_stop(Trainer& /*trainer*/) {}
  /// When a step or an extension has thrown.
  virtual void on_error(Trainer& /*trainer*/, const std::exception& /*error*/) {}
  /// After the last step, also if training failed.
  virtual void finalize(Trainer& /*trainer*/) {}
  /// Saves or loads its state.
  virtual void serialize(Serializer& /*serializer*/) {}

  /// By default the name of the class.
  virtual std::string default_name() const;
  /// When it runs, unless `Trainer::extend` is told otherwise.
  virtual Trigger default_trigger() const { return iterations(1); }
  /// The same for its place in the order.
  virtual int default_priority() const { return priority::reader; }

  /// Whether all that it does is to print or write. A distributed job then runs it on rank 0 alone, so it must not
  /// communicate.
  virtual bool is_output() const { return false; }

  /// The name that its trainer knows it by.
  const std::string& name() const noexcept { return name_; }

 protected:
  Extension() = default;
  Extension(const Extension&) = default;
  Extension& operator=(const Extension&) = default;

 private:
  friend class Trainer;

  std::string name_;
};

}  // namespace catena
