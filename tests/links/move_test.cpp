
#include "support/models.hpp"

namespace catena::tests {
namespace {

struct Helper : DeviceResident {
  Array table = floats({1, 2});
  Array same_table = table;
  Array index = make_array<std::int64_t>({(1 << 24) + 1});
  Array mask = ones({1}, Dtype::bool_);
  Variable state = floats({3});
  int visits = 0;

  void visit(Visitor& v) override {
    ++visits;
    v("table", table);
    v("same_table", same_table);
    v("index", index);
    v("mask", mask);
    v.transient("state", state);
  }
};

struct Inner : Link {
  std::shared_ptr<Helper> helper = std::make_shared<Helper>();
  std::shared_ptr<Helper> again = helper;
  CATENA_MEMBERS(helper, again)
};

struct Outer : Chain {
  Inner inner;
  std::vector<Parameter> list{Parameter(1, {2})};
  std::map<int, Array> buffers{{7, floats({4})}};
  CATENA_MEMBERS(inner, list, buffers)
};

const Device other = get_device("native:1");

TEST(Move, ReachesHelpersAtAnyDepthOnce) {
  Outer model;
  const Parameter handle = model.list[0];
  model.to(other);
  const Helper& helper = *model.inner.helper;
  EXPECT_EQ(helper.visits, 1);
  for (const Array& array : {helper.table, helper.index, helper.state.array(), model.buffers[7], handle.array()}) {
    EXPECT_EQ(array.device(), other);
  }
  EXPECT_TRUE(helper.table.shares_storage_with(helper.same_table));
  EXPECT_TRUE(handle.is(model.list[0]));
}

TEST(Move, ACastTouchesOnlyFloatingState) {
  Outer model;
  model.to(Dtype::float16);
  const Helper& helper = *model.inner.helper;
  EXPECT_EQ(helper.table.dtype(), Dtype::float16);
  EXPECT_EQ(helper.index.item<std::int64_t>(), (1 << 24) + 1);
  EXPECT_EQ(helper.mask.dtype(), Dtype::bool_);
  EXPECT_ERROR(DtypeError, model.to(Dtype::int32), "int32");
}

TEST(Move, CopiesOnlyWhatIsOutOfPlace) {
  Outer model;
  model.to(other);
  const Array in_place = model.list[0].array();
  model.buffers[8] = floats({5});
  model.to(other);
  EXPECT_TRUE(model.list[0].array().shares_storage_with(in_place));
  EXPECT_EQ(model.buffers[8].device(), other);
}

TEST(Move, LeavesNothingOnTheOldDevice) {
  const Device old = get_device("native:8");
  L::Classifier<SmallNet> model;
  optimizers::Adam optimizer(model);
  model.to(old);
  optimizer.update([&] { return model(features().to(old), classes().to(old)); });
  const Values gradient = values(model.predictor.l1.W.grad());
  ASSERT_GT(old.memory_stats().live_bytes, 0);
  model.to("cpu");
  EXPECT_EQ(old.memory_stats().live_bytes, 0);
  EXPECT_EQ(values(model.predictor.l1.W.grad()), gradient);
}

TEST(Move, KeepsLeavesAndFreezing) {
  SmallNet net;
  net(features());
  net.l1.freeze();
  net.to(other, Dtype::float64);
  F::sum(net(features().astype(Dtype::float64).to(other))).backward();
  EXPECT_FALSE(net.l1.W.has_grad());
  EXPECT_TRUE(net.l2.W.has_grad());
  EXPECT_FALSE(net.l2.W.creator_node());
}

TEST(Move, OptimizerStateFollows) {
  const auto run = [](bool moves) {
    random::seed(1);
    SmallNet net;
    optimizers::MomentumSGD optimizer(net);
    step(optimizer, net);
    if (moves) net.to(other);
    EXPECT_EQ(optimizer.rule(net.l1.W).state("v").device(), net.device());
    step(optimizer, net);
    return state_of(net);
  };
  EXPECT_EQ(run(true), run(false));
}

TEST(Move, TiesSurviveACastAMoveAndALoad) {
  const TemporaryFolder folder;
  TiedModel model;
  model.to(Dtype::float64).to(other);
  save(folder / "tied.npz", TiedModel());
  load(folder / "tied.npz", model);
  ASSERT_TRUE(model.embed.W.is(model.out.W));

  const Array before = model.embed.W.array().copy();
  optimizers::SGD(model, {.lr = 0.5}).update([&] { return F::sum(model(labels({1, 2}).to(other))); });
  EXPECT_TRUE(is_close(values(model.out.W), values(before - model.out.W.grad() * 0.5), 1e-14));
}

struct Growing : Chain {
  L::BatchNormalization norm;
  std::optional<L::Linear> late_child;
  std::optional<Parameter> late_parameter;
  Sequential layers;
  CATENA_MEMBERS(norm, late_child, late_parameter, layers)

