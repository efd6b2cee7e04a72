#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "base/fail.hpp"
#include "distributed/meeting.hpp"
#include "distributed/process.hpp"
#include "interfaces/team.hpp"

namespace catena::distributed {

/// An all-reduce in progress, either through host memory with MPI or directly between GPUs with NCCL.
class Transfer {
 public:
  /// `own` must be contiguous, and may be overwritten. If `direct` is null, the transfer goes through the host.
  Transfer(const Channel& channel, detail::Collectives* direct, const Array& own, detail::Combine how);

  bool is_done() { return request_.is_done(); }
  /// Waits, and returns the result on the device of `own`. `what` names the call in errors.
  Array finish(std::string_view what);

 private:
  Device device_;
  detail::Collectives* direct_;
  Array result_;
  Request request_;
};

/// This process's part in the MPI job, or in a group of its ranks. It offers collective calls on arrays of any device,
/// and starts each with a Meeting, which checks that all ranks make the same call.
class Job {
 public:
  /// The job of all ranks.
  static Job& world();
  /// A collective call that returns the group of the ranks with this `color`. No Job is ever destroyed.
  Job& split(int color, int key);

  /// The job as the rest of the library sees it.
  detail::Team& team() const noexcept { return *team_; }

  const Seat& seat() const noexcept { return seat_; }
  int rank() const noexcept { return seat_.rank; }
  int size() const noexcept { return seat_.size; }

  /// Throws an IndexError unless `number` is a rank. `role` names it in the message, as in "broadcast: the root".
  void check_rank(std::string_view role, int number) const {
    if (number < 0 || number >= size())
      detail::fail<IndexError>("{} is {} but there are {} ranks", role, number, size());
  }

  Meeting meet(std::string purpose, double number = 0, bool flag = false) const {
    return {calls_, size(), std::move(purpose), number, flag};
  }
  /// Holds a meeting, and returns the device's own collectives (NCCL) if all ranks can use them, or else null.
  detail::Collectives* meet_on(const Device& device, std::string purpose);

  Array allreduce(const Array& x, detail::Combine how);
  /// All-gather: returns every rank's array, stacked along a new first axis.
  Array stack(const Array& x);
  /// Overwrites x with the root's. x must be contiguous, with the same shape and dtype on all ranks.
  void broadcast(const Array& x, int root);
  /// Returns every rank's bytes, which may differ in length. `purpose` names the call in errors.
  std::vector<std::string> gather(std::string_view purpose, const std::string& bytes);
  /// Like `gather`, for a value of any type that the JSON library can convert.
  template <class Value>
  std::vector<Value> gather_values(std::string_view purpose, const Value& own) {
    std::string bytes;
    nlohmann::json::to_msgpack(own, bytes);
    std::vector<Value> all;
    all.reserve(static_cast<std::size_t>(size()));
    for (const std::string& theirs : gather(purpose, bytes))
      all.push_back(nlohmann::json::from_msgpack(theirs).get<Value>());
    return all;
  }

  /// Gradients have their own channel: they are sent whenever they are ready, so their order among the other calls
  /// differs between ranks.
  const Channel& gradient_channel() const noexcept { return gradients_; }
  /// The channel of transfers between two ranks.
  const Channel& pair_channel() const noexcept { return pairs_; }
  /// True while gradients may be travelling directly between GPUs. Other calls then go through the host.
  bool is_direct_way_taken = false;
  /// The number of examples that this rank's present loss is the mean of.
  double example_count = 1;
  /// How many optimizers have been made distributed. Messages name an optimizer by its number.
  int optimizer_count = 0;

 private:
  Job();
  Job(const Job& whole, int color, int key);
  void connect(detail::Collectives& collectives);
  std::unique_ptr<detail::Team> make_team();

  bool owns_mpi_ = start_mpi();
  Channel calls_;
  Channel gradients_;
  Channel pairs_;
  Seat seat_;
  std::unique_ptr<detail::Team> team_ = make_team();
  std::vector<std::unique_ptr<Job>> groups_;
  std::optional<detail::Collectives*> direct_;  // once it was tried; null if that failed
};

}  // namespace catena::distributed

/// Gives the rest of the library access to the private parts of a Communicator.
struct catena::detail::Communicators {
  static distributed::Job& job(const distributed::Communicator& communicator) noexcept { return *communicator.job_; }
};
