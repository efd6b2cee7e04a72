#pragma once

#include <catena/core/reporter.hpp>
#include <map>
#include <set>
#include <unordered_map>

#include "capture/recorded.hpp"
#include "kernels/cast_cache.hpp"

namespace catena::detail::capture {

/// A generator's seed and position.
using StreamPlace = std::pair<std::uint64_t, std::uint64_t>;

/// Makes a step draw from that place in every replay.
inline void fix_draw(Step& step, StreamPlace start) {
  step.draw = none;
  step.signature.insert(step.signature.end(),
                        {static_cast<std::int64_t>(start.first), static_cast<std::int64_t>(start.second)});
}

/// Runs a step once, for real, and records it. recorder.cpp follows the arrays, and recorder_host.cpp the host's state.
/// It owns none of the step's arrays, since an extra owner would change what autograd does in place.
class Recorder final : KernelObserver, Recording, ArraySource, Immovable {
 public:
  using Function = std::function<Variables(const Variables&)>;

  /// `roots` are the links that earlier recordings have seen. Their members are the step's slots.
  Recorder(std::vector<LinkRef>& roots, bool real_time) : roots_(roots) { is_real_time = real_time; }

  /// Returns the results, without their graph. It adds the links that are new to the roots.
  Variables run(const Function& function, const Variables& arguments);

  /// Why the recording is of no use, if it is not. A first call may have a reason that later ones lack.
  const std::string& refusal() const noexcept { return refusal_; }
  /// Whether it found links whose members it could not follow from the start.
  bool found_links() const noexcept { return found_links_; }
  Recorded take() && { return std::move(recorded_); }

 private:
  // What is known of a storage. It gets a buffer when a kernel first uses it.
  struct Entry {
    enum class Source : std::uint8_t { outside, slot, step, kernel, action };

    Source source;
    std::weak_ptr<void> life;
    int buffer = none;
    std::vector<int> slots = {};
    std::int64_t base = 0;         // the byte offset of the first slot's array
    bool is_known = true;          // whether its values follow from the step's code alone
    bool has_host_values = false;  // whether the host has written it since a kernel last used it
    std::size_t allocation = 0;    // among those of the running kernel
  };

  struct Gradient {
    bool has_changed = false;
    int scale = none;
    bool is_own = false;  // whether it was made since the last stop, or is absent
  };

  struct Scale {
    const void* optimizer;
    std::function<double()> current;
    int index = none;
    Array number = {};
  };

  void provide(ArrayBody& body) override;
  void before(const KernelCall& call) override;
  void after(const KernelCall& call) override;
  void on_host_access(const Array& array, bool may_write) override;
  void expect_unchanged(const Array& array) override;

  void refuse(const std::string& reason) override;
  void expect(std::function<bool()> condition) override { recorded_.conditions.push_back(std::move(condition)); }
  void run_each_time(const char* name, const void* owner, std::function<void()> action) override;
  Generator reserve(Reserve function, Generator* given, std::uint64_t blocks) override;
  void on_destroyed(const Generator& generator) noexcept override;
  void on_report(std::string_view key, const void* observer, const Observed& observed) override;
  void on_call(Link& link) override;
  void on_gradient(VariableBody& variable, GradientUse use) override;
  void on_loss_scale(const void* optimizer, std::function<double()> current) override;
  Array scaled_seed(double scale, const Array& loss) override;

  Trace& trace() noexcept { return recorded_.trace; }
  Entry& entry_of(Storage& storage);
  void add_slot(const Slot& slot);
  View view_of(const Array& array);
  void note_effects(Step& step);
  static Variables stand_ins(const Variables& arguments);
  void check_arrays();

  Slots present_members() const;
  void add_stop(const char* name, const Variables* results);
  void deliver_members(Step& step, bool is_last);
  void deliver(Step& step, Delivery delivery, const Array& value, const Array& second = {});
  void check_generators();
  void forget_dead_variables();

  std::vector<LinkRef>& roots_;
  std::vector<LinkRef> new_roots_;
  std::set<const void*> known_links_;
  bool found_links_ = false;
  std::string refusal_;
  Recorded recorded_;

  std::unordered_map<const Storage*, Entry> entries_;
  Entry::Source allocating_ = Entry::Source::step;
  Step running_{""};
  std::vector<std::weak_ptr<void>> allocation_lives_;  // of the running kernel, by share
  std::int64_t transfers_before_ = 0;
  bool has_draw_ = false;
  CastCache casts_;

  Slots slots_;
  std::size_t argument_count_ = 0;
  std::vector<std::pair<std::int64_t, std::int64_t>> extents_;  // of each slot's array in its storage, in bytes
  std::vector<Array> members_;                                  // each slot's array as of the last stop
  std::shared_ptr<Stop> stop_;
  std::unordered_map<const VariableBody*, std::size_t> tracked_;
  std::vector<Gradient> gradients_;
  const ReportScope* reporter_ = ReportScope::current();
  std::vector<std::pair<Delivery, Observed>> reports_;
  std::map<Generator*, StreamPlace> generators_;  // where each should be; null is the default one
  std::vector<StreamPlace> draw_starts_;
  std::map<StreamPlace, int> draws_;
  std::optional<Scale> scale_;
  int backward_scale_ = none;
};

}  // namespace catena::detail::capture
