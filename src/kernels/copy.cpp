// Reading, writing and copying an array's elements.
#include <catena/core/array.hpp>
#include <catena/core/creation.hpp>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/launch.hpp"
#include "platform/free_memory.hpp"

namespace catena {

using namespace detail;

Array Array::copy() const { return filled(allocate(shape(), dtype(), device()), *this); }

Array Array::contiguous() const { return is_contiguous() ? *this : copy(); }

Array Array::astype(Dtype dtype) const { return dtype == this->dtype() ? *this : copy_like(*this, dtype); }

Array Array::to(const Device& device) const {
  return device == this->device() ? *this : filled(allocate_like(*this, dtype(), device), *this);
}

void Array::fill(Scalar value) const {
  check_fits("fill", value, dtype());
  check_writable("fill", *this);
  if (size() > 0) launch<&Backend::fill>("fill", device(), value, Written{*this});
}

void Array::copy_from(const Array& source) const {
  if (!broadcasts_to(source.shape(), shape())) {
    fail<ShapeError>("copy_from: the source has shape {}, which does not broadcast to {}", source.shape(), shape());
  }
  check_writable("copy_from", *this);
  if (size() == 0 || source.body_ == body_) return;
  if (overlaps_partly(source, *this)) {
    copy_from(source.copy());
  } else if (source.device() == device() || source.device().is_host() || device().is_host()) {
    // Between the host and a GPU, the GPU's back end does the copy.
    launch<&Backend::copy>("copy", source.device().is_host() ? device() : source.device(), source, Written{*this});
  } else {
    copy_from(source.to(Device()));
  }
}

void* Array::host_data(Dtype dtype, bool writing) const {
  if (dtype != this->dtype()) fail<DtypeError>("span: the array is {}, not {}; use astype()", this->dtype(), dtype);
  if (!device().is_host()) fail<DeviceError>("span: the array is on {}; use to(\"cpu\")", device());
  if (!is_contiguous()) {
    fail<ShapeError>("span: an array of shape {} with strides {} is not contiguous; use contiguous()", shape(),
                     strides());
  }
  if (writing) {
    check_writable("mutable_span", *this);
    storage_of(*this).raise_version();
    storage_of(*this).expose_for_ever();
  }
  return host_bytes(*this, writing);
}

void Array::write_elements(Dtype dtype, void (*call)(void* writer, void* data, std::size_t size), void* writer) const {
  if (dtype != this->dtype()) fail<DtypeError>("write: the array is {}, not {}", this->dtype(), dtype);
  check_writable("write", *this);
  storage_of(*this).raise_version();
  const Loan loan((device().is_host() ? *this : to(Device())).contiguous());
  call(writer, host_bytes(loan.array()), static_cast<std::size_t>(size()));
  if (!loan.array().shares_storage_with(*this)) copy_from(loan.array());
}

std::size_t Array::vector_size(std::size_t item_bytes) const {
  check_room("to_vector", size(), item_bytes);
  return static_cast<std::size_t>(size());
}

void Array::read(void* target, Dtype dtype) const {
  std::optional<Unrecorded> hidden;
  if (thread_context.recording != nullptr) {
    note_host_access(*this, false);
    hidden.emplace();
  }
  borrow(target, shape(), dtype).copy_from(*this);
}

void Array::read_item(void* target, Dtype dtype) const {
  if (size() != 1) fail<ShapeError>("item: the array has shape {} but must have exactly one element", shape());
  read(target, dtype);
}

}  // namespace catena
