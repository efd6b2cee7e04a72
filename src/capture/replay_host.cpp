// The part of a Replay that deals with the host: it takes arrays from slots, and hands over what the step has made.
#include <catena/core/creation.hpp>
#include <catena/core/reporter.hpp>

#include "array/layout.hpp"
#include "autograd/backward_pass.hpp"
#include "autograd/graph.hpp"
#include "capture/replay.hpp"

namespace catena::detail::capture {
namespace {

// Returns the storage of a slot's array if nothing else can see it, and it suits the buffer.
Ref<Storage> free_storage(const Slot& slot, const Buffer& buffer) {
  if (slot.address == nullptr || slot.body() == nullptr || slot.body()->storage->is_exposed()) return {};
  const VariableBody* const variable = slot.variable();
  const auto part = slot.kind == Slot::Kind::gradient ? &VariableBody::grad : &VariableBody::data;
  const Array& array = variable != nullptr ? variable->*part : *static_cast<const Array*>(slot.address);
  const bool is_alone =
      slot.kind != Slot::Kind::variable || handle_of(*static_cast<const Variable*>(slot.address)).unique();
  return is_alone && is_exclusive(array) && array.device() == buffer.device && array.nbytes() == buffer.bytes
             ? body_of(array).storage
             : Ref<Storage>();
}

Variable as_variable(Array array, bool had_graph) {
  return had_graph ? with_lost_graph(std::move(array)) : Variable(std::move(array));
}

}  // namespace

// The inputs come first, so that no output takes the memory of one.
void Replay::take_arrays(const Slots& slots) {
  for (const int index : per_run_) {
    const Buffer& buffer = trace_.buffer(index);
    Place& memory = place(index);
    if (buffer.origin == Origin::input) {
      const Slot& slot = slots[static_cast<std::size_t>(buffer.slot)];
      const ArrayBody& body = *slot.body();
      // Only an action can take its array from a parameter, and an owner costs two atomic operations.
      if (slot.kind != Slot::Kind::parameter || has_actions_) memory.storage = body.storage;
      memory.base = byte_offset(body);
      point(index, body.storage.get());
    } else if (buffer.origin == Origin::external) {
      memory.storage = Ref<Storage>::share(buffer.storage);
      point(index, memory.storage.get());
    }
  }
  for (const int index : per_run_) {
    const Buffer& buffer = trace_.buffer(index);
    Place& memory = place(index);
    if (buffer.origin != Origin::output) continue;
    if (const int slot = successors_[static_cast<std::size_t>(index)]; slot != none)
      memory.storage = free_storage(slots[static_cast<std::size_t>(slot)], buffer);
    if (!memory.storage)
      memory.storage = memory.spare ? std::move(memory.spare) : Storage::allocate(buffer.device, buffer.bytes);
    point(index, memory.storage.get());
  }
}

void Replay::run_stop(const Call& call, const Slots& slots, Variables& results) {
  const Stop& stop = *call.step->stop;
  for (const Delivery& delivery : stop.deliveries) deliver(call, delivery, slots, results);
  if (stop.action) stop.action();
  prepare_next_kernels(stop);
}

void Replay::deliver(const Call& call, const Delivery& delivery, const Slots& slots, Variables& results) {
  const auto array_at = [&](int position) {
    if (position == none) return Array();
    const ArrayBody& body = body_of(call.arrays[static_cast<std::size_t>(position)]);
    return make_view(body.storage, body.dtype, body.device, body.shape, body.strides, body.offset);
  };
  Array value = array_at(delivery.value);
  if (delivery.kind == Delivery::Kind::result) {
    results.push_back(as_variable(std::move(value), delivery.had_graph));
    return;
  }
  if (delivery.kind == Delivery::Kind::report) {
    report_as_it_is(delivery.key, {std::move(value), array_at(delivery.second)}, delivery.observer);
    return;
  }
  const Slot& slot = slots[static_cast<std::size_t>(delivery.slot)];
  if (slot.kind == Slot::Kind::array) {
    *static_cast<Array*>(slot.address) = std::move(value);
  } else if (slot.kind == Slot::Kind::variable) {
    *static_cast<Variable*>(slot.address) = as_variable(std::move(value), delivery.had_graph);
  } else if (VariableBody* variable = slot.variable()) {
    variable->grad = std::move(value);
    variable->grad_node = nullptr;
    variable->loss_scale =
        delivery.scale != none ? scales_[static_cast<std::size_t>(delivery.scale)] : delivery.loss_scale;
    variable->wide_grad = array_at(delivery.second);
    if (variable->wide_grad.defined()) variable->wide_grad_version = storage_of(variable->grad).version();
  }
}

void Replay::prepare_next_kernels(const Stop& stop) {
  for (const Reservation& reservation : stop.reservations) {
    const ScopedValue as_recorded(thread_context.modes.draws_alike, reservation.draws_alike);
    const Generator start = reservation.function(reservation.generator, reservation.blocks);
    draws_[static_cast<std::size_t>(reservation.draw)] = {start.seed(), start.position()};
  }
  for (std::size_t i = 0; !stop.reservations.empty() && i < stored_draws_.size(); ++i)
    stored_draws_[i].first.copy_from(borrow(draws_.data(), {trace_.draws, 2}, Dtype::int64));
  for (const ScaleQuery& query : stop.scales) {
    const double scale = rounded_loss_scale({.loss_scale = query.current()}, query.number.dtype());
    scales_[static_cast<std::size_t>(query.scale)] = scale;
    query.number.fill(scale);
  }
}

}  // namespace catena::detail::capture
