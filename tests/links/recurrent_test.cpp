#include "support/models.hpp"
#include "support/weighted_sum.hpp"

namespace catena::tests {
namespace {

template <class Cell>
class RecurrentState : public testing::Test {
 protected:
  Cell cell{2};
};

using StatefulCells = testing::Types<L::LSTM, L::GRU>;
TYPED_TEST_SUITE(RecurrentState, StatefulCells, );

TYPED_TEST(RecurrentState, MovesAndIsClonedButNotSaved) {
  auto& link = this->cell;
  const Values first = values(link(features()));
  auto twin = clone(link);
  const Values second = values(twin(features()));
  EXPECT_NE(second, first);
  link.to(tested_device(), Dtype::float64);
  const Array x = features().astype(Dtype::float64).to(tested_device());
  EXPECT_TRUE(is_close(values(link(x)), second));

  const TemporaryFolder folder;
  save(folder / "cell.npz", link);
  TypeParam loaded(2);
  load(folder / "cell.npz", loaded);
  EXPECT_TRUE(is_close(values(loaded(features())), first));
  link.reset_state();
  EXPECT_TRUE(is_close(values(link(x)), first));
}

TYPED_TEST(RecurrentState, TruncationKeepsMemoryFlat) {
  auto& link = this->cell;
  optimizers::SGD optimizer(link);
  const auto train = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      optimizer.update([&] { return F::sum(link(features())) + F::sum(link(features())); }).unchain_backward();
    }
    return Device().memory_stats().live_bytes;
  };
  const std::int64_t early = train(3);
  EXPECT_EQ(train(20), early);
}

TYPED_TEST(RecurrentState, RowsThatHaveEndedStay) {
  auto& link = this->cell;
  const Variable first = link(features(3));
  const Variable second = link(features(2));
  EXPECT_EQ(values(link.h), all_values({second, first[2]}));
  EXPECT_ERROR(ShapeError, link(features(4)), "(4, 4)", "(3, 2)", "reset_state()");
}

TEST(Recurrent, SetStateCopiesToTheDevice) {
  L::LSTM lstm(4, 2);
  L::GRU gru(4, 2);
  lstm.to(tested_device());
  gru.to(tested_device());
  const Variable state = leaf(ones({6, 2}));
  lstm.set_state(state * 2, state);
  gru.set_state(state);
  EXPECT_EQ(values(lstm.c), Values(12, 2));
  const Array x = features().to(tested_device());
  F::sum(lstm(x) + gru(x)).backward();
  EXPECT_EQ(state.grad().device(), Device());
}

TEST(Recurrent, LSTMStartsWithOpenForgetGatesAndSquareBlocks) {
  const L::LSTM link(3, 2, {.lateral_init = initializers::Identity()});
  EXPECT_EQ(values(link.upward.b), (Values{0, 0, 1, 0, 0, 0, 1, 0}));
  EXPECT_EQ(values(link.lateral.W), values(F::tile(floats({1, 0, 0, 1}), 4)));
}

TEST(Recurrent, NStepGivesEachSequenceWhatItWouldGetAlone) {
  L::NStepBiLSTM link(2, 3);
  const std::vector<Variable> xs{features(2), features(0), features(5), features(1) * 2, features(5) * -1};
  const Variable hx = random::normal({4, 5, 3});
  const auto [hy, cy, ys] = link(hx, hx * 2, xs);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const auto own = [&](const Variable& state) { return state[{Slice{}, i, NewAxis{}}]; };
    const auto [h, c, y] = link(own(hx), own(hx * 2), {xs[i]});
    EXPECT_EQ(ys[i].shape(), (Shape{xs[i].shape()[0], 6}));
    EXPECT_TRUE(is_close(all_values({own(hy), own(cy), ys[i]}), all_values({h, c, y[0]})));
  }
}

TEST(Recurrent, NStepDropsOutOnlyBetweenLayersAndInTraining) {
  const auto is_repeatable = [](int layers) {
    L::NStepGRU link(layers, 4, 3, {.dropout = 0.5});
    return values(link({features()}).first) == values(link({features()}).first);
  };
  EXPECT_TRUE(is_repeatable(1));
  EXPECT_FALSE(is_repeatable(2));
  const EvalMode evaluating;
  EXPECT_TRUE(is_repeatable(2));
}

TEST(Recurrent, CRF1dKeepsTheOrderOfItsSequences) {
  L::CRF1d link(4, initializers::Normal(1));
  const std::vector<Variable> xs{features(2), features(5) * 2, features(3) * -1};
  const std::vector<Variable> ts{classes(2), classes(5), classes(3)};
  const Variable losses = link(xs, ts, {F::Reduce::no, true});
  const Variable scores = link.argmax(xs, true).first;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    EXPECT_TRUE(is_close(all_values({losses[i], scores[i]}),
                         all_values({link({xs[i]}, {ts[i]}, {.transpose = true}), link.argmax({xs[i]}, true).first})));
  }
}

TEST(Recurrent, ALeafOfAnNaryTreeNeedsNoChildren) {
  L::NaryTreeLSTM link(4, 2);
  const Variable none;
  EXPECT_EQ(values(link({}, {}, features()).second), values(link({none, none}, {none, none}, features()).second));
}

TEST(Recurrent, BadCallsThrow) {
  L::NStepLSTM stack(1, 4, 2);
  EXPECT_ERROR(ShapeError, stack({zeros({2, 3})}), "NStepLSTM: the rows of xs have size 3", "must have size 4");
  EXPECT_ERROR(ShapeError, stack(zeros({1, 2, 2}), {}, {features()}), "NStepLSTM: hx", "(1, 1, 2)");
  EXPECT_ERROR(ValueError, stack(std::vector<Variable>()), "NStepLSTM", "empty");
  EXPECT_ERROR(ValueError, L::NStepGRU(1, 2, {.dropout = 1}), "NStepGRU", "[0, 1)");
  L::NaryTreeLSTM tree(4, 2);
  const Variable state = zeros({6, 2});
  EXPECT_ERROR(ValueError, tree({state}, {state}, features()), "1 children but n_ary is 2");
  EXPECT_ERROR(ValueError, tree({}, {}, {}), "batch size is unknown");
  EXPECT_ERROR(ShapeError, tree({state, state}, {state, state}, features(1)), "a child's state", "(1, 2)");
  EXPECT_ERROR(ShapeError, L::StatelessGRU(2)(state, features(1)), "GRU: h", "(1, 2)");
  EXPECT_ERROR(ShapeError, L::StatelessLSTM(2)({}, state, features(1)), "LSTM: h", "(1, 2)");
}

}  // namespace
}  // namespace catena::tests
