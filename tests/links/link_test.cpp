
#include "support/models.hpp"

namespace catena::tests {
namespace {

using Names = std::vector<std::string>;

template <class Pairs>
Names names(const Pairs& pairs) {
  Names found;
  for (const auto& pair : pairs) found.push_back(pair.first);
  return found;
}

struct Everything : Chain {
  Parameter scale{1, {2}};
  Array table = labels({1, 2});
  std::optional<L::Linear> present{L::Linear(2)};
  std::optional<L::Linear> absent;
  std::shared_ptr<L::Linear> shared = std::make_shared<L::Linear>(2, 2, L::LinearOptions{.nobias = true});
  std::vector<std::shared_ptr<L::Linear>> list{shared};
  std::map<std::string, Sequential> heads;
  CATENA_MEMBERS(scale, table, present, absent, shared, list, heads)

  Everything() { heads["a"].append(L::BatchNormalization(2, {.use_beta = false})); }
};

TEST(Link, ListsEachObjectOnce) {
  Everything model;
  EXPECT_EQ(names(model.namedparams()), (Names{"/scale", "/present/W", "/present/b", "/shared/W", "/heads/a/0/gamma"}));
  EXPECT_EQ(names(model.namedparams({.include_uninit = false})),
            (Names{"/scale", "/present/b", "/shared/W", "/heads/a/0/gamma"}));
  EXPECT_EQ(names(model.namedpersistents()), (Names{"/table", "/heads/a/0/avg_mean", "/heads/a/0/avg_var"}));
  EXPECT_EQ(names(model.namedlinks()), (Names{"/", "/present", "/shared", "/heads/a", "/heads/a/0"}));
  EXPECT_EQ(model.children().size(), 3U);
  EXPECT_EQ(model.links().size(), 5U);
  EXPECT_EQ(model.count_params(), 2 + 2 + 4 + 2);
}

struct Wide : Link {
  std::vector<Parameter> first = std::vector<Parameter>(100);
  std::vector<Parameter> second = first;
  CATENA_MEMBERS(first, second)
};

TEST(Link, ListsManyTiedParametersOnce) { EXPECT_EQ(Wide().params().size(), 100U); }

TEST(Link, AnErrorCarriesThePathOfItsLink) {
  L::Classifier<SmallNet> model;
  model.predictor.l2 = L::Linear(1000, 10);
  EXPECT_ERROR(ShapeError, model(features(), classes()),
               "/predictor/l2: linear: x has shape (6, 5) but W has shape (10, 1000); x's last size must be 1000");
}

TEST(Link, ACopyOutsideCloneThrows) {
  const SmallNet net;
  EXPECT_ERROR(ValueError, std::make_shared<SmallNet>(net), "SmallNet", "clone()");
  static_assert(!std::is_copy_assignable_v<SmallNet> && std::is_nothrow_move_constructible_v<SmallNet>);
}

struct Forgetful : Chain {
  L::Linear listed{2};
  L::Linear forgotten{2};
  CATENA_MEMBERS(listed)

  Variable forward(const Variable& x) { return forgotten(listed(x)); }
};

TEST(Link, WarnsOnceOfAMemberLeftOut) {
  Warnings warnings;
  Forgetful model;
  model(features());
  model(features());
  ASSERT_EQ(warnings.messages.size(), 2U);
  EXPECT_NE(warnings.messages[0].find("Forgetful uses a parameter 'W' of shape (2, 2)"), std::string::npos);

  Forgetful on_purpose;
  on_purpose.forgotten.freeze();
  on_purpose(features());
  EXPECT_EQ(warnings.messages.size(), 2U);
}

TEST(Link, AFrozenParameterGetsNoGradient) {
  SmallNet net;
  net.l1.freeze();
  F::sum(net(features())).backward();
  EXPECT_FALSE(net.l1.W.has_grad());
  EXPECT_TRUE(net.l2.W.has_grad());
  net.unfreeze();
  net.cleargrads();
  EXPECT_FALSE(net.l2.W.has_grad());
  F::sum(net(features())).backward();
  EXPECT_TRUE(net.l1.W.has_grad());
}

TEST(Parameter, IsLazyUntilInit) {
  const Parameter lazy(initializers::Constant(3, Dtype::float64));
  EXPECT_FALSE(lazy.is_initialized());
  EXPECT_ERROR(ValueError, lazy.array(), "not initialized");
  lazy.init({2});
  EXPECT_EQ(values(lazy), (Values{3, 3}));
  EXPECT_EQ(lazy.dtype(), Dtype::float64);
  EXPECT_FALSE(lazy.has_grad());
  EXPECT_FALSE(Parameter(0).is_none());
  EXPECT_ERROR(DtypeError, Parameter(labels({1})).size(), "int32");
}

TEST(Sequential, RunsFunctionsBetweenLinksAndNumbersLinksInOrder) {
  const auto scaling = [](double factor) { return L::Linear(1, 1, {.nobias = true, .initialW = factor}); };
  Sequential model([](const Variable& x) { return x + 1; }, scaling(-2), F::relu, Sequential(scaling(3)), scaling(5));
  model.append([](const Variable& x) { return x - 1; });
  EXPECT_EQ(values(model(floats({-3, 3}, {2, 1}))), (Values{59, -1}));
  EXPECT_EQ(names(model.namedparams()), (Names{"/0/W", "/1/0/W", "/2/W"}));
  EXPECT_EQ(values(model.get<L::Linear>(-1).W), Values{5});
  EXPECT_ERROR(ValueError, model.get<L::Linear>(1), "Sequential, not a Linear");
  EXPECT_ERROR(IndexError, model[3], "no link 3");
}

struct Residual : ChainList {
  Residual() : ChainList(L::Linear(1, 1, {.initialW = 2}), L::Linear(1, 1, {.initialW = 3})) {}
  Parameter gain{10, {}};
  CATENA_MEMBERS_WITH_BASE(ChainList, gain)

  Variable forward(Variable x) {
    for (int i = 0; i < size(); ++i) x += call(i, x);
    return x * gain;
  }
};

TEST(ChainList, CanBeExtended) {
  Residual model;
  EXPECT_EQ(values(model(ones({1, 1}))), Values{120});
  EXPECT_EQ(clone(model).params().size(), 5U);
}

}  // namespace
}  // namespace catena::tests
