#include "capture/slots.hpp"

#include "autograd/record.hpp"
#include "base/fail.hpp"
#include "links/model/walk.hpp"

namespace catena::detail::capture {
namespace {

// It runs in each replay, so it allocates nothing. A tied member is therefore listed under each of its paths.
class MemberList final : public Visitor {
 public:
  explicit MemberList(Slots& slots) : slots_(slots) {}

  void on_resident(DeviceResident& resident) override {
    for (const Ancestor* ancestor = innermost_; ancestor != nullptr; ancestor = ancestor->outer) {
      if (ancestor->resident == &resident) return;
    }
    const Ancestor own{&resident, innermost_};
    const ScopedValue inside(innermost_, &own);
    slots_.push_back({Slot::Kind::link, &resident});
    Residents::visit(resident, *this);
  }

 private:
  struct Ancestor {
    const DeviceResident* resident;
    const Ancestor* outer;
  };

  void on_parameter(Parameter& parameter) override {
    slots_.push_back({Slot::Kind::parameter, handle_of(parameter).get()});
  }
  void on_array(Array& array) override { slots_.push_back({Slot::Kind::array, &array}); }
  void on_variable(Variable& variable) override { slots_.push_back({Slot::Kind::variable, &variable}); }

  Slots& slots_;
  const Ancestor* innermost_ = nullptr;
};

class StorageWithin final : public Storage {
 public:
  StorageWithin(Ref<Storage> whole, void* data, std::int64_t bytes)
      : Storage(data, bytes, access_of(*whole)), whole_(std::move(whole)) {
    if (whole_->is_exposed()) expose_for_ever();
  }

 private:
  static Access access_of(const Storage& whole) {
    if (whole.is_read_only()) return Access::read_only;
    return whole.is_borrowed() ? Access::borrowed : Access::owned;
  }

  Ref<Storage> whole_;
};

}  // namespace

VariableBody* Slot::variable() const noexcept {
  if (kind == Kind::parameter || kind == Kind::gradient) return static_cast<VariableBody*>(address);
  return kind == Kind::argument || kind == Kind::variable ? handle_of(*static_cast<Variable*>(address)).get() : nullptr;
}

const ArrayBody* Slot::body() const noexcept {
  if (kind == Kind::array) return handle_of(*static_cast<Array*>(address)).get();
  const VariableBody* const holder = variable();
  return holder != nullptr ? handle_of(kind == Kind::gradient ? holder->grad : holder->data).get() : nullptr;
}

void list_members(Link& link, Slots& slots) { MemberList(slots).on_resident(link); }

Expectation::Marks Expectation::Marks::of(const Slot& slot) noexcept {
  Marks marks{slot.kind};
  if (slot.kind == Slot::Kind::link || slot.kind == Slot::Kind::parameter) marks.identity = slot.address;
  if (slot.kind == Slot::Kind::link) marks.number = Residents::revision(*static_cast<DeviceResident*>(slot.address));
  const ArrayBody* const body = slot.body();
  if (body == nullptr) return marks;
  marks.is_exposed = body->storage->is_exposed();
  marks.is_read_only = body->storage->is_read_only();
  if (const VariableBody* variable = slot.variable()) {
    const NodeBody* const node = existing_node(*variable);
    marks.requires_grad = node != nullptr && node->requires_grad;
    if (slot.kind == Slot::Kind::gradient) {
      marks.number = variable->loss_scale;
      marks.is_exclusive =
          detail::is_exclusive(variable->grad) && !variable->grad_node && !variable->wide_grad.defined();
    }
  }
  return marks;
}

Expectation::Expectation(const Slot& slot) : marks_(Marks::of(slot)) {
  if (const ArrayBody* body = slot.body()) layout_ = {body->dtype, body->device, body->shape, body->strides};
}

bool Expectation::holds(const Slot& slot) const noexcept {
  const ArrayBody* const body = slot.body();
  return (body != nullptr ? layout_ && layout_->describes(*body) : !layout_) && Marks::of(slot) == marks_;
}

Ref<Storage> storage_within(Ref<Storage> whole, void* data, std::int64_t bytes) {
  return Ref<Storage>::adopt(new StorageWithin(std::move(whole), data, bytes));
}

Variable with_lost_graph(Array array) {
  const Variable source(array, {.requires_grad = true});
  const EnableBackprop recording;
  // The rule holds the source, because backward skips a rule whose inputs are gone.
  return Operation("static_graph", {&source})
      .record(std::move(array), retain_nothing, [source](BackwardContext& /*c*/) {
        fail<GradientError>(
            "backward has reached a variable from a static graph, which keeps no graph; call backward inside the step, "
            "and "
            "unchain_backward() for recurrent state, or detach() the variable");
      });
}

}  // namespace catena::detail::capture
