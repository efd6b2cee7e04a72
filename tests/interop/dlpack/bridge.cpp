// What check_numpy.py calls.
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/core/dlpack.hpp>

/// Doubles the elements in place, and returns a transposed view of them.
extern "C" DLManagedTensor* double_and_transpose(DLManagedTensor* tensor) {
  const catena::Array array = catena::from_dlpack(tensor);
  array *= 2;
  return catena::to_dlpack(array.transpose());
}
