#include "distributed/ranks.hpp"

namespace catena::tests {
namespace {

using namespace distributed;

Sequential stage_of(int rank) {
  random::seed(20 + static_cast<std::uint64_t>(rank));
  Sequential stage(L::Linear(4, 4), F::tanh);
  stage.to(Dtype::float64);
  return stage;
}

// The activations pass all ranks, and return to rank 0 for a last layer. Each rank has another loss scale.
TEST_F(Distributed, AModelSplitAcrossRanksTrainsAsTheWholeDoes) {
  MultiNodeChainList part(ranks);
  const Sequential& own =
      part.add_link(stage_of(rank), {rank == 0 ? std::vector<int>() : std::vector{rank - 1}, {(rank + 1) % size}});
  if (rank == 0) {
    part.add_link(stage_of(size), {.rank_in = {size - 1}, .rank_out = {0}});
    part.add_link(stage_of(size + 1), {.rank_in = {0}});
  }
  Sequential whole;
  for (int i = 0; i < size + 2; ++i) whole.append(stage_of(i));
  optimizers::Adam part_optimizer(part);
  part_optimizer.loss_scaling({.scale = 1 << rank});
  optimizers::Adam whole_optimizer(whole);
  const Array x = features().astype(Dtype::float64);
  for (int step = 0; step < 3; ++step) {
    part_optimizer.update([&] { return rank == 0 ? F::softmax_cross_entropy(part(x), classes()) : part(); });
    whole_optimizer.update([&] { return F::softmax_cross_entropy(whole(x), classes()); });
    EXPECT_TRUE(sums_are_close(values(own.params()[0].grad()), values(whole[rank].params()[0].grad()), 1e-12));
    const NoBackprop no_graph;
    const Variable y = part(x);
    EXPECT_TRUE(rank != 0 || sums_are_close(values(y), values(whole(x)), 1e-12));
  }
  EXPECT_TRUE(sums_are_close(state_of(own), state_of(whole[rank]), 1e-12));
}

// Rank r weights what it has from rank s by 10 r + s + 1.
TEST_F(Distributed, CollectivesSendGradientsBack) {
  const auto own = [&](int length) { return leaf(full({length}, rank, Dtype::float32, device)); };
  const auto loss_of = [&](const std::vector<Variable>& received) {
    Variable loss = zeros({}, Dtype::float32, device);
    for (int source = 0; const Variable& x : received) loss += F::sum(x) * (10 * rank + ++source);
    return loss;
  };
  const double all_tens = 5.0 * size * (size - 1);

  const Variable x = own(rank + 1);
  const std::vector<Variable> gathered = allgather(x, ranks);
  EXPECT_EQ(values(gathered[1]), (Values{1, 1}));
  loss_of(gathered).backward();
  EXPECT_EQ(values(x.grad()[0]), Values{all_tens + size * (rank + 1)});

  std::vector<Variable> xs;
  while (std::ssize(xs) < size) xs.push_back(own(static_cast<int>(xs.size())));
  const std::vector<Variable> dealt = alltoall(xs, ranks);
  EXPECT_EQ(values(dealt[1]), Values(static_cast<std::size_t>(rank), 1));
  loss_of(dealt).backward();
  EXPECT_EQ(values(xs[1].grad()), Values{10.0 + rank + 1});

  // The loss of the root uses neither result, and that of the others only the first.
  const Variable shared = own(2);
  for (Variable& each : xs) each = own(1);
  const Variable copy = bcast(shared, ranks, 1);
  EXPECT_EQ(values(copy), (Values{1, 1}));
  EXPECT_EQ(values(scatter(xs, ranks, 1, device)), Values{1});
  (rank == 1 ? connect() : connect(loss_of({copy}))).backward();
  EXPECT_EQ(shared.has_grad() ? values(shared.grad()) : Values(),
            rank == 1 ? Values(2, all_tens + size - 11) : Values());
  EXPECT_FALSE(xs[0].has_grad());
}

TEST_F(Distributed, LargeStridedAndIntegerVariablesTravel) {
  const Array big = arange(600'000, Dtype::float32).reshape({600, 1000}).transpose();
  if (rank == 0) {
    const Variable x = leaf(big);
    send(labels({7, 8}), ranks, 1);
    send(x, ranks, 1).backward();
    EXPECT_EQ(values(x.grad()), values(big * 2));
  } else if (rank == 1) {
    EXPECT_EQ(recv(ranks, 0).array().to_vector<int>(), (std::vector{7, 8}));
    F::sum(F::square(recv(ranks, 0))).backward();
  }
}

TEST_F(Distributed, WrongTransfersAreErrors) {
  const Variable x = leaf(ones({2}));
  EXPECT_ERROR(IndexError, send(x, ranks, size), "send: the rank");
  EXPECT_ERROR(ValueError, recv(ranks, rank), "itself");
  EXPECT_ERROR(CommunicationError, bcast(x, ranks, rank), "bcast from rank 0", "bcast from rank 1");
  if (rank < 2) {
    EXPECT_ERROR(CommunicationError, send(x, ranks, 1 - rank), "rank 0 sends", "rank 1 sends");
  }
  const Variable first = allgather(x, ranks)[0];
  allgather(x, ranks);
  EXPECT_ERROR(GradientError, F::sum(first).backward(), "distributed::connect");
  EXPECT_ERROR(GradientError, connect(F::sum(allgather(x, ranks)[0])).backward({.enable_double_backprop = true}),
               "second derivative");
  EXPECT_ERROR(ValueError, MultiNodeChainList(ranks).add_link(L::Linear(1), {.rank_in = {rank}}), "no earlier link");
}

TEST_F(Distributed, GroupsCommunicateAndTrainApart) {
  const Communicator group = ranks.split(rank % 2 - 5, -rank);
  const int members = (size + 1 - rank % 2) / 2;
  EXPECT_EQ(group.size(), members);
  EXPECT_EQ(group.rank(), members - 1 - rank / 2);
  EXPECT_EQ(group.local_rank(), ranks.local_rank());
  double sum = 0;
  for (int other = rank % 2; other < size; other += 2) sum += other;
  EXPECT_EQ(values(group.allreduce(full({}, rank))), Values{sum});

  Weights model(zeros({}));
  MultiNodeOptimizer(optimizers::SGD(model, {.lr = 1}), group).update([&] { return model.w * rank; });
  EXPECT_EQ(values(model.w), Values{-sum / members});
}

}  // namespace
}  // namespace catena::tests
