#include "kernels/map_queue.hpp"

#include <algorithm>
#include <catena/core/warning.hpp>

#include "formula/tape.hpp"

namespace catena::detail {

MapQueue::MapQueue(bool is_wanted) : is_active_(is_wanted && thread_context.kernel_observer == nullptr) {
  if (is_active_) thread_context.kernel_observer = this;
}

MapQueue::~MapQueue() {
  if (!is_active_) return;
  thread_context.kernel_observer = nullptr;
  try {
    settle();
  } catch (const std::exception& error) {
    warn(std::string("some elementwise operations were not run: ") + error.what());
  }
}

bool MapQueue::defers(const KernelCall& call) {
  const std::string_view kind = call.kind;
  const bool converts = kind == "copy" && is_floating(call.reads[0].dtype()) && is_floating(call.writes[0].dtype());
  // Outside code may reach exposed memory at any time, or through a second storage.
  const auto suits = [&](const Array& x) {
    return !x.defined() || (x.device() == call.device && !storage_of(x).is_exposed() && x.dtype() != Dtype::float64);
  };
  if ((kind != "map" && !converts) || call.device.is_host() || !std::ranges::all_of(call.reads, suits) ||
      !std::ranges::all_of(call.writes, suits))
    return false;

  Held& held = held_.emplace_back(Held{call.writes});
  for (const Array& x : call.reads) held.arrays.push_back(x);
  auto scalar = call.scalars.begin();
  const AnyFormula formula = converts ? Formula::identity : *std::get<const AnyFormula*>(*scalar++);
  std::size_t earliest = 0;
  for (const Array& x : held.arrays) {
    const bool is_output = std::ssize(held.outputs) < call.writes.size();
    is_output ? held.outputs.push_back(&x)
              : held.inputs.push_back(x.defined() ? Operand(x) : Operand(*std::get<const Scalar*>(*scalar++)));
    if (x.defined())
      earliest = std::max(earliest, hazards_[&storage_of(x)].*(is_output ? &Hazards::write_from : &Hazards::read_from));
  }
  auto batch = std::find_if(
      batches_.begin() + static_cast<std::ptrdiff_t>(earliest), batches_.end(),
      [&](const Batch& other) { return &other.formula.tape() == &formula.tape() && other.device == call.device; });
  if (batch == batches_.end()) batch = batches_.insert(batch, {formula, call.device});
  batch->calls.push_back({held.outputs, held.inputs});

  const auto after = static_cast<std::size_t>(batch - batches_.begin()) + 1;
  for (const Array& x : call.reads) {
    if (x.defined()) hazards_[&storage_of(x)].write_from = std::max(hazards_[&storage_of(x)].write_from, after);
  }
  for (const Array& x : call.writes) hazards_[&storage_of(x)] = {after, after};
  return true;
}

void MapQueue::settle() {
  if (batches_.empty()) return;
  const Unrecorded hidden;
  const std::list<Held> held = std::exchange(held_, {});
  hazards_.clear();
  for (const Batch& batch : std::exchange(batches_, {})) backend_of(batch.device).map_each(batch.formula, batch.calls);
}

}  // namespace catena::detail
