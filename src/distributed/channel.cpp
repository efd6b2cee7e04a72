#include "distributed/channel.hpp"

#include <array>
#include <chrono>
#include <climits>
#include <thread>

#include "array/storage.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

// MPI's counts are ints, so a large array goes in several parts.
template <class Start>
void in_parts(std::int64_t count, const Start& start) {
  constexpr std::int64_t most = std::int64_t{1} << 27;
  for (std::int64_t first = 0; first < count; first += most)
    start(first, static_cast<int>(std::min(most, count - first)));
}

MPI_Datatype mpi_type(Dtype dtype) {
  return code_in<MPI_Datatype>("MPI",
                               {{Dtype::int32, MPI_INT32_T},
                                {Dtype::int64, MPI_INT64_T},
                                {Dtype::float32, MPI_FLOAT},
                                {Dtype::float64, MPI_DOUBLE}},
                               dtype);
}

MPI_Op mpi_operation(Combine how) {
  if (how == Combine::sum) return MPI_SUM;
  return how == Combine::max ? MPI_MAX : MPI_MIN;
}

}  // namespace

void check_mpi(int result, std::string_view call) {
  if (result == MPI_SUCCESS) return;
  wire().is_broken = true;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  fail<CommunicationError>("{} failed: {}", call, text.data());
}

Wire& wire() noexcept {
  static constinit Wire only;
  return only;
}

Request::~Request() {
  if (parts_.empty()) return;
  wire().is_broken = true;
  // A collective operation cannot be cancelled and may still write to its buffers, so they are leaked on purpose.
  for (const Array& buffer : buffers_) Ref<ArrayBody>(handle_of(buffer)).release();
}

bool Request::is_done() {
  if (parts_.empty()) return true;
  int done = 0;
  check_mpi(MPI_Testall(static_cast<int>(parts_.size()), parts_.data(), &done, MPI_STATUSES_IGNORE), "MPI_Testall");
  if (done == 0) return false;
  parts_.clear();
  buffers_.clear();
  return true;
}

void Request::wait(std::string_view what, bool patient) {
  poll_until(what, [this] { return is_done(); }, patient);
}

void poll_until(std::string_view what, const std::function<bool()>& is_done, bool patient) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (waited.count() > wire().timeout_seconds) {
      wire().is_broken = true;
      fail<CommunicationError>(
          "a rank has not answered for {} seconds, in {}; if it is only slow, raise Communicator::set_timeout",
          wire().timeout_seconds, what);
    }
    if (patient && waited > 50ms) {
      std::this_thread::sleep_for(500us);
    } else if (waited > 100us) {
      std::this_thread::yield();
    }
  }
}

Channel::Channel() {
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &handle_), "MPI_Comm_dup");
  check_mpi(MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
}

Channel::Channel(const Channel& whole, int color, int key) {
  check_mpi(MPI_Comm_split(whole.handle_, color, key, &handle_), "MPI_Comm_split");
}

Request Channel::begin(const Array& own, const Array& result) const {
  if (is_inherited()) fail<CommunicationError>("the child of a fork is no rank, and cannot use MPI");
  if (wire().is_broken) fail<CommunicationError>("an earlier error has left the ranks out of step; end the program");
  if (own.defined()) wire().count(own);
  if (result.defined()) storage_of(result).raise_version();
  Request request;
  request.buffers_ = {own, result};
  return request;
}

// The result has its own buffer, because Open MPI never chooses its ring algorithm for an in-place all-reduce.
Request Channel::allreduce(const Array& own, const Array& result, Combine how) const {
  Request request = begin(own, result);
  in_parts(own.size(), [&](std::int64_t first, int count) {
    const std::int64_t offset = first * itemsize(own.dtype());
    check_mpi(MPI_Iallreduce(host_bytes(own) + offset, host_bytes(result) + offset, count, mpi_type(own.dtype()),
                             mpi_operation(how), handle_, &request.parts_.emplace_back()),
              "MPI_Iallreduce");
  });
  return request;
}

Request Channel::broadcast(const Array& x, int root) const {
  Request request = begin(x, x);
  in_parts(x.nbytes(), [&](std::int64_t first, int count) {
    check_mpi(MPI_Ibcast(host_bytes(x) + first, count, MPI_BYTE, root, handle_, &request.parts_.emplace_back()),
              "MPI_Ibcast");
  });
  return request;
}

Request Channel::send(const Array& x, int peer) const {
  Request request = begin(x, {});
  in_parts(x.nbytes(), [&](std::int64_t first, int count) {
    check_mpi(MPI_Isend(host_bytes(x) + first, count, MPI_BYTE, peer, 0, handle_, &request.parts_.emplace_back()),
              "MPI_Isend");
  });
  return request;
}

Request Channel::receive(const Array& x, int peer) const {
  Request request = begin({}, x);
  in_parts(x.nbytes(), [&](std::int64_t first, int count) {
    check_mpi(MPI_Irecv(host_bytes(x) + first, count, MPI_BYTE, peer, 0, handle_, &request.parts_.emplace_back()),
              "MPI_Irecv");
  });
  return request;
}

Request Channel::allgather(const Array& own, const Array& all) const {
  if (own.nbytes() > INT_MAX)
    fail<ValueError>("allgather: an array has {} bytes, but MPI takes under 2 GB", own.nbytes());
  Request request = begin(own, all);
  const auto count = static_cast<int>(own.nbytes());
  check_mpi(MPI_Iallgather(host_bytes(own), count, MPI_BYTE, host_bytes(all), count, MPI_BYTE, handle_,
                           &request.parts_.emplace_back()),
            "MPI_Iallgather");
  return request;
}

}  // namespace catena::distributed
