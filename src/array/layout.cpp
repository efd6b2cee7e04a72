#include "array/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "array/storage.hpp"
#include "base/fail.hpp"

namespace catena::detail {
namespace {

Ref<ArrayBody> make_body(const Shape& shape, Dtype dtype, const Device& device) {
  if (shape.ndim() > max_ndim) fail<ShapeError>("an array can have {} axes, not {}", max_ndim, shape.ndim());
  auto body = Ref<ArrayBody>::adopt(new ArrayBody(shape, dtype, device));
  body->size = shape.total_size();
  return body;
}

Array with_new_storage(Ref<ArrayBody> body) {
  if (thread_context.array_source != nullptr) [[unlikely]] {
    thread_context.array_source->provide(*body);
  } else {
    body->storage = Storage::allocate(body->device, body->size * itemsize(body->dtype));
  }
  return Array(std::move(body));
}

// Whether the elements lie without gaps when the axes are taken in the order `axis_at(0)`, `axis_at(1)` and so on.
template <class AxisAt>
bool is_packed(const ArrayBody& body, const AxisAt& axis_at) {
  std::int64_t expected = 1;
  for (int i = body.shape.size() - 1; i >= 0; --i) {
    const std::int64_t axis = axis_at(i);
    if (body.shape[axis] != 1 && body.strides[axis] != expected) return body.size == 0;
    expected *= body.shape[axis];
  }
  return true;
}

Ints order_of(const ArrayBody& body) {
  Ints order = iota(body.shape.size());
  Ints moving;
  for (const std::int64_t axis : order) {
    if (body.shape[axis] > 1 && body.strides[axis] != 0) moving.push_back(axis);
  }
  Ints sorted = moving;
  std::ranges::sort(sorted, [&](std::int64_t a, std::int64_t b) {
    return std::pair(-std::abs(body.strides[a]), a) < std::pair(-std::abs(body.strides[b]), b);
  });
  for (int i = 0; i < moving.size(); ++i) order[moving[i]] = sorted[i];
  return order;
}

bool is_row_major(const ArrayBody& body) { return is_packed(body, std::identity()); }

}  // namespace

void throw_undefined_array() { fail<ValueError>("the array is undefined: it was default-constructed or moved from"); }

Array allocate(const Shape& shape, Dtype dtype, const Device& device) {
  Ref<ArrayBody> body = make_body(shape, dtype, device);
  body->strides = row_major_strides(shape);
  return with_new_storage(std::move(body));
}

Array allocate_in_order(const Shape& shape, const Ints& order, Dtype dtype, const Device& device) {
  Ref<ArrayBody> body = make_body(shape, dtype, device);
  body->strides.resize(shape.size());
  std::int64_t stride = 1;
  for (int i = shape.size() - 1; i >= 0; --i) {
    body->strides[order[i]] = stride;
    stride *= std::max<std::int64_t>(shape[order[i]], 1);
  }
  body->contiguous = is_row_major(*body);
  return with_new_storage(std::move(body));
}

Array allocate_like(const Array& like, Dtype dtype, const Device& device) {
  return allocate_in_order(like.shape(), memory_order(like), dtype, device);
}

Array allocate_like(const Array& like, Dtype dtype) {
  const ArrayBody& model = body_of(like);
  if (!model.dense) return allocate_like(like, dtype, model.device);
  auto body = Ref<ArrayBody>::adopt(new ArrayBody(model.shape, dtype, model.device));
  body->size = model.size;
  body->strides = model.strides;
  body->contiguous = model.contiguous;
  return with_new_storage(std::move(body));
}

Array allocate_channels_last(const Array& like, std::int64_t channels, const Ints& spatial) {
  return allocate_in_order(join({like.shape()[0], channels}, spatial), channels_last_order(spatial.size() + 2),
                           like.dtype(), like.device());
}

Array make_view(Ref<Storage> storage, Dtype dtype, const Device& device, const Shape& shape, const Ints& strides,
                std::int64_t offset) {
  Ref<ArrayBody> body = make_body(shape, dtype, device);
  body->storage = std::move(storage);
  body->strides = strides;
  body->offset = body->size == 0 ? 0 : offset;
  body->contiguous = is_row_major(*body);
  body->dense = body->contiguous || is_packed(*body, [order = order_of(*body)](int i) { return order[i]; });
  return Array(std::move(body));
}

Array restride(const Array& base, const Shape& shape, const Ints& strides, std::int64_t shift) {
  const ArrayBody& body = body_of(base);
  return make_view(body.storage, body.dtype, body.device, shape, strides, body.offset + shift);
}

Ints row_major_strides(const Shape& shape) {
  Ints strides = shape;
  std::int64_t stride = 1;
  for (std::int64_t* entry = strides.end(); entry != strides.begin();) {
    --entry;
    stride *= std::max<std::int64_t>(std::exchange(*entry, stride), 1);
  }
  return strides;
}

Ints memory_order(const Array& array) { return order_of(body_of(array)); }

bool is_laid_out_in(const Array& array, const Ints& order) {
  return is_packed(body_of(array), [&](int i) { return order[i]; });
}

Ints channels_last_order(int ndim) {
  Ints order = iota(ndim);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  for (int back = 1; back <= std::min(a.size(), b.size()); ++back) {
    if (a[-back] != b[-back] && a[-back] != 1 && b[-back] != 1) return std::nullopt;
    result[-back] = a[-back] == 1 ? b[-back] : a[-back];
  }
  return result;
}

Shape common_shape(std::string_view operation, const Shape& a, const Shape& b) {
  std::optional<Shape> both = broadcast_shapes(a, b);
  if (!both) fail<ShapeError>("{}: shapes {} and {} do not broadcast together", operation, a, b);
  return std::move(*both);
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (from.size() > to.size()) return false;
  for (int back = 1; back <= from.size(); ++back) {
    if (from[-back] != to[-back] && from[-back] != 1) return false;
  }
  return true;
}

std::int64_t product(const Ints& sizes, int first, int last) {
  std::int64_t result = 1;
  for (int i = first; i < last; ++i) result *= sizes[i];
  return result;
}

Ints join(Ints front, const Ints& back) {
  for (const std::int64_t value : back) front.push_back(value);
  return front;
}

Ints iota(int count) {
  Ints values;
  for (int i = 0; i < count; ++i) values.push_back(i);
  return values;
}

Ints inverse_permutation(const Ints& order) {
  Ints inverse = order;
  for (int i = 0; i < order.size(); ++i) inverse[order[i]] = i;
  return inverse;
}

}  // namespace catena::detail
