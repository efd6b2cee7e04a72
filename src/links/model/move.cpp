// Moves a model to another device or dtype, wholly or not at all. All new arrays are made first, then the members are
// replaced, and the `on_move` callbacks run last. If one of those throws, the move is undone.
#include <unordered_map>
#include <vector>

#include "array/layout.hpp"
#include "base/fail.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/narrowing.hpp"
#include "links/model/parameter_body.hpp"
#include "links/model/walk.hpp"

namespace catena {
namespace detail {
namespace {

// A walk that can also visit the optimizer state that follows each parameter.
class StateWalk : public Walk {
 protected:
  void walk_followers(const Parameter& parameter) {
    for (const std::weak_ptr<DeviceResident>& follower : body_of(parameter).followers) {
      if (const std::shared_ptr<DeviceResident> state = follower.lock()) run(*state);
    }
  }
};

// What a move replaced, by the address of its replacement.
struct Replaced {
  std::unordered_map<const void*, Array> arrays;
  std::unordered_map<const void*, Variable> results;
  std::unordered_map<const DeviceResident*, Placement> placements;
};

// Puts the old members back. It walks the model again, because an `on_move` may have rearranged their containers.
class Undo final : public StateWalk {
 public:
  explicit Undo(const Replaced& replaced) : replaced_(replaced) {}

  std::vector<DeviceResident*> residents;  // members before their owners

 private:
  template <class Map, class T>
  static void restore(const Map& old, typename Map::key_type key, T& member) {
    if (const auto found = old.find(key); found != old.end()) member = found->second;
  }

  void on_parameter(Parameter& parameter) override { walk_followers(parameter); }
  void on_variable(Variable& variable) override { restore(replaced_.results, handle_of(variable).get(), variable); }
  void on_array(Array& array) override { restore(replaced_.arrays, handle_of(array).get(), array); }
  void leave(DeviceResident& resident) override {
    restore(replaced_.placements, &resident, Residents::placement(resident));
    residents.push_back(&resident);
  }

  const Replaced& replaced_;
};

class Move final : public StateWalk {
 public:
  explicit Move(const Placement& target) : target_(target) {}

  void apply(DeviceResident& root) {
    run(root);
    for (const auto& [member, array] : arrays_) *member = array;
    for (const auto& [member, variable] : results_) *member = variable;
    swap_leaves();
    for (const auto& [resident, placement] : changed_) Residents::placement(*resident) = placement;

    std::size_t started = 0;
    try {
      while (started < changed_.size()) Residents::on_move(*changed_[started++].first);
    } catch (...) {
      changed_.resize(started);
      undo(root);
      throw;
    }
  }

 private:
  // These two hold the new state before a swap, and the old state after it.
  struct Leaf {
    Variable variable;
    Array data;
    Array grad;
  };
  struct Lazy {
    Parameter parameter;
    Device device;
    Dtype dtype;
  };

  void swap_leaves() {
    for (Leaf& leaf : leaves_) {
      Leaf old{leaf.variable, leaf.variable.array(), handle_of(leaf.variable)->grad};
      leaf.variable.cleargrad();
      leaf.variable.set_array(leaf.data);
      handle_of(leaf.variable)->grad = leaf.grad;
      leaf = std::move(old);
    }
    for (Lazy& lazy : parameters_) {
      std::swap(body_of(lazy.parameter).lazy_device, lazy.device);
      std::swap(body_of(lazy.parameter).lazy_dtype, lazy.dtype);
    }
  }

  void undo(DeviceResident& root) {
    swap_leaves();
    Undo undo(replaced_);
    undo.run(root);
    for (DeviceResident* resident : undo.residents) {
      if (std::ranges::none_of(changed_, [&](const auto& entry) { return entry.first == resident; })) continue;
      try {
        Residents::on_move(*resident);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the caller gets the first error, which explains this one
      }
    }
  }

  void leave(DeviceResident& resident) override {
    const Placement old = Residents::placement(resident);
    const Placement now{target_.device ? target_.device : old.device, target_.dtype ? target_.dtype : old.dtype};
    if (now == old) return;
    changed_.emplace_back(&resident, now);
    replaced_.placements[&resident] = old;
  }

  void on_parameter(Parameter& parameter) override {
    if (!is_new(handle_of(parameter).get())) return;
    parameters_.push_back(
        {parameter, target_.device.value_or(parameter.device()), target_.dtype.value_or(parameter.dtype())});
    move_leaf(parameter);
    // Optimizer state stays in float32 beside 16-bit weights.
    const std::optional<Dtype> dtype = target_.dtype;
    if (dtype) target_.dtype = accumulator_dtype(*dtype);
    walk_followers(parameter);
    target_.dtype = dtype;
  }

  void on_variable(Variable& variable) override {
    if (!variable.defined() || is_in_place(variable.array())) return;
    if (variable.requires_grad() && !variable.creator_node()) {
      if (is_new(handle_of(variable).get())) move_leaf(variable);
    } else {
      // The member loses its graph, which leads to the weights on the old device. Other holders of the variable keep
      // it.
      results_.emplace_back(&variable, moved(variable.array()));
      replaced_.results[handle_of(results_.back().second).get()] = variable;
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
    return is_floating(array.dtype()) && target_.dtype && !is_fixed() ? member_dtype(*target_.dtype) : array.dtype();
  }

  bool is_in_place(const Array& array) const {
    return dtype_for(array) == array.dtype() && target_.device.value_or(array.device()) == array.device();
  }

  // Each array is moved once, so members that shared an array still share one afterwards.
  const Array& moved(const Array& array) {
    Array& result = moved_[&body_of(array)];
    if (result.defined()) return result;
    result = allocate_like(array, dtype_for(array), target_.device.value_or(array.device()));
    result.copy_from(array);
    if (result.dtype() != array.dtype()) warn_if_overflowed(format("to: {}", path()), array, result);
    replaced_.arrays[&body_of(result)] = array;
    return result;
  }

  Placement target_;
  std::unordered_map<const ArrayBody*, Array> moved_;
  std::vector<std::pair<Array*, Array>> arrays_;
  std::vector<std::pair<Variable*, Variable>> results_;
  std::vector<Leaf> leaves_;
  std::vector<Lazy> parameters_;
  std::vector<std::pair<DeviceResident*, Placement>> changed_;  // members before their owners
  Replaced replaced_;
};

}  // namespace

void Residents::move(DeviceResident& root, const Placement& target) {
  if (target.dtype && !is_floating(*target.dtype)) {
    fail<DtypeError>("to: a model can only be cast to a floating-point dtype, not {}", *target.dtype);
  }
  Move(target).apply(root);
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

DeviceResident& DeviceResident::to(const Array& like) {
  return is_floating(like.dtype()) ? to(like.device(), like.dtype()) : to(like.device());
}

DeviceResident& DeviceResident::to_gpu(int number) {
  if (number < 0) detail::fail<DeviceError>("to_gpu: there is no GPU {}; use to_cpu()", number);
  return to(get_device(number));
}

}  // namespace catena
