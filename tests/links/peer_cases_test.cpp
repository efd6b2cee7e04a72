// Three training steps of each link and a call in evaluation mode, against those of the real Chainer or PyTorch.
#include "links/peer_cases.hpp"

#include <cmath>
#include <set>

#include "support/weighted_sum.hpp"

namespace catena::tests {
namespace {

// Each entry, with the file that it is in.
const std::map<std::string, std::pair<Array, std::string>>& link_entries() {
  static const auto entries = [] {
    std::map<std::string, std::pair<Array, std::string>> all;
    for (const std::string& file : {test_file("links/fixtures/chainer.npz"), test_file("links/fixtures/pytorch.npz")}) {
      for (const auto& [key, array] : load_arrays(file)) all[key] = {array, file};
    }
    return all;
  }();
  return entries;
}

class LinkSteps : public testing::TestWithParam<std::string> {
 protected:
  static const LinkCase& row() { return link_cases().at(GetParam()); }
  static const Array& entry(const std::string& key) { return link_entries().at(GetParam() + '/' + key).first; }

  // Loading is strict, so the names and shapes are the peer's.
  static std::shared_ptr<Link> loaded(const std::string& part, const Device& device, Dtype dtype) {
    std::shared_ptr<Link> link = row().make();
    load(link_entries().at(GetParam() + "/y").second, link->to(device, dtype), {.path = GetParam() + '/' + part});
    return link;
  }

  static Variables inputs(const Device& device, Dtype dtype) {
    Variables xs;
    while (link_entries().contains(GetParam() + "/x" + std::to_string(xs.size()))) {
      const Array& x = entry('x' + std::to_string(xs.size()));
      xs.push_back((is_floating(x.dtype()) ? x.astype(dtype) : x).to(device));
    }
    return xs;
  }

  static Variable checked_loss(Link& link, std::int64_t step, Dtype dtype) {
    Variables flat;
    for (const Variable& y : row().call(link, inputs(link.device(), dtype)))
      flat.push_back(F::flatten(F::cast(y, dtype)));
    const Variable ys = F::concat(flat, 0);
    EXPECT_TRUE(sums_are_close(values(ys), values(entry("y")[step]), dtype)) << "step " << step;
    return F::sum(ys * pattern_like(ys.array(), 0));
  }

  // `between` runs after each step.
  static void expect_agreement(Dtype dtype, const Device& first_device, const std::function<void(Link&)>& between) {
    const std::shared_ptr<Link> link = loaded("start", first_device, dtype);
    optimizers::MomentumSGD optimizer(*link, {.lr = 1.0 / 64, .momentum = 0.5});
    optimizer.use_fp32_update();
    for (int step = 0; step < 3; ++step) {
      optimizer.update([&] { return checked_loss(*link, step, dtype); });
      between(*link);
    }
    const EvalMode evaluating;
    checked_loss(*link, 3, dtype);
    EXPECT_TRUE(sums_are_close(state_of(*link), state_of(*loaded("end", Device(), Dtype::float64)), dtype));
  }

  // A GPU computes `eigh` on the host.
  const std::unique_ptr<Warnings> of_fallbacks =
      GetParam().starts_with("Decorrelated") ? std::make_unique<Warnings>() : nullptr;
  const std::unique_ptr<StrictDevices> no_fallback = of_fallbacks ? nullptr : std::make_unique<StrictDevices>();
};

TEST_P(LinkSteps, AgreeWithThePeers) {
  for (const Dtype dtype : floating_dtypes) {
    SCOPED_TRACE(dtype);
    expect_agreement(dtype, tested_device(), [](Link& /*link*/) {});
  }
}

TEST_P(LinkSteps, KeepFloat32StateUnderAutocast) {
  if (tested_device().name().starts_with("opencl")) GTEST_SKIP() << "its kernels for each dtype are tested above";
  for (const Dtype given : {Dtype::float32, Dtype::bfloat16}) {
    SCOPED_TRACE(given);
    const std::shared_ptr<Link> link = loaded("start", tested_device(), Dtype::float32);
    optimizers::MomentumSGD optimizer(*link, {.lr = 1.0 / 64, .momentum = 0.5});
    const Autocast mixed;
    for (int step = 0; step < 3; ++step) {
      optimizer.update([&] {
        Variables flat;
        for (const Variable& y : row().call(*link, inputs(tested_device(), given)))
          flat.push_back(F::flatten(F::cast(y, Dtype::float32)));
        const Variable ys = F::concat(flat, 0);
        EXPECT_TRUE(sums_are_close(values(ys), values(entry("y")[step]), Dtype::bfloat16)) << "step " << step;
        return F::sum(ys * pattern_like(ys.array(), 0));
      });
    }
    for (const Parameter& parameter : link->params()) EXPECT_EQ(parameter.dtype(), Dtype::float32);
    EXPECT_TRUE(sums_are_close(state_of(*link), state_of(*loaded("end", Device(), Dtype::float64)), Dtype::bfloat16));
  }
}

TEST_P(LinkSteps, LeaveNothingBehindInAMove) {
  expect_agreement(Dtype::float32, Device(),
                   [](Link& link) { link.to(link.device() == Device() ? tested_device() : Device()); });
}

TEST_P(LinkSteps, InitializeEverythingAtTheFirstCall) {
  const std::shared_ptr<Link> link = row().make();
  row().call(link->to(tested_device(), Dtype::float64), inputs(tested_device(), Dtype::float64));
  EXPECT_EQ(link->count_params(), loaded("start", Device(), Dtype::float32)->count_params());
  for (const double value : state_of(*link)) EXPECT_TRUE(std::isfinite(value));
}

TEST_P(LinkSteps, CloneIndependently) {
  ChainList list(loaded("start", tested_device(), Dtype::float32));
  ChainList copy = clone(list);
  const Values before = state_of(list);
  optimizers::SGD(copy).update([&] { return checked_loss(copy[0], 0, Dtype::float32); });
  EXPECT_NE(state_of(copy), before);
  EXPECT_EQ(state_of(list), before);
}

std::vector<std::string> link_case_names() {
  std::vector<std::string> names;
  for (const auto& [name, row] : link_cases()) names.push_back(name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Peers, LinkSteps, testing::ValuesIn(link_case_names()),
                         [](const auto& row) { return row.param; });

TEST(LinkCases, AreThoseOfTheFixtures) {
  std::set<std::string> names;
  for (const auto& [key, entry] : link_entries()) names.insert(key.substr(0, key.find('/')));
  EXPECT_EQ(link_case_names(), std::vector(names.begin(), names.end()));
}

}  // namespace
}  // namespace catena::tests
