#pragma once

#include <catena/catena.hpp>

// The same values, laid out in other ways.
namespace catena::tests {

inline Array as_it_is(const Array& x) { return x; }

inline Array column_major(const Array& x) { return x.transpose().copy().transpose(); }

inline Array channels_last(const Array& x) {
  return x.ndim() == 4 ? x.transpose({0, 2, 3, 1}).copy().transpose({0, 3, 1, 2}) : x;
}

inline Array backwards_with_gaps(const Array& x) {
  Shape larger = x.shape();
  for (std::int64_t& size : larger) size *= 2;
  Array view = full(larger, 99, x.dtype(), x.device())
                   .view(std::vector<Index>(static_cast<std::size_t>(x.ndim()), Slice{.step = -2}));
  view.copy_from(x);
  return view;
}

inline Arrays transformed(const Arrays& arrays, const std::function<Array(const Array&)>& change) {
  Arrays results;
  for (const Array& x : arrays) results.push_back(change(x));
  return results;
}

}  // namespace catena::tests
