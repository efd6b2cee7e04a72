// Copies within a device, to it and from it. Only dense arrays are transferred, and the host does any conversion of
// dtype or layout.
#include "backends/gpu/gpu_backend.hpp"
#include "formula/tape.hpp"
#include "kernels/elementwise.hpp"

namespace catena::gpu {
namespace {

const Tape& identity_tape() {
  static const Tape& tape = record_formula("copy", 1, {formula_input(0)});
  return tape;
}

// Returns true if a plain copy of the bytes turns one array into the other.
bool have_one_layout(const Array& a, const Array& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && body_of(a).dense && body_of(b).dense &&
         is_laid_out_in(a, memory_order(b));
}

std::int64_t byte_offset(const Array& x) { return body_of(x).offset * itemsize(x.dtype()); }

}  // namespace

void GpuBackend::copy(const Array& source, const Array& target) {
  if (source.device().is_host()) {
    upload(source, target);
  } else if (target.device().is_host()) {
    download(source, target);
  } else {
    const bool same = source.dtype() == target.dtype();
    run_map(identity_tape(), std::array{&target}, std::array{Operand(source)},
            {.compute = same ? Dtype::int64 : accumulator_dtype(source.dtype()), .moves_bits = same});
  }
}

void GpuBackend::fill(Scalar value, const Array& target) {
  const Array element = allocate({}, target.dtype(), Device());
  cpu_backend().fill(value, element);
  const Array bits = make_view(body_of(element).storage, same_size_integer(target.dtype()), Device(), {}, {}, 0);
  run_map(identity_tape(), std::array{&target}, std::array{Operand(Scalar(bits.item<std::int64_t>()))},
          {.compute = Dtype::int64, .moves_bits = true});
}

void GpuBackend::upload(const Array& source, const Array& target) {
  if (!body_of(target).dense || source.size() != target.size()) {
    const Array arrived = allocate_like(source, target.dtype(), target.device());
    upload(source, arrived);
    copy(arrived, target);
    return;
  }
  Array ready = source;
  if (!have_one_layout(source, target)) {
    ready = allocate_like(target, target.dtype(), Device());
    cpu_backend().copy(source, ready);
  }
  Ledger::enter(*driver_, "upload", target.nbytes(), [&] {
    staging_.upload(storage_of(target).data(), byte_offset(target), host_bytes(ready), target.nbytes());
  });
}

void GpuBackend::download(const Array& source, const Array& target) {
  const Array dense = body_of(source).dense ? source : copy_like(source);
  const bool is_direct = have_one_layout(dense, target);
  const Array arrived = is_direct ? target : allocate_like(dense, dense.dtype(), Device());
  ++counters.waits;
  faults_.raise(false);  // first, so that an error leaves the target as it was
  driver_->read(storage_of(dense).data(), byte_offset(dense), host_bytes(arrived), dense.nbytes());
  if (!is_direct) cpu_backend().copy(arrived, target);
}

}  // namespace catena::gpu
