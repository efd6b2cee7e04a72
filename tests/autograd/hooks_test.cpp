#include <algorithm>
#include <cmath>
#include <sstream>

#include "support/models.hpp"

namespace catena::tests {
namespace {

using Events = std::vector<std::string>;

class Diary : public FunctionHook {
 public:
  Diary(Events& events, std::string mark) : events_(events), mark_(std::move(mark)) {}

 private:
  void forward_preprocess(const FunctionCall& call) override { note(call, "(", call.given); }
  void forward_postprocess(const FunctionCall& call) override { note(call, ")", call.results); }
  void backward_preprocess(const FunctionCall& call) override { note(call, "[", call.given); }
  void backward_postprocess(const FunctionCall& call) override { note(call, "]", call.results); }

  // It calls a function itself, which no hook may see.
  void note(const FunctionCall& call, const char* when, const Arrays& arrays) {
    events_.push_back(mark_ + call.label + when + std::to_string(F::sum(arrays[0]).array().item<int>()));
  }

  Events& events_;
  std::string mark_;
};

struct Doubling : Function {
  Arrays forward(const Arrays& x) override { return {(2 * Variable(x[0])).array()}; }
  Arrays backward(const Arrays& /*x*/, const Arrays& gy) override { return {2 * gy[0]}; }
};

TEST(FunctionHooks, SeeEachPassOfEachFunctionOnce) {
  Events events;
  Diary diary(events, "");
  const Variable x = leaf(floats({3}));
  {
    const FunctionHookScope scope(diary);
    apply_function(Doubling(), {F::square(x)})[0].backward();
  }
  F::square(x);
  EXPECT_EQ(events, (Events{"square(3", "square)9", "Doubling(9", "Doubling)18", "Doubling[1", "Doubling]2", "square[2",
                            "square]12"}));
}

TEST(FunctionHooks, NestAndSurviveAnError) {
  Events events;
  Diary outer(events, "outer ");
  Diary inner(events, "inner ");
  const FunctionHookScope first(outer);
  const FunctionHookScope second(inner);
  EXPECT_ERROR(ShapeError, F::reshape(floats({3}), {2}), "reshape");
  events.clear();
  const NoBackprop no_graph;
  F::relu(floats({3}));
  EXPECT_EQ(events, (Events{"outer relu(3", "inner relu(3", "inner relu)3", "outer relu)3"}));
}

TEST(OnDeviceHooks, TimerHookCountsBothPasses) {
  SmallNet net;
  optimizers::SGD optimizer(net.to(tested_device()));
  function_hooks::TimerHook timer;
  const FunctionHookScope scope(timer);
  step(optimizer, net);
  step(optimizer, net);

  const auto& [forward, backward] = timer.summary().at("linear");
  EXPECT_EQ(forward.calls, 4);
  EXPECT_EQ(backward.calls, 4);
  EXPECT_GT(std::min(forward.seconds, backward.seconds), 0);
  EXPECT_GT(timer.total_time(), forward.seconds + backward.seconds);
  std::ostringstream report;
  timer.print_report(report);
  EXPECT_TRUE(report.str().starts_with("function               forward ms   calls  backward ms   calls   share\n"))
      << report.str();
  EXPECT_EQ(std::ranges::count(report.str(), '\n'), 1 + std::ssize(timer.summary()));
}

TEST(FunctionHooks, PrintHookNamesTheLinkAndTheRanges) {
  Sequential net(L::Linear(2, 1, {.nobias = true, .initialW = 2}));
  std::ostringstream text;
  function_hooks::PrintHook printer(text);
  const FunctionHookScope scope(printer);
  net(floats({1, 3}, {1, 2})).backward();
  EXPECT_EQ(text.str(),
            "/0: linear forward\n"
            "  input 0: (1, 2) float32 on cpu, from 1 to 3\n"
            "  input 1: (1, 2) float32 on cpu, from 2 to 2\n"
            "  output 0: (1, 1) float32 on cpu, from 8 to 8\n"
            "/0: linear backward\n"
            "  gradient of output 0: (1, 1) float32 on cpu, from 1 to 1\n"
            "  gradient of input 1: (1, 2) float32 on cpu, from 1 to 3\n");
}

TEST(OnDeviceHooks, DebugModeFindsTheFirstNaN) {
  Sequential net(L::Linear(2, 2, {.initialW = 1}), Sequential(L::PReLU(), F::sqrt), L::Linear(2, 1, {.initialW = 0}));
  net.to(tested_device());
  const auto loss_for = [&](float value) { return net(full({1, 2}, value, Dtype::float32, tested_device())); };
  const DebugMode debugging;
  EXPECT_NO_THROW(loss_for(1).backward());
  EXPECT_ERROR(ValueError, loss_for(-1),
               "/1: sqrt: output 0, of shape (1, 2), holds a NaN; what it was given is finite");
  EXPECT_ERROR(ValueError, loss_for(NAN), "/0: linear: output 0", "input 0 held one already");
  EXPECT_ERROR(ValueError, loss_for(INFINITY), "/2: linear: output 0", "input 0 holds an infinity");
  EXPECT_ERROR(GradientError, loss_for(0).backward(), "/1: sqrt backward: the gradient of input 0");
}

TEST(DebugMode, SeesAGradientThatIsAddedInPlace) {
  L::Linear layer(1, 1, {.nobias = true, .initialW = 1});
  layer(floats({1}, {1, 1})).backward();
  const DebugMode debugging;
  EXPECT_ERROR(GradientError, F::sigmoid(layer(floats({INFINITY}, {1, 1}))).backward(),
               "linear backward: the gradient of input 1");
}

TEST(DebugMode, LooksInsideForget) {
  const DebugMode debugging;
  EXPECT_ERROR(GradientError, (F::forget(F::sqrt, leaf(floats({0}))) * 0).backward(), "sqrt backward");
}

}  // namespace
}  // namespace catena::tests
