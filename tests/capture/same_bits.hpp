#pragma once

#include <catena/capture/static_graph.hpp>

#include "array/row_major_bytes.hpp"
#include "support/support.hpp"

namespace catena::tests {

inline testing::AssertionResult same_bits(const Array& replayed, const Array& eager) {
  if (detail::have_same_bits(replayed, eager)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the replay gave\n" << replayed << "\nbut the eager step\n" << eager;
}

/// Runs `steps` calls of what `make_step` returns, once as it is and once as a static graph, from the same seed. The
/// step gets the argument that `make_input` returns for each call. Returns the graph.
StaticGraph expect_replays_alike(const auto& make_step, const auto& make_input, int steps = 7) {
  std::vector<Array> expected;
  random::seed(1);
  auto eager = make_step();
  expected.reserve(static_cast<std::size_t>(steps));
  for (int i = 0; i < steps; ++i) expected.push_back(Variable(eager(make_input())).array().copy());
  random::seed(1);
  auto replayed = static_graph(make_step());
  for (const Array& wanted : expected) EXPECT_TRUE(same_bits(Variable(replayed(make_input())).array(), wanted));
  EXPECT_GT(replayed.stats().replays, 0) << replayed;
  return replayed;
}

inline std::string plan_of(const StaticGraph& graph) { return testing::PrintToString(graph); }

}  // namespace catena::tests
