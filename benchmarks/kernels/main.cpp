// Times Catena's matrix products against OpenBLAS and oneDNN, and its convolutions against oneDNN.
#include <CLI/CLI.hpp>
#include <iostream>

#include "race.hpp"

int main(int argc, char** argv) try {
  std::string sweep;
  bench::RaceOptions options;
  CLI::App app("Times Catena's kernels in turn with those of other libraries.");
  app.add_option("sweep", sweep, "Which kernels")->required()->check(CLI::IsMember({"matmul", "convolution"}));
  app.add_option("--filter", options.filter, "Run only the rows whose names hold this text");
  app.add_option("--rounds", options.rounds, "How often each contender runs")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--window-ms", options.window_ms, "The length of each timed window")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  (sweep == "matmul" ? bench::sweep_products : bench::sweep_convolutions)(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "catena-bench-kernels: " << error.what() << '\n';
  return 1;
}
