// A step after `sparse_embed_id` touches only the rows that were looked up.
#include "kernels/launch.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

L::EmbedID table_of(std::int64_t rows, bool sparse) {
  L::EmbedID table(rows, 3, {.initialW = 0, .ignore_label = -1, .sparse = sparse});
  table.W.array().copy_from(F::sin(arange(rows * 3, Dtype::float32).reshape({rows, 3})).array());
  return table;
}

void look_up(Optimizer& optimizer, L::EmbedID& table, const Array& ids) {
  const Array there = ids.to(table.device());
  optimizer.update([&] { return F::sum(F::square(table(there))) + F::sum(table(there[Slice{0, 1}])); });
}

TEST(SparseRows, PlainSgdGivesTheDenseResult) {
  const auto run = [](bool sparse) {
    L::EmbedID table = table_of(9, sparse);
    table.to(tested_device());
    optimizers::SGD optimizer(table, {.lr = 0.1});
    optimizer.add_hook(optimizers::GradientClipping(2));
    optimizer.loss_scaling({.scale = 4});
    for (const Array& ids : {labels({1, 5, 1, -1}), labels({8, 0}), labels({-1}), labels({5})})
      look_up(optimizer, table, ids);
    return values(F::concat({table.W, table.W.grad()}));
  };
  EXPECT_TRUE(sums_are_close(run(true), run(false)));
}

// Row 2 is used in the first and the third step, and its momentum waits in between.
TEST(SparseRows, OtherRowsKeepTheirValuesAndTheirState) {
  L::EmbedID table(4, 1, {.initialW = 1, .sparse = true});
  optimizers::MomentumSGD optimizer(table, {.lr = 0.5, .momentum = 0.5});
  for (const int id : {2, 0, 2}) optimizer.update([&] { return F::sum(table(labels({id}))); });
  EXPECT_EQ(values(table.W), (Values{0.5, 1, 1 - 0.5 - 0.75, 1}));
  optimizer.update([&] { return F::sum(table(labels({2}))) + F::sum(table.W); });  // a dense use makes a dense step
  EXPECT_EQ(values(table.W), (Values{0.5 - 0.75, 0.5, -0.25 - 1.375, 0.5}));
}

TEST(SparseRows, AGradientThatTheUserChangedIsTakenWhole) {
  L::EmbedID table(3, 1, {.initialW = 0, .sparse = true});
  optimizers::SGD optimizer(table, {.lr = 1});
  F::sum(table(labels({1}))).backward();
  table.W.grad() += 2;
  optimizer.update();
  EXPECT_EQ(values(table.W), (Values{-2, -3, -2}));
  optimizer.update([&] { return F::sum(table(labels({0}))); });
  EXPECT_EQ(values(table.W), (Values{-3, -3, -2}));
}

TEST(SparseRows, NoKernelOfAStepPassesOverTheTable) {
  struct Largest final : detail::KernelObserver {
    void before(const detail::KernelCall& /*call*/) override {}
    void after(const detail::KernelCall& call) override {
      if (const std::string_view kind = call.kind; kind == "gather" || kind == "scatter") return;
      for (const Arrays& arrays : {call.reads, call.writes}) {
        for (const Array& array : arrays) size = std::max(size, array.defined() ? array.size() : 0);
      }
    }
    std::int64_t size = 0;
  };
  for (const bool sparse : {true, false}) {
    L::EmbedID table = table_of(5000, sparse);
    optimizers::Adam optimizer(table);
    look_up(optimizer, table, labels({1, 2}));
    Largest largest;
    const detail::ScopedValue<detail::KernelObserver*> observing(detail::thread_context.kernel_observer, &largest);
    for (int i = 0; i < 2; ++i) look_up(optimizer, table, labels({4000, i}));
    EXPECT_EQ(largest.size < 100, sparse) << largest.size;
  }
}

}  // namespace
}  // namespace catena::tests
