// A physics-informed network (Raissi and others, 2019). It solves Poisson's equation on the unit square, with the value
// 0 on the border, from the equation alone. Adam finds the basin, and L-BFGS finishes.
#include <catena/catena.hpp>
#include <iostream>
#include <numbers>

#include "support/program.hpp"

using namespace catena;

namespace {

struct Settings {
  int points = 400;
  int adam = 500;
  int lbfgs = 50;
};

constexpr double pi = std::numbers::pi;

Variable exact_solution(const Variable& points) {
  return F::sin(pi * points[{Slice{}, 0}]) * F::sin(2 * pi * points[{Slice{}, 1}]);
}

// The right side of `-laplacian(u) = f`.
Variable source_term(const Variable& points) { return 5 * pi * pi * exact_solution(points); }

struct Solution : Chain {
  Sequential net{L::Linear(2, 32), F::tanh, L::Linear(32, 32), F::tanh, L::Linear(32, 1)};
  CATENA_MEMBERS(net)

  // The first factor vanishes on the border, so the network need not learn that.
  Variable forward(const Variable& points) {
    const Variable bump = 4 * points * (1 - points);
    return bump[{Slice{}, 0}] * bump[{Slice{}, 1}] * net(2 * points - 1)[{Slice{}, 0}];
  }
};

Variable mean_squared_residual(Solution& u, const Array& where) {
  const Variable points(where, {.requires_grad = true});
  const auto slopes_of = [&](const Variable& y) { return grad({y}, {points}, {.enable_double_backprop = true})[0]; };
  const Variable slopes = slopes_of(u(points));
  Variable residual = source_term(where);
  for (const int axis : {0, 1}) residual += slopes_of(slopes[{Slice{}, axis}])[{Slice{}, axis}];
  return F::mean(F::square(residual));
}

void run(const examples::Program& program, const Settings& settings) {
  const Device device = program.device();
  Solution model;
  model.to(device, Dtype::float64);
  const Array inside = random::uniform({settings.points, 2}, {.dtype = Dtype::float64, .device = device});
  const Variable steps = F::linspace(0, 1, 101, {.dtype = Dtype::float64, .device = device});
  const Variable grid = F::reshape(F::stack(F::meshgrid({steps, steps}), -1), {-1, 2});
  const Variable exact = exact_solution(grid);
  const auto error = [&](Trainer& /*trainer*/) {
    return (F::norm(model(grid) - exact) / F::norm(exact)).item<double>();
  };

  optimizers::LBFGS lbfgs(model);
  FunctionUpdater updater([&](FunctionUpdater& self) {
    const auto loss = [&] { return mean_squared_residual(model, inside); };
    report("residual",
           (self.iteration() < settings.adam ? self.optimizer("main").update(loss) : lbfgs.update(loss)).array());
  });
  updater.add_optimizer("main", optimizers::Adam(model, {.alpha = 0.01})).add_state("lbfgs", lbfgs);
  const Trigger period = iterations(std::max((settings.adam + settings.lbfgs) / 11, 1));
  Trainer trainer(std::move(updater), {.stop = iterations(settings.adam + settings.lbfgs), .out = program.out()});
  trainer.extend(extensions::observe_value("error", error), {.trigger = period});
  examples::show_progress(trainer, {"residual", "error"}, period);
  program.train(trainer, period);
  save(program.output("model.npz"), model);

  const Variable found = model(grid);
  const Variable sheet = F::stack({exact, found, (found - exact) / F::max(F::absolute(found - exact))}) / 2 + 0.5;
  write_image_sheet(program.output("solution.png"), sheet.array().reshape({3, 101, 101}), {.columns = 3});
  std::cout << "The relative error after L-BFGS is " << std::fixed << error(trainer) << '\n'
            << "The exact solution, the network's and the magnified error are in " << program.output("solution.png")
            << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("train_pinn", "Solves Poisson's equation with a network, and draws the solution.");
  program.option("--points", settings.points, "Random points at which the equation must hold");
  program.option("--adam", settings.adam, "Steps of Adam", 0);
  program.option("--lbfgs", settings.lbfgs, "Calls of L-BFGS after those, each of up to 20 iterations");
  return program.run(argc, argv, [&] { run(program, settings); });
}