  Variable forward(const Variable& x) {
    if (!late_child) late_child.emplace(4, 4);
    if (!late_parameter) late_parameter.emplace(2, Shape{4});
    return layers((*late_child)(norm(x)) * *late_parameter);
  }
};

TEST(Move, LateStateAppearsWhereItsOwnerLives) {
  Growing model;
  model.to(other, Dtype::float64);
  EXPECT_EQ(model.layers.append(L::Linear(4, 2)).W.device(), other);
  model.norm = L::BatchNormalization();
  model(features().astype(Dtype::float64).to(other));
  Arrays all{model.norm.avg_mean, model.norm.avg_var};
  for (const Parameter& param : model.params()) all.push_back(param.array());
  ASSERT_EQ(all.size(), 9);
  for (const Array& array : all) {
    EXPECT_EQ(array.device(), other);
    EXPECT_EQ(array.dtype(), Dtype::float64);
  }
}

TEST(Move, AFailedOneChangesNothing) {
  Outer model;
  model.buffers[9] = zeros({1}).broadcast_to({1LL << 50});
  EXPECT_ERROR(OutOfMemoryError, model.to(other), "native:1");
  EXPECT_EQ(model.list[0].device(), Device());
  EXPECT_EQ(model.inner.helper->table.device(), Device());
  EXPECT_EQ(model.device(), Device());
}

TEST(Clone, CopiesHelpersAndKeepsTheirTies) {
  Outer model;
  Outer twin = clone(model);
  EXPECT_NE(twin.inner.helper, model.inner.helper);
  EXPECT_EQ(twin.inner.helper, twin.inner.again);
  twin.inner.helper->table.fill(9);
  twin.inner.helper->state.array().fill(9);
  EXPECT_EQ(values(twin.inner.helper->same_table), (Values{9, 9}));
  EXPECT_EQ(values(model.inner.helper->table), (Values{1, 2}));
  EXPECT_EQ(values(model.inner.helper->state), Values{3});
}

TEST(Clone, Modes) {
  Sequential model(TiedModel{});
  model.to(other);
  const Parameter original = model.get<TiedModel>(0).out.W;
  original.freeze();
  for (const CloneMode mode : {CloneMode::copy, CloneMode::share, CloneMode::init}) {
    const Sequential twin = clone(model, mode);
    const Parameter copy = twin.get<TiedModel>(0).out.W;
    EXPECT_TRUE(copy.is(twin.get<TiedModel>(0).embed.W));
    EXPECT_FALSE(copy.is(original));
    EXPECT_TRUE(copy.is_frozen());
    EXPECT_EQ(copy.device(), other);
    EXPECT_EQ(copy.array().shares_storage_with(original.array()), mode == CloneMode::share);
    EXPECT_EQ(values(copy) == values(original), mode != CloneMode::init);
  }
}

TEST(Clone, RefusesToSlice) {
  struct Unmarked : L::Linear {
    using Linear::Linear;
  };
  EXPECT_ERROR(ValueError, clone(Sequential(Unmarked(2))), "/0 cannot be copied");
  EXPECT_ERROR(ValueError, clone<L::Linear>(Unmarked(2)), "Unmarked");
}

TEST(Clone, ALazyTargetNetworkTakesTheOthersShapesAndValues) {
  SmallNet online;
  SmallNet copied = clone(online);
  SmallNet blended = clone(online);
  blended.to(other);
  online(features());
  EXPECT_FALSE(copied.l1.W.is_initialized());
  copied.copyparams(online);
  blended.soft_update(online, 0.25);
  EXPECT_EQ(state_of(copied), state_of(online));
  EXPECT_EQ(state_of(blended), state_of(online));
  EXPECT_EQ(blended.bn.avg_mean.device(), other);

  online.l1.b.array().fill(8);
  blended.soft_update(online, 0.25);
  EXPECT_EQ(values(blended.l1.b), Values(5, 2));
  EXPECT_EQ(values(copied.l1.b), Values(5, 0));

  SmallNet wider(4);
  wider(features());
  const Values before = state_of(copied);
  EXPECT_ERROR(ShapeError, copied.copyparams(wider), "/l2/W", "(4, 5)", "(3, 5)");
  EXPECT_EQ(state_of(copied), before);
}

}  // namespace
}  // namespace catena::tests
