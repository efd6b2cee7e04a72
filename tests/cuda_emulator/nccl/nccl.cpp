// NCCL on top of MPI. A transfer reads its operand at the call, and writes its result when the first stream joins.
#include <mpi.h>
#include <nccl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "cuda_emulator/machine.hpp"

namespace cuda_emulator {
namespace {

constexpr const char* known_id = "from rank 0";
MPI_Comm ranks = MPI_COMM_NULL;

struct Message {
  std::vector<std::byte> sent;
  std::vector<std::byte> received;
  MPI_Request request = MPI_REQUEST_NULL;
};

template <class Start>
ncclResult_t transfer(const char* name, const void* source, std::size_t sent, void* target, std::size_t received,
                      cudaStream_t stream, const Start& start) {
  std::fprintf(stderr, "NCCL emulator: %s\n", name);
  const std::byte* first = resolve(source, sent);
  const auto message = std::make_shared<Message>(Message{{first, first + sent}, std::vector<std::byte>(received)});
  start(*message);
  enqueue_beside(stream, [=] {
    MPI_Wait(&message->request, MPI_STATUS_IGNORE);
    std::memcpy(resolve(target, received), message->received.data(), received);
  });
  return ncclSuccess;
}

}  // namespace

extern "C" {

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "an emulated error"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "%s", known_id);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int size, ncclUniqueId id, int rank) {
  require_context();
  require(std::strcmp(id.internal, known_id) == 0, "the id is not rank 0's");
  MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
  int true_size = 0;
  int true_rank = 0;
  MPI_Comm_size(ranks, &true_size);
  MPI_Comm_rank(ranks, &true_rank);
  require(size == true_size && rank == true_rank, "the rank or the size is wrong");
  *communicator = nullptr;
  return std::getenv("CUDA_EMULATOR_SHARED_GPU") != nullptr ? ncclInvalidUsage : ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* source, void* target, std::size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t /*communicator*/, cudaStream_t stream) {
  require(op == ncclSum && (type == ncclFloat32 || type == ncclFloat64), "only sums of floats are emulated");
  const std::size_t bytes = count * (type == ncclFloat32 ? 4 : 8);
  return transfer("allreduce", source, bytes, target, bytes, stream, [&](Message& message) {
    MPI_Iallreduce(message.sent.data(), message.received.data(), static_cast<int>(count),
                   type == ncclFloat32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, ranks, &message.request);
  });
}

ncclResult_t ncclBroadcast(const void* source, void* target, std::size_t count, ncclDataType_t type, int root,
                           ncclComm_t /*communicator*/, cudaStream_t stream) {
  require(type == ncclUint8, "only bytes are emulated");
  return transfer("broadcast", source, count, target, count, stream, [&](Message& message) {
    message.received = message.sent;
    MPI_Ibcast(message.received.data(), static_cast<int>(count), MPI_BYTE, root, ranks, &message.request);
  });
}

ncclResult_t ncclAllGather(const void* source, void* target, std::size_t count, ncclDataType_t type,
                           ncclComm_t /*communicator*/, cudaStream_t stream) {
  require(type == ncclUint8, "only bytes are emulated");
  int size = 0;
  MPI_Comm_size(ranks, &size);
  return transfer("allgather", source, count, target, count * static_cast<std::size_t>(size), stream,
                  [&](Message& message) {
                    MPI_Iallgather(message.sent.data(), static_cast<int>(count), MPI_BYTE, message.received.data(),
                                   static_cast<int>(count), MPI_BYTE, ranks, &message.request);
                  });
}

}  // extern "C"
}  // namespace cuda_emulator
