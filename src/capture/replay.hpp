#pragma once

#include <catena/capture/static_graph.hpp>
#include <thread>

#include "capture/arguments.hpp"
#include "capture/passes.hpp"
#include "capture/recorded.hpp"
#include "kernels/rider.hpp"

namespace catena::detail::capture {

/// The memory for the temporary arrays on each device. All plans of a static graph share it.
using Arenas = std::vector<std::pair<Device, Ref<Storage>>>;

/// A recorded step, optimized and ready to run. replay.cpp runs its kernels, and replay_host.cpp its stops.
///
/// It has one array for each use of each step, and points them at their buffers' memory before a run. Those arrays do
/// not own their storage, so that pointing them elsewhere costs nothing and they keep nothing alive.
class Replay final : ArraySource, Immovable {
 public:
  Replay(Trace trace, const StaticGraphOptions& options);
  ~Replay() override;

  const Trace& trace() const noexcept { return trace_; }
  const MemoryPlan& memory() const noexcept { return memory_; }

  bool is_attached() const noexcept { return is_attached_; }
  /// Places the temporary buffers in arenas that are large enough. They stay in use until `detach`.
  void attach(const Arenas& arenas);
  void detach() noexcept;

  /// The slots must be those for which the recording applies. With `targets`, the results are written there.
  Variables run(const Slots& slots, const Arrays* targets);

 private:
  // The memory of a buffer during a run.
  struct Place {
    Ref<Storage> storage;
    std::int64_t base = 0;  // in bytes
    std::vector<std::pair<ArrayBody*, std::int64_t>> views;
    const Storage* pointed_at = nullptr;
    std::int64_t pointed_base = 0;
    Ref<Storage> spare;  // for the next output, if an array that it replaced was free
  };

  struct Call {
    const Step* step;
    std::vector<Array> arrays;
    std::optional<BoundArguments> arguments;
    std::vector<const ArrayBody*> lasting_writes;  // those that are not in the arena
    std::unique_ptr<Call> rider;
    const Array* shared = nullptr;
  };

  // Consecutive calls that a GPU can take as one graph.
  struct Piece {
    struct Captured {
      std::vector<std::uintptr_t> addresses;
      std::thread::id thread;
      std::unique_ptr<KernelGraph> graph;
      Arrays kept;
    };

    std::size_t begin;
    std::size_t end;
    std::vector<int> buffers;
    std::vector<Captured> captured = {};
    bool is_warm = false;
  };

  Call bound(const Step& step);
  void find_pieces();
  Place& place(int buffer) { return places_[static_cast<std::size_t>(buffer)]; }
  void point(int buffer, Storage* storage);
  void provide(ArrayBody& body) override;
  void run_steps(const Slots& slots, Variables& results);
  void run_call(Call& call);
  void run_kernel(Call& call);
  void run_piece(Piece& piece);

  void take_arrays(const Slots& slots);
  void run_stop(const Call& call, const Slots& slots, Variables& results);
  void deliver(const Call& call, const Delivery& delivery, const Slots& slots, Variables& results);
  void prepare_next_kernels(const Stop& stop);

  Trace trace_;
  MemoryPlan memory_;
  std::vector<Place> places_;
  std::vector<int> per_run_;     // the buffers that are inputs, outputs or external
  std::vector<int> successors_;  // by buffer: for an output, the slot whose array it replaces, or `none`
  std::vector<Call> calls_;
  std::vector<Piece> pieces_;
  bool is_attached_ = false;
  bool has_actions_ = false;

  std::vector<std::pair<std::uint64_t, std::uint64_t>> draws_;
  std::vector<std::pair<Array, Arrays>> stored_draws_;  // on each device with graphs: a table of them, and its rows
  std::vector<double> scales_;
  std::vector<std::uintptr_t> addresses_;
  const Step* running_ = nullptr;
  std::size_t next_allocation_ = 0;
  Arrays* kept_ = nullptr;
};

}  // namespace catena::detail::capture
