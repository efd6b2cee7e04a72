#include "distributed/job.hpp"

#include <algorithm>
#include <catena/core/creation.hpp>
#include <catena/core/warning.hpp>
#include <cmath>
#include <cstdlib>

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "base/fail.hpp"
#include "kernels/backend.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/narrowing.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

Array in_host_memory(const Array& x) { return x.device().is_host() ? x : x.to(Device()); }
Device host_side(const Device& device) { return device.is_host() ? device : Device(); }

void wait_for_devices(std::string_view what, const std::function<bool()>& is_done) { poll_until(what, is_done, false); }

// Runs a transfer between GPUs. If it fails, the other ranks' state is unknown, so the wire is marked as broken.
template <class Action>
void transfer_directly(const Action& action) {
  try {
    action();
  } catch (const DeviceError& error) {
    wire().is_broken = true;
    throw CommunicationError(std::string(error.message()));
  }
}

Request start_transfer(const Channel& channel, Collectives* direct, const Array& own, const Array& result,
                       Combine how) {
  if (direct == nullptr) return channel.allreduce(in_host_memory(own), result, how);
  wire().count(own);
  transfer_directly([&] { direct->allreduce(own, how); });
  return {};
}

bool is_nccl_allowed() {
  const char* setting = std::getenv("CATENA_NCCL");
  return setting == nullptr || std::string_view(setting) != "0";
}

}  // namespace

Transfer::Transfer(const Channel& channel, Collectives* direct, const Array& own, Combine how)
    : device_(own.device()),
      direct_(direct),
      result_(direct != nullptr ? own : empty(own.shape(), own.dtype(), host_side(device_))),
      request_(start_transfer(channel, direct, own, result_, how)) {}

Array Transfer::finish(std::string_view what) {
  if (direct_ != nullptr) transfer_directly([&] { direct_->join(); });
  request_.wait(what);
  return result_.to(device_);
}

Job& Job::world() {
  static auto* const job = new Job;  // never destroyed: the exit handler and static models use it
  return *job;
}

Job::Job() : seat_(take_seat(calls_)) {
  if (owns_mpi_) finalize_at_exit(calls_, seat_);
}

// A process has one NCCL communicator, which is the whole job's. So a group's arrays travel through the host.
Job::Job(const Job& whole, int color, int key)
    : calls_(whole.calls_, color, key),
      gradients_(calls_, 0, 0),
      pairs_(calls_, 0, 0),
      seat_(whole.seat_),
      direct_(nullptr) {
  MPI_Comm_rank(calls_.handle(), &seat_.rank);
  MPI_Comm_size(calls_.handle(), &seat_.size);
}

Job& Job::split(int color, int key) {
  // MPI takes no negative color, so each color is replaced by the first rank that has it.
  const std::vector<int> colors = gather_values("split", color);
  const auto first = static_cast<int>(std::ranges::find(colors, color) - colors.begin());
  return *groups_.emplace_back(new Job(*this, first, key));
}

Collectives* Job::meet_on(const Device& device, std::string purpose) {
  Collectives* own = backend_of(device).collectives();
  const bool is_usable =
      own != nullptr && size() > 1 && !is_direct_way_taken && direct_.value_or(own) == own && is_nccl_allowed();
  Meeting meeting = meet(std::move(purpose), 0, is_usable);
  if (!std::ranges::all_of(meeting.cards(), &Card::flag) || own == nullptr) return nullptr;
  if (!direct_) connect(*own);
  return direct_.value_or(nullptr);
}

// Sets up NCCL. Connecting waits for all ranks, so they first agree that each of them could load the library.
void Job::connect(Collectives& collectives) {
  direct_ = nullptr;
  const auto works_everywhere = [&](const std::function<void()>& step) {
    std::string failure;
    try {
      step();
    } catch (const DeviceError& error) {
      failure = format("rank {}: {}", rank(), error.what());
    }
    const std::vector<std::string> failures = gather("the start of NCCL", failure);
    const auto first = std::ranges::find_if_not(failures, &std::string::empty);
    if (first != failures.end() && rank() == 0)
      warn(format("arrays travel between the GPUs through the host, which is slower: {}", *first));
    return first == failures.end();
  };
  std::string address;
  if (!works_everywhere([&] { address = collectives.prepare(rank()); })) return;
  address = gather("the start of NCCL", address)[0];
  if (works_everywhere([&] { collectives.connect(address, rank(), size(), wait_for_devices); })) direct_ = &collectives;
}

