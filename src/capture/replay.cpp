#include "capture/replay.hpp"

#include <memory>

#include "array/layout.hpp"
#include "base/fail.hpp"

namespace catena::detail::capture {
namespace {

ArrayBody& mutable_body(const Array& array) { return *handle_of(array); }

// Points an array at a storage without making it an owner. The storage that it pointed at may have been freed, so the
// old Ref must be neither destroyed nor released: this constructs the new one over it.
void lend(Storage* storage, ArrayBody& body) { std::construct_at(&body.storage, Ref<Storage>::adopt(storage)); }

}  // namespace

Replay::Replay(Trace trace, const StaticGraphOptions& options) : trace_(std::move(trace)) {
  is_real_time = options.real_time;
  drop_unused(trace_);
  fold_constants(trace_);
  fuse(trace_);
  if (options.recompute) {
    recompute(trace_);
    fuse(trace_);
    drop_unused(trace_);
  }
  finish_fusion(trace_);
  attach_riders(trace_);
  stage_for_graphs(trace_);
  memory_ = plan_memory(trace_);

  places_.resize(trace_.buffers.size());
  draws_.resize(static_cast<std::size_t>(trace_.draws));
  scales_.resize(static_cast<std::size_t>(trace_.scales));
  calls_.reserve(trace_.steps.size());
  for (const Step& step : trace_.steps) calls_.push_back(bound(step));
  for (int i = 0; i < std::ssize(places_); ++i) {
    Buffer& buffer = trace_.buffer(i);
    if (place(i).views.empty()) {
      buffer.contents = Array();
    } else if (buffer.contents.defined()) {
      place(i).storage = body_of(buffer.contents).storage;
      point(i, place(i).storage.get());
    } else if (buffer.origin != Origin::temporary) {
      per_run_.push_back(i);
    }
  }
  // An output may take the memory of the array that it replaces, unless an action runs while it is half written.
  successors_.assign(places_.size(), none);
  const std::vector<Lifetime> lives = lifetimes(trace_);
  for (int index = 0, last_stop = 0; const Step& step : trace_.steps) {
    for (const Delivery& delivery : step.stop ? step.stop->deliveries : std::vector<Delivery>()) {
      if (delivery.value == none || delivery.slot == none) continue;
      const auto buffer = static_cast<std::size_t>(step.uses[static_cast<std::size_t>(delivery.value)].view.buffer);
      if (lives[buffer].first > last_stop && std::ranges::count(successors_, delivery.slot) == 0)
        successors_[buffer] = delivery.slot;
    }
    if (step.stop) last_stop = index;
    has_actions_ = has_actions_ || (step.stop && step.stop->action);
    ++index;
  }
  find_pieces();
}

Replay::~Replay() {
  for (const Place& memory : places_) {
    for (const auto& [body, offset] : memory.views) lend(nullptr, *body);
  }
}

Replay::Call Replay::bound(const Step& step) {
  Call call{&step, {}, {}, {}, {}};
  call.arrays.reserve(step.uses.size());
  for (const Use& use : step.uses) {
    const View& view = use.view;
    call.arrays.push_back(view.buffer != none ? make_view({}, view.dtype, view.device, view.shape, view.strides, 0)
                                              : Array());
    if (view.buffer == none) continue;
    place(view.buffer).views.emplace_back(&mutable_body(call.arrays.back()), view.offset);
    if (use.writes && !trace_.is_temporary(view.buffer)) call.lasting_writes.push_back(&body_of(call.arrays.back()));
    if (step.rider && call.shared == nullptr && use.writes != step.rider_leads) call.shared = &call.arrays.back();
  }
  if (!step.stop) call.arguments.emplace(step, call.arrays);
  if (step.rider) call.rider = std::make_unique<Call>(bound(*step.rider));
  return call;
}

void Replay::find_pieces() {
  constexpr std::size_t fewest_calls = 2;
  for (std::size_t begin = 0, end = 1; begin < calls_.size(); begin = end++) {
    const Device& device = trace_.steps[begin].device;
    const auto belongs = [&](std::size_t i) { return trace_.steps[i].only_queues && trace_.steps[i].device == device; };
    if (!belongs(begin) || !backend_of(device).has_graphs()) continue;
    while (belongs(end)) ++end;  // the last step is a stop
    if (end - begin < fewest_calls) continue;
    Piece& piece = pieces_.emplace_back(Piece{begin, end, {}});
    for (Call& call : std::span(calls_).subspan(begin, end - begin)) {
      for_each_use(*call.step, [&](const Use& use) { piece.buffers.push_back(use.view.buffer); });
      if (call.step->draw == none) continue;
      // A graph's arguments are fixed, so its kernels read their place in the stream of numbers from memory.
      auto stored = std::ranges::find(stored_draws_, device, [](const auto& entry) { return entry.first.device(); });
      if (stored == stored_draws_.end()) {
        stored = stored_draws_.emplace(stored, allocate({trace_.draws, 2}, Dtype::int64, device), Arrays());
        for (int i = 0; i < trace_.draws; ++i) stored->second.push_back(stored->first[i]);
      }
      call.arguments->draw->stored = stored->second[call.step->draw];
    }
    std::ranges::sort(piece.buffers);
    piece.buffers.erase(std::ranges::unique(piece.buffers).begin(), piece.buffers.end());
  }
}

void Replay::point(int buffer, Storage* storage) {
  Place& memory = place(buffer);
  if (memory.pointed_at == storage && memory.pointed_base == memory.base) return;
  memory.pointed_at = storage;
  memory.pointed_base = memory.base;
  for (const auto& [body, offset] : memory.views) {
    lend(storage, *body);
    body->offset = (memory.base + offset) / itemsize(body->dtype);
  }
}

void Replay::attach(const Arenas& arenas) {
  for (int i = 0; i < std::ssize(places_); ++i) {
    const std::int64_t offset = memory_.offsets[static_cast<std::size_t>(i)];
    if (offset == none) continue;
    const Buffer& buffer = trace_.buffer(i);
    const Ref<Storage>& arena = std::ranges::find(arenas, buffer.device, &Arenas::value_type::first)->second;
    // Each buffer gets a storage of its own, or kernels would take any two arrays for overlapping.
    const bool has_addresses = backend_of(buffer.device).has_addresses();
    place(i).storage =
        storage_within(arena, static_cast<std::byte*>(arena->data()) + (has_addresses ? offset : 0), buffer.bytes);
    place(i).base = has_addresses ? 0 : offset;
    point(i, place(i).storage.get());
  }
  is_attached_ = true;
}

void Replay::detach() noexcept {
  for (int i = 0; is_attached_ && i < std::ssize(places_); ++i) {
    if (trace_.is_temporary(i)) place(i).storage = nullptr;
  }
  is_attached_ = false;
}

// A kernel asks for the same arrays as when it was recorded, mostly in the same order.
void Replay::provide(ArrayBody& body) {
  const std::int64_t bytes = body.size * itemsize(body.dtype);
  const std::vector<Allocation>& known = running_->allocations;
  for (std::size_t tried = 0; tried < known.size(); ++tried) {
    const std::size_t index = (next_allocation_ + tried) % known.size();
    const Allocation& allocation = known[index];
    if (allocation.bytes != bytes || allocation.device != body.device) continue;
    const Place& memory = place(allocation.result != none ? allocation.result : allocation.share);
    if (allocation.result != none ? index < next_allocation_ : !memory.storage.unique()) continue;
    body.storage = memory.storage;
    body.offset = memory.base / itemsize(body.dtype);
    next_allocation_ = std::max(next_allocation_, index + 1);
    return;
  }
  body.storage = Storage::allocate(body.device, bytes);
  if (kept_ != nullptr) kept_->push_back(make_view(body.storage, Dtype::uint8, body.device, {bytes}, {1}, 0));
}

Variables Replay::run(const Slots& slots, const Arrays* targets) {
  // However the run ends, the plan lets go of the caller's arrays.
  const auto release = [this](Replay* /*self*/) {
    for (const int buffer : per_run_) place(buffer).storage = nullptr;
  };
  const std::unique_ptr<Replay, decltype(release)> releasing(this, release);
  take_arrays(slots);
  Variables results;
  run_steps(slots, results);
  for (int i = 0; targets != nullptr && i < results.size(); ++i) (*targets)[i].copy_from(results[i].array());
  // What nobody holds any more serves the next run.
  if (targets != nullptr) results.clear();
  for (const int buffer : per_run_) {
    Place& memory = place(buffer);
    if (!is_real_time || !memory.storage || !memory.storage.unique() || memory.storage->is_exposed()) continue;
    const Buffer& own = trace_.buffer(buffer);
    const auto heir =
        own.origin == Origin::output ? buffer : std::ranges::find(successors_, own.slot) - successors_.begin();
    if (own.origin != Origin::external && heir < std::ssize(places_) &&
        trace_.buffer(static_cast<int>(heir)).bytes == memory.storage->bytes() &&
        trace_.buffer(static_cast<int>(heir)).device == own.device &&
        trace_.buffer(static_cast<int>(heir)).origin == Origin::output)
      place(static_cast<int>(heir)).spare = memory.storage;
  }
  return results;
}

void Replay::run_steps(const Slots& slots, Variables& results) {
  const ScopedValue restored(thread_context.modes, thread_context.modes);
  auto piece = pieces_.begin();
  for (std::size_t i = 0; i < calls_.size();) {
    Call& call = calls_[i];
    if (call.step->stop) {
      thread_context.modes = call.step->modes;
      run_stop(call, slots, results);
      ++i;
    } else if (piece != pieces_.end() && piece->begin == i) {
      run_piece(*piece);
      i = (piece++)->end;
    } else {
      run_call(call);
      ++i;
    }
  }
}

void Replay::run_call(Call& call) {
  if (!call.rider) {
    run_kernel(call);
    return;
  }
  const BoundArguments& operands = *call.rider->arguments;
  Rider rider{*std::get<const AnyFormula*>(call.rider->step->arguments[0]), operands.outputs, operands.inputs,
              call.shared, call.step->rider_leads};
  {
    const ScopedValue offered(thread_context.rider, &rider);
    run_kernel(call);
  }
  if (!rider.is_taken) run_kernel(*call.rider);
  for (const ArrayBody* body : call.rider->lasting_writes) body->storage->raise_version();
}

void Replay::run_kernel(Call& call) {
  const Step& step = *call.step;
  thread_context.modes = step.modes;
  for (const ArrayBody* body : call.lasting_writes) body->storage->raise_version();
  if (step.draw != none)
    std::tie(call.arguments->draw->seed, call.arguments->draw->position) = draws_[static_cast<std::size_t>(step.draw)];
  running_ = &step;
  next_allocation_ = 0;
  Arrays made = [&] {
    const ScopedValue<ArraySource*> as_source(thread_context.array_source, this);
    return step.rerun(step.device, call.arguments->pointers());
  }();
  const std::span planned = std::span(call.arrays).last(step.results);
  const auto is_in_place = [](const Array& result, const Array& wanted) {
    return !wanted.defined() ||
           (result.defined() && body_of(result).storage == body_of(wanted).storage &&
            body_of(result).offset == body_of(wanted).offset && result.strides() == wanted.strides());
  };
  if (std::ranges::equal(made, planned, is_in_place)) return;
  // The values have sent the kernel another way. One result may lie in the place of another.
  if (made.size() != std::ssize(planned) || std::ranges::none_of(made, &Array::defined))
    fail<ValueError>("static_graph: {} does not take the values of this call, which are probably not finite",
                     name_of(step));
  for (Array& result : made) result = result.defined() ? result.copy() : result;
  for (int i = 0; const Array& wanted : planned) {
    if (wanted.defined()) wanted.copy_from(made[i]);
    if (kept_ != nullptr) kept_->push_back(made[i]);
    ++i;
  }
}

// The first run is a plain one, in which the kernels are compiled.
void Replay::run_piece(Piece& piece) {
  constexpr std::size_t most_graphs = 4;
  const std::span calls = std::span(calls_).subspan(piece.begin, piece.end - piece.begin);
  const auto run_all = [&] {
    for (Call& call : calls) run_call(call);
  };
  if (!std::exchange(piece.is_warm, true)) {
    run_all();
    return;
  }
  addresses_.clear();
  for (const int buffer : piece.buffers)
    addresses_.push_back(reinterpret_cast<std::uintptr_t>(place(buffer).pointed_at->data()) +
                         static_cast<std::uintptr_t>(place(buffer).base));
  const auto fits = [&](const Piece::Captured& known) {
    return known.addresses == addresses_ && known.thread == std::this_thread::get_id();
  };
  auto found = std::ranges::find_if(piece.captured, fits);
  if (found == piece.captured.end()) {
    Piece::Captured fresh{addresses_, std::this_thread::get_id(), nullptr, {}};
    const ScopedValue keeping(kept_, &fresh.kept);
    fresh.graph = backend_of(calls[0].step->device).capture(run_all);
    if (piece.captured.size() == most_graphs) piece.captured.pop_back();
    found = piece.captured.insert(piece.captured.begin(), std::move(fresh));
  }
  if (!found->graph) {
    run_all();
    return;
  }
  for (const Call& call : calls) {
    for (const ArrayBody* body : call.lasting_writes) body->storage->raise_version();
  }
  found->graph->launch();
}

}  // namespace catena::detail::capture
