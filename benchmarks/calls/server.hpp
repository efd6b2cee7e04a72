// Times the cases of the table on request, for benchmarks/operations. With `list`, it prints a JSON line for each case.
// With `serve`, it reads lines of "INDEX PASS MILLISECONDS", where the pass is `forward` or `gradient`, and answers
// each with a JSON line. A second argument is the seed of the sizes.
//
// The including file defines `Tensor`, `NoGraph`, `make_tensor`, `filled_like`, `elements_of` and `gradients_of`.
#pragma once

#include <iomanip>
#include <iostream>
#include <optional>

#include "../timing.hpp"
#include "table.hpp"

namespace calls {

struct Case {
  const Row* row;
  Scale scale;
  bool is_strided;
  int axis;
};

inline std::vector<Case> list_cases(const Table& table) {
  std::vector<Case> cases;
  for (const Row& row : table.rows) {
    for (const Scale scale : {Scale::small, Scale::cached, Scale::large}) {
      for (int layout = 0; layout < ((row.traits & one_layout) != 0 ? 1 : 2); ++layout) {
        for (int axis = (row.traits & each_axis) != 0 ? 0 : 1; axis < 2; ++axis)
          cases.push_back({&row, scale, layout == 1, axis});
      }
    }
  }
  return cases;
}

inline void print_case(const Case& shown, unsigned seed) {
  const char* const scales[] = {"small", "cached", "large"};
  const Input first = shown.row->inputs(Sizes(shown.scale, seed))[0];
  const char* const strided = first.shape.size() <= 2 ? "transposed" : "channels-last";
  const char* const axis = shown.axis == 0 ? "first" : "last";
  std::cout << R"({"name": ")" << shown.row->name << R"(", "size": ")" << scales[static_cast<int>(shown.scale)]
            << R"(", "layout": ")" << (shown.is_strided ? strided : "contiguous") << R"(", "axis": ")"
            << ((shown.row->traits & each_axis) != 0 ? axis : "") << R"(", "is_defined": )" << std::boolalpha
            << (shown.row->call.function != nullptr) << "}\n";
}

/// The inputs of one case, ready to be timed.
class Trial {
 public:
  Trial(const Case& chosen, unsigned seed) : case_(chosen), sizes_(chosen.scale, seed) {
    sizes_.axis = chosen.axis;
    for (const Input& input : chosen.row->inputs(sizes_)) {
      const auto place = static_cast<std::uint32_t>(inputs_.size());
      inputs_.push_back(make_tensor(input, input.values(place), input.order(chosen.is_strided)));
      if (input.kind == Kind::real) leaves_.push_back(inputs_.back());
    }
  }

  /// Prints the mean time of a call. The time is null if the pass does not exist.
  void answer(bool with_gradient, double window_ms) {
    if (with_gradient && !prepare_gradient()) {
      std::cout << R"({"ms": null})" << '\n';
      return;
    }
    std::optional<NoGraph> no_graph;
    if (!with_gradient) no_graph.emplace();
    const auto call = [&] { return with_gradient ? gradients_of(forward(), leaves_, *gy_)[0] : forward(); };
    std::cout << std::setprecision(9) << R"({"digest": [)";
    // Reading a large result would take longer than timing it, and the smaller ones already show that twins agree.
    if ((case_.row->traits & unchecked) == 0 && case_.scale != Scale::large) print_digest(elements_of(call()));
    bench::mean_ms(call, window_ms / 4);
    std::cout << R"(], "ms": )" << bench::mean_ms(call, window_ms) << "}\n";
  }

 private:
  Tensor forward() const { return case_.row->call.function(inputs_, sizes_); }

  bool prepare_gradient() {
    if (gy_) return true;
    const Tensor y = forward();
    if (y.requires_grad()) gy_ = filled_like(y);
    return gy_.has_value();
  }

  // Prints the sum of the magnitudes, and a sum with weights that depend on the position.
  static void print_digest(const std::vector<float>& values) {
    const std::vector<float> factors = Input{{std::ssize(values)}}.values(99);
    double magnitude = 0;
    double weighted = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      magnitude += static_cast<double>(std::abs(values[i]));
      weighted += static_cast<double>(values[i] * factors[i]);
    }
    std::cout << magnitude << ", " << weighted;
  }

  Case case_;
  Sizes sizes_;
  Tensors inputs_;
  Tensors leaves_;
  std::optional<Tensor> gy_;
};

inline int serve(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.size() > 2 || (arguments[0] != "list" && arguments[0] != "serve")) {
    std::cerr << "The arguments are `list` or `serve`, and a seed. benchmarks/operations runs this program.\n";
    return 2;
  }
  const auto seed = static_cast<unsigned>(arguments.size() == 2 ? std::stoul(arguments[1]) : 0);
  const Table table;
  const std::vector<Case> cases = list_cases(table);
  if (arguments[0] == "list") {
    for (const Case& each : cases) print_case(each, seed);
    return 0;
  }
  std::optional<Trial> trial;
  std::size_t prepared = cases.size();
  std::size_t index = 0;
  std::string pass;
  for (double window_ms = 0; std::cin >> index >> pass >> window_ms; prepared = index) {
    if (index != prepared) trial.emplace(cases.at(index), seed);
    trial.value().answer(pass == "gradient", window_ms);
    std::cout.flush();
  }
  return 0;
}

}  // namespace calls