Array Job::allreduce(const Array& x, Combine how) {
  constexpr std::array names{"sum", "maximum", "minimum"};
  const std::string what =
      format("allreduce ({}) of {} {}", names.at(static_cast<std::size_t>(how)), x.dtype(), x.shape());
  Collectives* direct = meet_on(x.device(), what);
  if (x.size() == 0) return x.copy();
  const Dtype wide = is_floating(x.dtype()) ? Dtype::float32 : Dtype::int32;
  // The maximum and minimum of MPI and NCCL may drop a NaN, on some ranks or on all. So a second row, which is 0
  // elsewhere, marks each NaN with 1 for a maximum or -1 for a minimum.
  const bool marks_nan = how != Combine::sum && is_floating(x.dtype());
  const Array own = empty({marks_nan ? 2 : 1, x.size()}, itemsize(x.dtype()) < 4 ? wide : x.dtype(), x.device());
  const Array elements = own[0];
  elements.reshape(x.shape()).copy_from(x);
  if (marks_nan) {
    const Array marks = own[1];
    map_into(Formula::equal, {&marks}, {elements, elements});
    map_into(Formula::select, {&marks}, {marks, 0.0, how == Combine::max ? 1.0 : -1.0});
  }
  const Array all = Transfer(calls_, direct, own, how).finish(what);
  const Array combined = marks_nan ? map(Formula::select, {all[1], std::nan(""), all[0]}) : all[0];
  Array result = combined.reshape(x.shape()).astype(x.dtype());
  if (how == Combine::sum && is_floating(x.dtype()))
    warn_if_overflowed("allreduce: the sum", combined.reshape(x.shape()), result);
  return result;
}

Array Job::stack(const Array& x) {
  const std::string what = format("allgather of {} {}", x.dtype(), x.shape());
  Collectives* direct = meet_on(x.device(), what);
  const Array own = x.contiguous();
  const Array all = empty(join(size(), x.shape()), x.dtype(), direct != nullptr ? x.device() : host_side(x.device()));
  if (x.size() > 0 && direct != nullptr) {
    wire().count(own);
    transfer_directly([&] {
      direct->allgather(own, all);
      direct->join();
    });
  } else if (x.size() > 0) {
    calls_.allgather(in_host_memory(own), all).wait(what);
  }
  return all.to(x.device());
}

void Job::broadcast(const Array& x, int root) {
  const std::string what = format("broadcast of {} {} from rank {}", x.dtype(), x.shape(), root);
  Collectives* direct = meet_on(x.device(), what);
  if (x.size() == 0) return;
  if (direct != nullptr) {
    wire().count(x);
    storage_of(x).raise_version();
    transfer_directly([&] {
      direct->broadcast(x, root);
      direct->join();
    });
    return;
  }
  const Array staged = rank() == root || x.device().is_host() ? in_host_memory(x) : empty(x.shape(), x.dtype());
  calls_.broadcast(staged, root).wait(what);
  if (rank() != root && !x.device().is_host()) x.copy_from(staged);
}

std::vector<std::string> Job::gather(std::string_view purpose, const std::string& bytes) {
  Meeting meeting = meet(std::string(purpose), static_cast<double>(bytes.size()));
  const std::span<const Card> cards = meeting.cards();
  const auto longest = static_cast<std::int64_t>(std::ranges::max(cards, {}, &Card::number).number);
  const Array own = zeros({longest}, Dtype::uint8);
  const Array all = empty({size(), longest}, Dtype::uint8);
  bytes.copy(reinterpret_cast<char*>(host_bytes(own)), bytes.size());
  if (longest > 0) calls_.allgather(own, all).wait(purpose);

  std::vector<std::string> texts;
  texts.reserve(cards.size());
  for (const char* next = reinterpret_cast<const char*>(host_bytes(all)); const Card& card : cards) {
    texts.emplace_back(next, static_cast<std::size_t>(card.number));
    next += longest;
  }
  return texts;
}

}  // namespace catena::distributed
