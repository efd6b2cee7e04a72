#include "backends/cuda/nccl.hpp"

#include <nccl.h>

#include <cstring>

#include "backends/cuda/arguments.hpp"
#include "core/fail.hpp"

namespace catena::cuda {
namespace {

struct NcclApi {
  detail::SharedLibrary library{"NCCL", toolkit_places("libnccl.so.2")};
  CATENA_IMPORT(ncclGetErrorString);
  CATENA_IMPORT(ncclGetUniqueId);
  CATENA_IMPORT(ncclCommInitRank);
  CATENA_IMPORT(ncclAllReduce);
  CATENA_IMPORT(ncclBroadcast);
  CATENA_IMPORT(ncclAllGather);
};

ncclDataType_t nccl_type(Dtype dtype) {
  if (is_floating(dtype)) return dtype == Dtype::float64 ? ncclFloat64 : ncclFloat32;
  return dtype == Dtype::int64 ? ncclInt64 : ncclInt32;
}

ncclRedOp_t nccl_operation(detail::Combine how) {
  if (how == detail::Combine::sum) return ncclSum;
  return how == detail::Combine::max ? ncclMax : ncclMin;
}

// The communicator is never destroyed: that would wait for ranks that may be dead.
class Nccl final : public detail::Collectives {
 public:
  Nccl(CUcontext context, CUstream work) : context_(context), work_(work) {}

  std::string prepare(int rank) override {
    nccl_ = std::make_unique<NcclApi>();
    const ContextScope scope(context_);
    check(api().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
    check(api().cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
    if (rank != 0) return {};
    ncclUniqueId id{};
    require(nccl_->ncclGetUniqueId(&id), "ncclGetUniqueId");
    return {id.internal, sizeof id.internal};
  }

  // NCCL takes the device of the current context.
  void connect(const std::string& root, int rank, int size) override {
    ncclUniqueId id{};
    root.copy(id.internal, sizeof id.internal);
    const ContextScope scope(context_);
    require(nccl_->ncclCommInitRank(&communicator_, size, id, rank), "ncclCommInitRank");
  }

  void allreduce(const Array& x, detail::Combine how) override {
    const ContextScope scope(context_);
    let_wait(stream_, work_);
    require(nccl_->ncclAllReduce(address(x), address(x), static_cast<std::size_t>(x.size()), nccl_type(x.dtype()),
                                 nccl_operation(how), communicator_, stream_),
            "ncclAllReduce");
  }

  void broadcast(const Array& x, int root) override {
    const ContextScope scope(context_);
    let_wait(stream_, work_);
    require(nccl_->ncclBroadcast(address(x), address(x), static_cast<std::size_t>(x.nbytes()), ncclUint8, root,
                                 communicator_, stream_),
            "ncclBroadcast");
  }

  void allgather(const Array& own, const Array& all) override {
    const ContextScope scope(context_);
    let_wait(stream_, work_);
    require(nccl_->ncclAllGather(address(own), address(all), static_cast<std::size_t>(own.nbytes()), ncclUint8,
                                 communicator_, stream_),
            "ncclAllGather");
  }

  void join() override {
    const ContextScope scope(context_);
    let_wait(work_, stream_);
  }

 private:
  // A wait refers to the event as it was last recorded, so one event serves all.
  void let_wait(CUstream waiting, CUstream awaited) const {
    check(api().cuEventRecord(event_, awaited), "cuEventRecord");
    check(api().cuStreamWaitEvent(waiting, event_, 0), "cuStreamWaitEvent");
  }

  void require(ncclResult_t result, std::string_view call) const {
    if (result != ncclSuccess)
      detail::fail<DeviceError>("NCCL: {} failed: {}", call, nccl_->ncclGetErrorString(result));
  }

  CUcontext context_;
  CUstream work_;
  CUstream stream_ = nullptr;
  CUevent event_ = nullptr;
  std::unique_ptr<NcclApi> nccl_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<detail::Collectives> make_nccl(CUcontext context, CUstream work) {
  return std::make_unique<Nccl>(context, work);
}

}  // namespace catena::cuda
