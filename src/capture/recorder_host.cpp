// The part of the Recorder that follows the host's state: members, gradients, reports, generators and loss scales.
#include <catena/core/creation.hpp>

#include "autograd/gradient_sum.hpp"
#include "autograd/graph.hpp"
#include "autograd/observed_call.hpp"
#include "base/fail.hpp"
#include "base/registry_lock.hpp"
#include "capture/recorder.hpp"

namespace catena::detail::capture {
namespace {

StreamPlace state_of(const Generator& generator) { return {generator.seed(), generator.position()}; }

Generator& generator_at(Generator* given) { return given != nullptr ? *given : random::default_generator(); }

bool has_graph(const VariableBody* variable) {
  const NodeBody* const node = variable != nullptr ? existing_node(*variable) : nullptr;
  return node != nullptr && node->creator;
}

}  // namespace

void Recorder::refuse(const std::string& reason) {
  if (!refusal_.empty()) return;
  refusal_ = reason;
  if (thread_context.array_source != this) return;  // the step has ended
  if (const std::string* link = running_link_path(); link != nullptr && link->size() > 1) refusal_ += ", in " + *link;
  if (!trace().steps.back().stop)
    refusal_ += format(", after operation {}, {}", trace().steps.size() - 1, name_of(trace().steps.back()));
}

void Recorder::on_call(Link& link) {
  if (known_links_.contains(static_cast<DeviceResident*>(&link))) return;
  Slots members;
  list_members(link, members);
  for (const Slot& slot : members) {
    if (slot.kind == Slot::Kind::link) known_links_.insert(slot.address);
  }
  const auto lock = lock_registries();  // other threads may record the same model
  new_roots_.emplace_back(link);
}

Slots Recorder::present_members() const {
  Slots members;
  for (const LinkRef& root : roots_) {
    if (Link* link = root.find()) list_members(*link, members);
  }
  return members;
}

void Recorder::run_each_time(const char* name, const void* owner, std::function<void()> action) {
  add_stop(name, nullptr);
  trace().steps.back().signature = {std::bit_cast<std::int64_t>(owner)};
  stop_->action = std::move(action);
  {
    const Unrecorded hidden;
    const ScopedValue by_action(allocating_, Entry::Source::action);
    stop_->action();
  }
  // The action may do something else in a replay, so nothing that was learned before it counts any more.
  casts_ = {};
  scale_.reset();
  for (auto& [generator, expected] : generators_) expected = state_of(generator_at(generator));
  for (Gradient& gradient : gradients_) gradient = {};
  const Slots now = present_members();
  for (std::size_t i = 0; i < now.size() && argument_count_ + i < recorded_.expectations.size(); ++i) {
    if (now[i].body() != handle_of(members_[argument_count_ + i]).get())
      refuse(format("{} replaces a member of a link", name));
  }
}

void Recorder::add_stop(const char* name, const Variables* results) {
  const bool is_first = !stop_;
  Step step{.kind = name, .modes = thread_context.modes, .stop = stop_ = std::make_shared<Stop>()};
  if (is_first) generators_[nullptr] = state_of(random::default_generator());
  check_generators();
  for (const Variable& y : results != nullptr ? *results : Variables())
    deliver(step, {.kind = Delivery::Kind::result, .had_graph = y.defined() && y.requires_grad()},
            y.defined() ? y.array() : Array());
  deliver_members(step, results != nullptr);
  for (std::size_t i = 0; i < gradients_.size(); ++i) {
    if (!std::exchange(gradients_[i].has_changed, false)) continue;
    const auto slot = static_cast<int>(recorded_.expectations.size() + i);
    const VariableBody& variable = *slots_[static_cast<std::size_t>(slot)].variable();
    if (variable.grad_node) refuse("it leaves a gradient that has a graph of its own");
    const Array& wide = precise_gradient(variable);
    const bool has_fixed_scale = variable.grad.defined() && gradients_[i].scale == none;
    deliver(step,
            {.kind = Delivery::Kind::gradient,
             .slot = slot,
             .loss_scale = has_fixed_scale ? variable.loss_scale : 1,
             .scale = gradients_[i].scale},
            variable.grad, &wide != &variable.grad ? wide : Array());
  }
  for (const auto& [delivery, observed] : std::exchange(reports_, {}))
    deliver(step, delivery, observed.value, observed.weight);
  note_effects(step);
  trace().steps.push_back(std::move(step));
}

void Recorder::deliver(Step& step, Delivery delivery, const Array& value, const Array& second) {
  for (const auto& [array, position] : {std::pair(&value, &delivery.value), std::pair(&second, &delivery.second)}) {
    if (!array->defined()) continue;
    *position = static_cast<int>(step.uses.size());
    step.uses.push_back({view_of(*array)});
    if (const int buffer = step.uses.back().view.buffer; trace().is_temporary(buffer))
      trace().buffer(buffer).origin = Origin::output;
    entry_of(storage_of(*array)).is_known = false;  // the host may change it from now on
  }
  step.stop->deliveries.push_back(std::move(delivery));
}

void Recorder::deliver_members(Step& step, bool is_last) {
  const Slots now = present_members();
  const auto is_same = [](const Slot& a, const Slot& b) { return a.kind == b.kind && a.address == b.address; };
  const std::size_t count = recorded_.expectations.size() - argument_count_;
  const bool are_same = std::ranges::equal(now, std::span(slots_).subspan(argument_count_, count), is_same);
  if (!are_same) refuse("it changes which members a link has");
  for (std::size_t i = 0; i < now.size(); ++i) {
    const std::size_t slot = argument_count_ + i;
    const ArrayBody* const body = now[i].body();
    if (are_same && body == handle_of(members_[slot]).get()) continue;
    const Array array = body != nullptr ? Array(Ref<ArrayBody>::share(const_cast<ArrayBody*>(body))) : Array();
    const bool had_graph = has_graph(now[i].variable());
    if (now[i].kind == Slot::Kind::parameter) refuse("it gives a parameter a new array");
    if (!are_same) continue;
    deliver(step, {.kind = Delivery::Kind::member, .slot = static_cast<int>(slot), .had_graph = had_graph}, array);
    members_[slot] = array;
  }
  // A graph would keep the step's arrays alive.
  for (const Slot& slot : is_last&& refusal_.empty() && new_roots_.empty() ? now : Slots()) {
    if (slot.kind != Slot::Kind::variable || slot.body() == nullptr) continue;
    Variable& member = *static_cast<Variable*>(slot.address);
    if (entry_of(*slot.body()->storage).source != Entry::Source::step) continue;
    member = has_graph(slot.variable()) ? with_lost_graph(member.array()) : member.detach();
  }
}

void Recorder::on_gradient(VariableBody& variable, GradientUse use) {
  // A variable that the step has made goes with it.
  if (!variable.data.defined() || entry_of(storage_of(variable.data)).source == Entry::Source::step) return;
  const auto [place, is_new] = tracked_.try_emplace(&variable, gradients_.size());
  if (is_new) {
    const auto listed = std::span(slots_).first(recorded_.expectations.size());
    // A member variable may be replaced before its gradient is delivered.
    const auto holder = std::ranges::find_if(
        listed, [&](const Slot& slot) { return slot.kind != Slot::Kind::variable && slot.variable() == &variable; });
    Recorded::Tracked& tracked = recorded_.tracked.emplace_back();
    if (holder != listed.end()) tracked.slot = static_cast<int>(holder - listed.begin());
    if (holder == listed.end()) tracked.own = Variable(Ref<VariableBody>::share(&variable));
    const Slot gradient{Slot::Kind::gradient, &variable};
    if (use == GradientUse::clear || use == GradientUse::replace) {
      slots_.push_back(gradient);
      members_.emplace_back();
      extents_.emplace_back(0, 0);
    } else {
      if (variable.wide_grad.defined() || variable.grad_node)
        refuse("it adds to a 16-bit gradient, or to one with a graph, from an earlier call");
      tracked.gradient.emplace(gradient);
      add_slot(gradient);
    }
    gradients_.emplace_back();
  }
  if (use == GradientUse::read) return;
  Gradient& gradient = gradients_[place->second];
  const int scale = use == GradientUse::accumulate ? backward_scale_ : none;
  // The sum would need the ratio of two scales, which changes.
  if (use == GradientUse::accumulate && variable.grad.defined() &&
      (gradient.is_own ? gradient.scale != scale : trace().scales > 0))
    refuse("it adds gradients that have different loss scales");
  gradient = {true, scale, true};
}

// Drops the variables that only this recorder still holds. A plan relies on the others to keep their arrays.
void Recorder::forget_dead_variables() {
  for (Recorded::Tracked& tracked : recorded_.tracked) {
    if (!handle_of(tracked.own)) continue;
    if (handle_of(tracked.own).unique()) {
      tracked = {};
    } else {
      expect([variable = handle_of(tracked.own).get(),
              was = Expectation({Slot::Kind::parameter, handle_of(tracked.own).get()}), array = tracked.own.array()] {
        return handle_of(variable->data) == handle_of(array) && was.holds({Slot::Kind::parameter, variable});
      });
    }
  }
}

void Recorder::on_report(std::string_view key, const void* observer, const Observed& observed) {
  if (ReportScope::current() == reporter_)
    reports_.emplace_back(Delivery{.kind = Delivery::Kind::report, .key = std::string(key), .observer = observer},
                          observed);
}

void Recorder::check_generators() {
  for (const auto& [generator, expected] : generators_) {
    if (state_of(generator_at(generator)) != expected)
      refuse("it seeds, splits or shuffles with a random generator, which a replay cannot repeat");
  }
}

Generator Recorder::reserve(Reserve function, Generator* given, std::uint64_t blocks) {
  Generator* const chosen = given != &random::default_generator() ? given : nullptr;
  check_generators();
  const auto before = state_of(generator_at(chosen));
  const Generator start = function(given, blocks);
  generators_[chosen] = state_of(generator_at(chosen));
  // F::forget draws again from a copy of the generator, and gets the numbers of an earlier reservation.
  if (generators_[chosen] != before) {
    draws_[draw_starts_.emplace_back(state_of(start))] = trace().draws;
    stop_->reservations.push_back(
        {function, chosen, blocks, thread_context.modes.draws_alike || given != nullptr, trace().draws++});
  }
  return start;
}

// A generator that the step has made gives the same numbers each time, or else the next check finds a difference.
void Recorder::on_destroyed(const Generator& generator) noexcept {
  if (generators_.erase(const_cast<Generator*>(&generator)) == 0) return;
  std::set<int> own;
  for (Step& step : trace().steps) {
    if (!step.stop) continue;
    for (const Reservation& reservation : step.stop->reservations) {
      if (reservation.generator == &generator) own.insert(reservation.draw);
    }
    std::erase_if(step.stop->reservations,
                  [&](const Reservation& reservation) { return own.contains(reservation.draw); });
  }
  for (Step& step : trace().steps) {
    if (own.contains(step.draw)) fix_draw(step, draw_starts_[static_cast<std::size_t>(step.draw)]);
  }
  std::erase_if(draws_, [&](const auto& entry) { return own.contains(entry.second); });
}

void Recorder::on_loss_scale(const void* optimizer, std::function<double()> current) {
  if (!scale_ || scale_->optimizer != optimizer) scale_ = {optimizer, std::move(current)};
}

Array Recorder::scaled_seed(double scale, const Array& loss) {
  backward_scale_ = none;
  if (!scale_) return {};
  {
    const Unrecorded hidden;
    const ScopedValue<ArraySource*> plain(thread_context.array_source, nullptr);
    if (scale_->current() != scale) return {};
    if (!scale_->number.defined() || scale_->number.dtype() != loss.dtype() ||
        scale_->number.device() != loss.device()) {
      scale_->index = trace().scales++;
      scale_->number = full({}, scale, loss.dtype(), loss.device());
      entry_of(storage_of(scale_->number)).buffer = trace().add({.origin = Origin::number,
                                                                 .device = loss.device(),
                                                                 .bytes = scale_->number.nbytes(),
                                                                 .contents = scale_->number});
      stop_->scales.push_back({scale_->current, scale_->index, scale_->number});
    }
  }
  backward_scale_ = scale_->index;
  return scale_->number.reshape(loss.shape()).copy();
}

}  // namespace catena::detail::capture
