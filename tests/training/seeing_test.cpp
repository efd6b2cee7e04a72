#include <gmock/gmock.h>

#include <cmath>
#include <sstream>

#include "support/support.hpp"

namespace catena::tests {
namespace {

using testing::HasSubstr;
using testing::Not;

// tests/interop/check_pictures.py looks for it.
constexpr const char* awkward = "<b>&amp;\"\\N' é";

struct Awkward : Chain {
  std::map<std::string, L::Linear> layers;
  L::Linear lazy{2};
  CATENA_MEMBERS(layers, lazy)

  Awkward() { layers.emplace(awkward, L::Linear(4, 1, {.initialW = floats({0, 1, 2, 5}, {1, 4})})); }
  Variable forward(const Variable& x) { return F::sum(F::tanh(layers.at(awkward)(x))); }
};

struct Watched {
  Watched(const std::string& out, std::int64_t steps)
      : trainer(StandardUpdater(SerialIterator(TupleDataset(zeros({4, 4})), 2), optimizer, model),
                {iterations(steps), out}) {}

  Awkward model;
  optimizers::SGD optimizer{model, {.lr = 0}};
  Trainer trainer;
};

TEST(ForPictureTools, PlotsEventsAndGraphsKeepNamesAsText) {
  const OutputFolder folder;
  // The second run goes back to iteration 4, and reports other values from there.
  for (const double factor : {1, 10}) {
    Watched run(folder / "seen", factor == 1 ? 8 : 6);
    run.trainer.extend(
        extensions::observe_value(awkward, [=](Trainer& t) { return factor * static_cast<double>(t.iteration()); }),
        {.trigger = iterations(1)});
    run.trainer.extend(extensions::observe_value("wild", [](Trainer& t) { return t.iteration() == 4 ? NAN : 1e-3; }));
    run.trainer.extend(extensions::PlotReport({awkward, "wild", "absent"}, {.title = awkward, .log_scale = true}));
    run.trainer.extend(extensions::TensorBoard());
    run.trainer.extend(extensions::DumpGraph());
    run.trainer.extend(extensions::snapshot(),
                       {.trigger = ManualScheduleTrigger({4}, IntervalTrigger::Unit::iteration)});
    resume(run.trainer);
    run.trainer.run();
  }
  const std::string svg = read_file(folder / "seen/plot.svg");
  EXPECT_THAT(svg, Not(HasSubstr("<b>")));
  EXPECT_THAT(svg, HasSubstr(" (55)<"));
  EXPECT_THAT(svg, HasSubstr(">wild (0.001, 1 not drawn)<"));
  EXPECT_THAT(svg, HasSubstr(">absent (not reported)<"));
  EXPECT_THAT(read_file(folder / "seen/cg.dot"), HasSubstr(R"(main/layers/<b>&amp;amp;\"\\N' é/W\n(1, 4), float32)"));
}

TEST(PlotReport, DrawsAnyRangeWithinItsFrame) {
  const TemporaryFolder folder;
  for (const Values& ys : std::vector<Values>{
           {0, 0}, {3, 3}, {1e-320, 2e-320}, {-1e299, 1e299}, {1, 1 + 1e-15}, {INFINITY, NAN}, {1e-9, 1e9}, {2, 30}}) {
    for (const bool log_scale : {false, true}) {
      Watched run(folder.path(), 2);
      run.trainer.extend([&](Trainer& t) { report("y", ys.at(static_cast<std::size_t>(t.iteration() - 1))); },
                         {.priority = priority::writer});
      run.trainer.extend(extensions::PlotReport({"y"}, {.trigger = iterations(1), .log_scale = log_scale}));
      run.trainer.run();
      std::istringstream svg(read_file(folder / "plot.svg"));
      int y_ticks = 0;
      for (std::string word; svg >> word;) {
        y_ticks += word.starts_with("text-anchor='end'") ? 1 : 0;
        if (!word.starts_with("cy='")) continue;
        EXPECT_NEAR(std::stod(word.substr(4)), 212, 168) << ys[0];
      }
      EXPECT_NEAR(y_ticks, 6, 4) << ys[0] << ' ' << log_scale;
    }
  }
  EXPECT_ERROR(ValueError, extensions::PlotReport({"y"}, {.filename = "y.png"}), ".svg");
}

TEST(Observing, StatisticsAndTheRateAreReported) {
  Watched run("", 2);
  run.trainer.extend(extensions::ParameterStatistics(run.model.layers.at(awkward), {.prefix = "p"}));
  run.trainer.extend(extensions::ParameterStatistics(
      run.model.layers.at(awkward),
      {.report_grads = false, .statistics = {{"size", [](const Array& a) { return a.size(); }}}}));
  run.trainer.extend(extensions::observe_lr());
  const auto& log = run.trainer.extend(extensions::LogReport({.filename = ""}));
  run.trainer.run();
  const Metrics expected{{"p/W/data/mean", 2},
                         {"p/W/data/std", std::sqrt(3.5)},
                         {"p/W/data/min", 0},
                         {"p/W/data/max", 5},
                         {"p/W/data/zeros", 1},
                         {"p/W/data/percentile/3", 1.5},
                         {"p/W/data/percentile/4", 2 + 3 * 0.5239},
                         {"p/b/grad/mean", 2},
                         {"W/data/size", 4},
                         {"lr", 0}};
  for (const auto& [key, value] : expected) EXPECT_NEAR(log.log().at(0).at(key), value, 1e-9) << key;
  EXPECT_FALSE(log.log()[0].contains("W/grad/size"));
}

TEST(FailOnNonNumber, NamesTheParameterBeforeASnapshotHoldsIt) {
  const TemporaryFolder folder;
  Watched run(folder.path(), 3);
  run.trainer.extend(extensions::snapshot(), {.trigger = iterations(1)});
  run.trainer.extend(extensions::FailOnNonNumber());
  run.trainer.extend([&](Trainer&) { run.model.layers.at(awkward).b.array().fill(INFINITY); });
  EXPECT_ERROR(ValueError, run.trainer.run(), "main/layers/", "/b has NaN or infinity after iteration 2");
  EXPECT_FALSE(std::filesystem::exists(folder / "snapshot_iter_2"));
}

TEST(Describe, ListsLinksShapesAndCounts) {
  Sequential model(L::Linear(1000), F::relu, L::Linear(1000, 2, {.nobias = true}));
  model[1].freeze();
  EXPECT_EQ((std::ostringstream() << model).str(),
            "link  type        parameters           count\n"
            "/     Sequential\n"
            "/0    Linear      W (lazy), b (1000,)  1,000\n"
            "/1    Linear      W (2, 1000)          2,000\n"
            "3,000 parameters, 2,000 of them frozen, and 1 lazy arrays\n");
  const Generator before = random::default_generator();
  EXPECT_EQ(describe(model, zeros({5, 3})),
            "link  type        output     parameters              count\n"
            "/     Sequential  (5, 2)\n"
            "/0    Linear      (5, 1000)  W (1000, 3), b (1000,)  4,000\n"
            "/1    Linear      (5, 2)     W (2, 1000)             2,000\n"
            "6,000 parameters, 2,000 of them frozen\n");
  EXPECT_EQ(model.count_params(), 3000);
  EXPECT_EQ(random::default_generator(), before);

  Awkward named;
  named.layers.emplace("a\n\x1b[2J\xff", L::Linear(1, 1));
  EXPECT_THAT(describe(named), HasSubstr(R"(/layers/a\x0a\x1b[2J\xff )"));
}

TEST(ToDot, ShowsEachFunctionOnceHoweverDeepTheGraph) {
  const Variable x(floats({1, 2}), {.name = "x", .requires_grad = true});
  Variable y = x;
  for (int i = 0; i < 50'000; ++i) y = y * y;
  const std::string dot = to_dot({y});
  const auto count = [&](std::string_view part) {
    int found = 0;
    for (std::size_t at = 0; (at = dot.find(part, at + 1)) != std::string::npos;) ++found;
    return found;
  };
  EXPECT_EQ(count("shape=box"), 50'000);
  EXPECT_EQ(count(" -> "), 100'001);
  EXPECT_EQ(count("\"x\\n"), 1);
}

}  // namespace
}  // namespace catena::tests
