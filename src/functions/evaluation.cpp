#include <catena/functions/evaluation.hpp>

#include "functions/common.hpp"
#include "functions/labels.hpp"

namespace catena::functions {

Variable accuracy(const Variable& y, const Variable& t, std::optional<std::int64_t> ignore_label) {
  label_lookup("accuracy", y.array(), t.array(), ignore_label);
  const Dtype dtype = accumulator_dtype(y.dtype());
  const Array predicted = reduce(Reduction::argmax, y.array(), 1, false);
  const Array hits = map(Formula::equal, {predicted, t.array()}, dtype);
  if (!ignore_label) return map(Formula::divide_by_count, {reduce_all(Reduction::sum, hits), Scalar(t.size())});
  const Array counts = map(Formula::not_equal, {t.array(), Scalar(*ignore_label)}, dtype);
  return map(Formula::divide_by_count, {reduce_all(Reduction::sum, hits * counts), reduce_all(Reduction::sum, counts)});
}

}  // namespace catena::functions
