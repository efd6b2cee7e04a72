// Moves between devices and dtypes. All new arrays are made first; only then is anything replaced.
#include <unordered_map>
#include <vector>

#include "core/elementwise.hpp"
#include "core/fail.hpp"
#include "links/parameter_body.hpp"
#include "links/walk.hpp"

namespace catena {
namespace detail {
namespace {

class Move final : public Walk {
 public:
  explicit Move(const Placement& target) : target_(target) {}

  void commit() {
    for (auto& [member, array] : arrays_) *member = std::move(array);
    for (auto& [member, variable] : results_) *member = std::move(variable);
    for (Leaf& leaf : leaves_) {
      leaf.variable.cleargrad();
      leaf.variable.set_array(std::move(leaf.data));
      leaf.variable.handle()->grad = std::move(leaf.grad);
    }
    for (const Parameter& parameter : parameters_) {
      body_of(parameter).lazy_device = target_.device.value_or(parameter.device());
      body_of(parameter).lazy_dtype = target_.dtype.value_or(parameter.dtype());
    }
    for (DeviceResident* resident : residents_) {
      Placement& placement = Residents::placement(*resident);
      if (target_.device) placement.device = target_.device;
      if (target_.dtype) placement.dtype = target_.dtype;
    }
  }

 private:
  struct Leaf {
    Variable variable;
    Array data;
    Array grad;
  };

  bool enter(DeviceResident& resident) override {
    residents_.push_back(&resident);
    return true;
  }

  void on_parameter(Parameter& parameter) override {
    if (!is_new(parameter.handle().get())) return;
    parameters_.push_back(parameter);
    move_leaf(parameter);
    // Optimizer state stays in float32 beside 16-bit weights.
    const std::optional<Dtype> dtype = target_.dtype;
    if (dtype) target_.dtype = accumulator_dtype(*dtype);
    for (const std::weak_ptr<DeviceResident>& follower : body_of(parameter).followers) {
      if (const std::shared_ptr<DeviceResident> state = follower.lock()) run(*state);
    }
    target_.dtype = dtype;
  }

  void on_variable(Variable& variable) override {
    if (!variable.defined() || is_in_place(variable.array())) return;
    if (variable.requires_grad() && !variable.creator_node()) {
      if (is_new(variable.handle().get())) move_leaf(variable);
    } else {
      // Its graph stays behind with whoever else holds it: it leads to weights that are no longer there.
      results_.emplace_back(&variable, moved(variable.array()));
    }
  }

  void on_array(Array& array) override {
    if (array.defined() && !is_in_place(array)) arrays_.emplace_back(&array, moved(array));
  }

  void move_leaf(const Variable& leaf) {
    if (!leaf.defined() || is_in_place(leaf.array())) return;
    leaves_.push_back({leaf, moved(leaf.array()), leaf.has_grad() ? moved(leaf.grad()) : Array()});
  }

  Dtype dtype_for(const Array& array) const {
    return is_floating(array.dtype()) ? target_.dtype.value_or(array.dtype()) : array.dtype();
  }

  bool is_in_place(const Array& array) const {
    return dtype_for(array) == array.dtype() && target_.device.value_or(array.device()) == array.device();
  }

  // Members that hold one array still do afterwards.
  const Array& moved(const Array& array) {
    Array& result = moved_[&array.body()];
    if (!result.defined()) result = array.astype(dtype_for(array)).to(target_.device.value_or(array.device()));
    return result;
  }

  Placement target_;
  std::unordered_map<const ArrayBody*, Array> moved_;
  std::vector<std::pair<Array*, Array>> arrays_;
  std::vector<std::pair<Variable*, Variable>> results_;
  std::vector<Leaf> leaves_;
  std::vector<Parameter> parameters_;
  std::vector<DeviceResident*> residents_;
};

}  // namespace

void Residents::move(DeviceResident& root, const Placement& target) {
  if (target.dtype && !is_floating(*target.dtype)) {
    fail<DtypeError>("to: a model can only be cast to a floating-point dtype, not {}", *target.dtype);
  }
  Move move(target);
  move.run(root);
  move.commit();
}

}  // namespace detail

DeviceResident& DeviceResident::to(const Device& device) {
  detail::Residents::move(*this, {.device = device});
  return *this;
}

DeviceResident& DeviceResident::to(Dtype dtype) {
  detail::Residents::move(*this, {.dtype = dtype});
  return *this;
}

DeviceResident& DeviceResident::to(const Device& device, Dtype dtype) {
  detail::Residents::move(*this, {device, dtype});
  return *this;
}

}  // namespace catena
