// The part of the Recorder that follows arrays and kernels.
#include "capture/recorder.hpp"

#include "array/layout.hpp"
#include "autograd/graph.hpp"
#include "autograd/observed_call.hpp"
#include "base/fail.hpp"
#include "base/registry_lock.hpp"
#include "capture/arguments.hpp"

namespace catena::detail::capture {
namespace {

std::weak_ptr<void> life_of(Storage& storage) {
  const auto lock = lock_registries();
  if (!storage.life) storage.life = std::make_shared<char>();
  return storage.life;
}

std::int64_t transfers_of(const Device& device) {
  const Counters& counters = backend_of(device).counters;
  return counters.uploads + counters.waits;
}

Array all_bytes(const ArrayBody& body) {
  return make_view(body.storage, Dtype::uint8, body.device, {body.storage->bytes()}, {1}, 0);
}

}  // namespace

Variables Recorder::run(const Function& function, const Variables& arguments) {
  recorded_.modes = thread_context.modes;
  recorded_.reports = reporter_ != nullptr;
  argument_count_ = static_cast<std::size_t>(arguments.size());
  Variables given = stand_ins(arguments);
  for (Variable& x : given) add_slot({Slot::Kind::argument, &x});
  for (const Slot& slot : present_members()) add_slot(slot);
  add_stop("start", nullptr);

  // A write to a stand-in must count as one to its argument, even if the step then throws.
  const auto pass_on_writes = [&] {
    for (int i = 0; i < given.size(); ++i) {
      if (given[i].defined() && !given[i].is(arguments[i]) && storage_of(given[i].array()).version() > 0)
        storage_of(arguments[i].array()).raise_version();
    }
  };
  Variables results;
  try {
    const ScopedValue<ArraySource*> as_source(thread_context.array_source, this);
    const ScopedValue<KernelObserver*> as_observer(thread_context.kernel_observer, this);
    const ScopedValue<Recording*> as_recording(thread_context.recording, this);
    // A copy that an earlier call has left in the cache would look like a constant.
    const ScopedValue own_casts(thread_context.cast_cache, thread_context.cast_cache != nullptr ? &casts_ : nullptr);
    results = function(given);
  } catch (...) {
    pass_on_writes();
    throw;
  }
  pass_on_writes();

  add_stop("end", &results);
  for (Variable& y : results) {
    if (y.defined()) y = y.requires_grad() ? with_lost_graph(y.array()) : y.detach();
  }
  forget_dead_variables();
  check_arrays();
  for (const LinkRef& link : new_roots_) {
    found_links_ = found_links_ || link.find() != nullptr;
    if (link.find() != nullptr) roots_.push_back(link);
  }
  return results;
}

// The step may also reach an argument's array through a capture. A storage of its own over the same memory tells the
// two apart. A variable that gets a gradient must stay itself.
Variables Recorder::stand_ins(const Variables& arguments) {
  std::map<const Storage*, Ref<Storage>> twins;
  for (const Variable& x : arguments) {
    if (x.defined() && x.requires_grad()) twins[&storage_of(x.array())] = body_of(x.array()).storage;
  }
  Variables given = arguments;
  for (Variable& x : given) {
    if (!x.defined()) continue;
    const ArrayBody& body = body_of(x.array());
    Ref<Storage>& twin = twins[body.storage.get()];
    if (!twin) twin = storage_within(body.storage, body.storage->data(), body.storage->bytes());
    if (twin != body.storage) x = make_view(twin, body.dtype, body.device, body.shape, body.strides, body.offset);
  }
  return given;
}

Recorder::Entry& Recorder::entry_of(Storage& storage) {
  const auto known = entries_.find(&storage);
  if (known != entries_.end() && !known->second.life.expired()) return known->second;
  return entries_[&storage] = {.source = Entry::Source::outside, .life = life_of(storage), .is_known = false};
}

void Recorder::add_slot(const Slot& slot) {
  const auto index = static_cast<int>(slots_.size());
  slots_.push_back(slot);
  if (slot.kind != Slot::Kind::gradient) recorded_.expectations.emplace_back(slot);
  if (slot.kind == Slot::Kind::link) known_links_.insert(slot.address);
  const ArrayBody* const body = slot.body();
  const bool may_change = slot.kind != Slot::Kind::gradient && body != nullptr;
  members_.push_back(may_change ? Array(Ref<ArrayBody>::share(const_cast<ArrayBody*>(body))) : Array());
  extents_.emplace_back(0, 0);
  if (body == nullptr) return;
  const auto [first, last] = Layout{body->dtype, body->device, body->shape, body->strides}.extent();
  extents_.back() = {byte_offset(*body) + first, byte_offset(*body) + last};
  Entry& entry = entry_of(*body->storage);
  if (entry.source == Entry::Source::outside && entry.buffer == none) {
    entry.source = Entry::Source::slot;
    entry.base = byte_offset(*body);
  } else if (entry.source == Entry::Source::slot) {
    recorded_.aliases.push_back({index, entry.slots[0], byte_offset(*body) - entry.base});
  } else if (entry.source == Entry::Source::outside) {
    refuse("it uses a gradient's array both through its variable and on its own");
  }
  entry.slots.push_back(index);
}

void Recorder::provide(ArrayBody& body) {
  body.storage = Storage::allocate(body.device, body.size * itemsize(body.dtype));
  body.storage->life = std::make_shared<char>();
  // A kernel that threw has not reached `after`.
  const bool is_in_kernel = allocating_ == Entry::Source::kernel && thread_context.recording == nullptr;
  Entry& entry = entries_[body.storage.get()] = {
      allocating_ == Entry::Source::kernel && !is_in_kernel ? Entry::Source::step : allocating_, body.storage->life};
  if (!is_in_kernel) return;
  const auto is_free = [&](const Allocation& earlier) {
    return earlier.bytes == body.storage->bytes() && earlier.device == body.device &&
           allocation_lives_[static_cast<std::size_t>(earlier.share)].expired();
  };
  std::vector<Allocation>& list = running_.allocations;
  const auto free = std::ranges::find_if(list, is_free);
  const int share = free != list.end() ? free->share : static_cast<int>(allocation_lives_.size());
  allocation_lives_.resize(std::max(allocation_lives_.size(), static_cast<std::size_t>(share) + 1));
  allocation_lives_[static_cast<std::size_t>(share)] = entry.life;
  entry.allocation = list.size();
  list.push_back({body.device, body.storage->bytes(), none, share});
}

View Recorder::view_of(const Array& array) {
  if (!array.defined()) return {};
  const ArrayBody& body = body_of(array);
  Entry& entry = entry_of(*body.storage);
  if (entry.source == Entry::Source::action) refuse("it uses an array that an optimizer or static_code has made");
  if (entry.buffer == none) {
    Buffer buffer{Origin::temporary, body.device, body.storage->bytes()};
    if (entry.source == Entry::Source::slot) {
      buffer = {Origin::input, body.device, 0, entry.slots[0]};
      buffer.is_argument = std::cmp_less(buffer.slot, argument_count_);
    } else if (entry.source == Entry::Source::outside) {
      buffer = {Origin::external, body.device, buffer.bytes, none, body.storage.get(), entry.life};
    }
    entry.buffer = trace().add(std::move(buffer));
  }
  if (entry.has_host_values) {
    const Unrecorded hidden;
    const ScopedValue<ArraySource*> plain(thread_context.array_source, nullptr);
    const std::int64_t bytes = body.storage->bytes();
    const int values = trace().add(
        {.origin = Origin::constant, .device = body.device, .bytes = bytes, .contents = all_bytes(body).copy()});
    trace().steps.push_back(
        copy_step(View::bytes_of(values, body.device, bytes), View::bytes_of(entry.buffer, body.device, bytes)));
    trace().steps.back().kind = "an array from the host";
    entry.has_host_values = body.storage->is_exposed();
  }
  const View view{Layout::of(array), entry.buffer, byte_offset(body) - entry.base};
  const auto covers = [&, range = view.extent()](int slot) {
    const auto& [first, last] = extents_[static_cast<std::size_t>(slot)];
    return first <= byte_offset(body) + range.first && byte_offset(body) + range.second <= last;
  };
  if (entry.source == Entry::Source::slot && body.size > 0 && std::ranges::none_of(entry.slots, covers))
    refuse("it uses more of an array than the argument or the member that is a view of it");
  return view;
}

void Recorder::before(const KernelCall& call) {
  if (allocating_ == Entry::Source::kernel) refuse("it catches an exception from a kernel");
  running_ = {.kind = call.kind,
              .device = call.device,
              .rerun = call.rerun,
              .modes = thread_context.modes,
              .place = running_link_path()};
  allocation_lives_.clear();
  const Draw* const draw = hold_arguments(call, [this](const Array& x) { return view_of(x); }, running_);
  has_draw_ = draw != nullptr;
  if (has_draw_) {
    const StreamPlace start(draw->seed, draw->position);
    draws_.contains(start) ? static_cast<void>(running_.draw = draws_.at(start)) : fix_draw(running_, start);
  }
  transfers_before_ = transfers_of(call.device);
  allocating_ = Entry::Source::kernel;
}

void Recorder::after(const KernelCall& call) {
  allocating_ = Entry::Source::step;
  running_.only_queues = !call.device.is_host() && transfers_of(call.device) == transfers_before_;
  if (call.results && std::ranges::none_of(*call.results, &Array::defined)) return;  // the kernel has declined
  bool is_known = !has_draw_;
  for (const Array& array : call.reads)
    is_known = is_known && (!array.defined() || entry_of(storage_of(array)).is_known);
  for (const Array& result : call.results.value_or(Arrays())) {
    Entry* const entry = result.defined() ? &entry_of(storage_of(result)) : nullptr;
    const bool is_new = entry != nullptr && entry->source == Entry::Source::kernel;
    if (is_new) entry->source = Entry::Source::step;
    running_.uses.push_back({view_of(result), !is_new, true});
    ++running_.results;
    if (is_new) running_.allocations[entry->allocation].result = entry->buffer;
  }
  for (const Array& array : call.writes) {
    if (array.defined()) entry_of(storage_of(array)).is_known &= is_known;
  }
  // An array that the kernel has kept, as in a cache, must not lie in the arena.
  std::erase_if(running_.allocations, [&](const Allocation& allocation) {
    return allocation.result == none && !allocation_lives_[static_cast<std::size_t>(allocation.share)].expired();
  });
  note_effects(running_);
  trace().steps.push_back(std::move(running_));
}

void Recorder::note_effects(Step& step) {
  for_each_use(step, [&](const Use& use) {
    step.only_queues = step.only_queues && use.view.device == step.device;
    const Origin origin = trace().buffer(use.view.buffer).origin;
    if (origin == Origin::input || origin == Origin::external)
      recorded_.shared.emplace_back(use.view.buffer, use.writes);
  });
}

void Recorder::on_host_access(const Array& array, bool may_write) {
  Entry& entry = entry_of(storage_of(array));
  if (entry.source == Entry::Source::step && entry.is_known) {
    entry.has_host_values = entry.has_host_values || may_write;
  } else if (entry.source == Entry::Source::outside && !may_write && !storage_of(array).is_exposed()) {
    expect_unchanged(array);
  } else {
    refuse(format("it {} an array of shape {} on the host", may_write ? "uses" : "reads", array.shape()));
  }
}

void Recorder::expect_unchanged(const Array& array) {
  Storage& storage = storage_of(array);
  expect([&storage, life = life_of(storage), version = storage.version()] {
    return !life.expired() && storage.version() == version && !storage.is_exposed();
  });
}

// Checks that no array crosses the border of the step, except through a slot or a delivery.
void Recorder::check_arrays() {
  casts_ = {};
  reports_.clear();
  members_.clear();
  for (const auto& [storage, entry] : entries_) {
    if (entry.source == Entry::Source::step && !entry.life.expired() &&
        (entry.buffer == none || trace().is_temporary(entry.buffer)))
      refuse(
          "an array that it makes is kept somewhere else than in its results or in a member of a link that it calls");
  }
  std::vector<std::pair<int, bool>>& shared = recorded_.shared;
  std::ranges::sort(shared, std::greater());
  shared.erase(std::ranges::unique(shared, {}, &std::pair<int, bool>::first).begin(), shared.end());
  for (const auto& [index, is_written] : shared) {
    if (trace().buffer(index).origin == Origin::external && trace().buffer(index).life.expired())
      refuse("it uses an array that comes from outside but does not outlive the call; pass it as an argument");
  }
  if (!std::ranges::all_of(recorded_.conditions, [](const auto& holds) { return holds(); }))
    refuse("it reads an array on the host, or a result that is cached for it, and also changes that array");
}

}  // namespace catena::detail::capture
