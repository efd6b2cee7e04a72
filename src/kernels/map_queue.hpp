#pragma once

#include <list>
#include <unordered_map>

#include "kernels/launch.hpp"

namespace catena::detail {

/// Holds back the elementwise calls and conversions that this thread sends to a GPU, and passes on those with one
/// formula together, so that they can share launches. Any other kernel runs them first. An optimizer's step thus takes
/// a few launches for all parameters, while its rules and hooks know of one parameter at a time.
class MapQueue final : KernelObserver, Immovable {
 public:
  /// The queue holds nothing back if `is_wanted` is false, or if another observer must see each kernel.
  explicit MapQueue(bool is_wanted);
  /// Runs what is left, which is only the case after an exception.
  ~MapQueue() override;

  void settle() override;

 private:
  struct Held {
    Arrays arrays;  // the outputs, and then the inputs, with an undefined one for each scalar
    std::vector<const Array*> outputs = {};
    std::vector<Operand> inputs = {};
  };
  // Calls that do not depend on each other. A batch runs after all before it.
  struct Batch {
    AnyFormula formula;
    Device device;
    std::vector<MapCall> calls = {};
  };
  // How many batches must have run before a storage may be read, and before it may be written.
  struct Hazards {
    std::size_t read_from = 0;
    std::size_t write_from = 0;
  };

  bool defers(const KernelCall& call) override;
  void before(const KernelCall& /*call*/) override { settle(); }

  bool is_active_;
  std::list<Held> held_;
  std::vector<Batch> batches_;
  std::unordered_map<const Storage*, Hazards> hazards_;
};

}  // namespace catena::detail
