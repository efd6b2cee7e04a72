#pragma once

#include <catena/autograd/function_hook.hpp>
#include <iosfwd>
#include <map>

namespace catena {
namespace function_hooks {

/// Measures the time of each function. It waits for the device before and after each, which slows a GPU down.
class TimerHook : public FunctionHook {
 public:
  /// What one direction of a function has cost.
  struct Total {
    /// How often it ran.
    std::int64_t calls = 0;
    /// In all.
    double seconds = 0;
  };
  /// The same for both directions.
  struct Totals {
    /// Of the function.
    Total forward = {};
    /// Of its backward rule.
    Total backward = {};
  };

  /// By label.
  const std::map<std::string, Totals>& summary() const noexcept { return summary_; }
  /// In seconds.
  double total_time() const;
  /// A table with the slowest function first, on standard output by default.
  void print_report() const;
  void print_report(std::ostream& out) const;

  void forward_preprocess(const FunctionCall& call) override { start(call); }
  void forward_postprocess(const FunctionCall& call) override { stop(call, &Totals::forward); }
  void backward_preprocess(const FunctionCall& call) override { start(call); }
  void backward_postprocess(const FunctionCall& call) override { stop(call, &Totals::backward); }

 private:
  void start(const FunctionCall& call);
  void stop(const FunctionCall& call, Total Totals::* pass);

  std::map<std::string, Totals> summary_;
  double started_ = 0;
};

/// Prints each function, with the shape, dtype and range of what it takes and gives.
class PrintHook : public FunctionHook {
 public:
  /// On standard output.
  PrintHook();
  explicit PrintHook(std::ostream& out) noexcept : out_(&out) {}

  void forward_preprocess(const FunctionCall& call) override;
  void forward_postprocess(const FunctionCall& call) override;
  void backward_preprocess(const FunctionCall& call) override;
  void backward_postprocess(const FunctionCall& call) override;

 private:
  std::ostream* out_;
};

}  // namespace function_hooks

/// Until the end of the scope, the first function of this thread that gives a NaN throws, forward a ValueError and
/// backward a GradientError. The message names the function and its link. Every result is read, so it is slow.
class DebugMode {
 public:
  [[nodiscard]] DebugMode() noexcept;

 private:
  FunctionHookScope scope_;
};

}  // namespace catena
