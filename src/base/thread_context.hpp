// All that Catena keeps for each thread, apart from its memory pool and its default random generator.
#pragma once

#include <catena/core/config.hpp>

namespace catena {
class Error;
class FunctionNode;
class LinkHookScope;
class ReportScope;
}  // namespace catena

namespace catena::detail {

class ArraySource;
class CastCache;
class JournalScope;
class KernelObserver;
class Observer;
class Recording;
struct Rider;
class RunningModel;
class WorkLog;

/// The public modes and the library's own. A thread that works on behalf of another takes over that one's modes.
struct Modes : Config {
  /// If false, operations run their composites, and a device sends every matrix product to its vendor's library.
  bool fast_kernels = true;
  /// If false, fused layers are recorded as their parts, which an exporter knows.
  bool fuses_layers = true;
  /// True inside an optimizer's step, which a GPU skips after a failed check.
  bool updating = false;
  /// If false, CPU kernels run on this thread alone.
  bool uses_thread_pool = true;
  /// If true, all ranks of a distributed job draw the random numbers that a single process would.
  bool draws_alike = false;

  friend bool operator==(const Modes&, const Modes&) = default;
};

/// Each pointer to a scope names the newest one, which links to those before it. The struct has no destructor, so it
/// stays usable while a thread ends.
struct ThreadContext {
  Modes modes;

  KernelObserver* kernel_observer = nullptr;
  Observer* observer = nullptr;
  /// How many function hooks see the next call. It is 0 inside a function or a hook.
  int active_hooks = 0;
  /// Functions that wait to be destroyed, and whether that is under way.
  FunctionNode* dead_functions = nullptr;
  bool is_destroying_functions = false;

  RunningModel* running_model = nullptr;
  /// While a model runs, this gives a new error the path of the running link.
  void (*locate_error)(Error&) = nullptr;
  const LinkHookScope* link_hook = nullptr;
  int clones_under_way = 0;

  CastCache* cast_cache = nullptr;
  JournalScope* journal = nullptr;
  ReportScope* report_scope = nullptr;
  WorkLog* work_log = nullptr;

  /// These serve a static graph. array/recording.hpp and kernels/rider.hpp describe them.
  Recording* recording = nullptr;
  ArraySource* array_source = nullptr;
  Rider* rider = nullptr;
};

extern constinit thread_local ThreadContext thread_context;

/// `is_backprop_enabled` without a call, for the paths that every operation takes.
inline bool records_graph() noexcept { return thread_context.modes.enable_backprop; }

}  // namespace catena::detail
