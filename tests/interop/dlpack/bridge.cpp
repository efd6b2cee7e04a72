// What check_numpy.py calls.
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/core/dlpack.hpp>

/// Doubles the elements in place, and returns a view of them that is turned by a quarter. The rows come in reversed,
/// and `to_dlpack` takes no negative stride.
extern "C" DLManagedTensor* double_and_rotate(DLManagedTensor* tensor) {
  const catena::Array array = catena::from_dlpack(tensor);
  array *= 2;
  return catena::to_dlpack(array.slice(0, {.step = -1}).transpose());
}
