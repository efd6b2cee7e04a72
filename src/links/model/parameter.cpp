#include <catena/links/parameter.hpp>

#include "array/checks.hpp"
#include "array/storage.hpp"
#include "kernels/elementwise.hpp"
#include "links/model/parameter_body.hpp"

namespace catena {

using namespace detail;

ParameterBody& detail::body_of(const Parameter& parameter) {
  if (parameter.is_none()) fail<ValueError>("the parameter does not exist: it is turned off, or was moved from");
  return static_cast<ParameterBody&>(*handle_of(parameter));
}

Parameter detail::make_parameter(std::optional<Initializer> initializer, const Device& device, Dtype dtype) {
  if (!is_floating(dtype)) fail<DtypeError>("Parameter: the dtype is {} but must be floating-point", dtype);
  Parameter parameter(Ref<VariableBody>::adopt(new ParameterBody));
  ParameterBody& body = body_of(parameter);
  body.initializer = std::move(initializer);
  body.lazy_device = device;
  body.lazy_dtype = dtype;
  parameter.unfreeze();
  return parameter;
}

Array detail::generate_as(const Initializer& initializer, const Shape& shape, const Device& device, Dtype dtype) {
  return initializers::generate_array(initializer, shape, initializer.dtype().value_or(dtype), device).astype(dtype);
}

Parameter::Parameter() : Parameter(initializers::NaN()) {}
Parameter::Parameter(const Parameter& other) noexcept = default;
Parameter::~Parameter() = default;

Parameter::Parameter(Initializer initializer) {
  const Placement owner = running_placement();
  const Dtype dtype = initializer.dtype().value_or(owner.dtype.value_or(Dtype::float32));
  *this = make_parameter(std::move(initializer), owner.device.value_or(Device()), dtype);
}

Parameter::Parameter(Initializer initializer, const Shape& shape) : Parameter(std::move(initializer)) { init(shape); }

Parameter::Parameter(const Array& array) : Parameter(make_parameter({}, array.device(), array.dtype())) {
  set_array(body_of(array).dense && !storage_of(array).is_read_only() ? array : array.copy());
}

void Parameter::init(const Shape& shape) const {
  const std::optional<Initializer>& initializer = body_of(*this).initializer;
  if (!initializer) fail<ValueError>("init: the parameter was made from an array, and has no initializer");
  Array values = generate_as(*initializer, shape, device(), dtype());
  cleargrad();
  set_array(std::move(values));
}

Dtype Parameter::dtype() const { return defined() ? array().dtype() : body_of(*this).lazy_dtype; }

const Device& Parameter::device() const { return defined() ? array().device() : body_of(*this).lazy_device; }

void Parameter::freeze() const {
  set_requires_grad(false);
  cleargrad();
}

void detail::reconcile_master(Array& master, const Array& weights) {
  if (!master.defined() || master.shape() != weights.shape()) {
    master = copy_like(weights, Dtype::float32);
    return;
  }
  master = master.to(weights.device()).astype(Dtype::float32);
  const Array is_current = map(Formula::equal, {copy_like(master, weights.dtype()), weights}, Dtype::bool_);
  map_into(Formula::select, {&master}, {is_current, master, weights});
}

}  // namespace catena
