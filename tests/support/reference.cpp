#include "support/reference.hpp"

#include <cmath>
#include <limits>

namespace catena::tests::reference {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::size_t at(std::int64_t axis) { return static_cast<std::size_t>(axis); }

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }

Position broadcast(Position a, Position b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t back = 1; back <= b.size(); ++back) {
    if (a[a.size() - back] == 1) a[a.size() - back] = b[b.size() - back];
  }
  return a;
}

Dense fold(const Dense& x, const Position& axes, double start, const std::function<double(double, double)>& combine) {
  Position kept = x.shape;
  Position folded(x.shape.size(), 1);
  for (const std::int64_t axis : axes) std::swap(kept[at(axis)], folded[at(axis)]);
  return {kept, [&](const Position& place) {
            double result = start;
            for_each_position(folded, [&](Position inner) {
              for (std::size_t i = 0; i < inner.size(); ++i) inner[i] += place[i];
              result = combine(result, x(inner));
            });
            return result;
          }};
}

// The element of x under a tap of the window at `place`, or `padding`.
double under(const Dense& x, const Window& window, const Position& place, std::int64_t channel, std::int64_t i,
             std::int64_t j, double padding) {
  const std::int64_t row = place[2] * window.stride[0] + i * window.dilation[0] - window.pad[0];
  const std::int64_t column = place[3] * window.stride[1] + j * window.dilation[1] - window.pad[1];
  if (row < 0 || row >= x.shape[2] || column < 0 || column >= x.shape[3]) return padding;
  return x.data[at(((place[0] * x.shape[1] + channel) * x.shape[2] + row) * x.shape[3] + column)];
}

Dense pool(const Dense& x, const Window& window, const Position& output, double padding,
           const std::function<double(double, double)>& combine) {
  return {{x.shape[0], x.shape[1], output[0], output[1]}, [&](const Position& place) {
            double result = padding;
            for_each_position(window.size, [&](const Position& tap) {
              result = combine(result, under(x, window, place, place[1], tap[0], tap[1], padding));
            });
            return result;
          }};
}

}  // namespace

Dense::Dense(Position sizes, const std::function<double(const Position&)>& element) : shape(std::move(sizes)) {
  for_each_position(shape, [&](const Position& place) { data.push_back(element(place)); });
}

double Dense::operator()(const Position& place) const {
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    flat = flat * shape[axis] + (shape[axis] == 1 ? 0 : place[place.size() - shape.size() + axis]);
  }
  return data.at(at(flat));
}

void for_each_position(const Position& shape, const std::function<void(const Position&)>& visit) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  Position place(shape.size(), 0);
  for (; count > 0; --count) {
    visit(place);
    for (std::size_t axis = shape.size(); axis > 0; --axis) {
      if (++place[axis - 1] < shape[axis - 1]) break;
      place[axis - 1] = 0;
    }
  }
}

Dense each(const Dense& x, const std::function<double(double)>& formula) {
  Dense y = x;
  for (double& value : y.data) value = formula(value);
  return y;
}

Dense each(const Dense& a, const Dense& b, const std::function<double(double, double)>& formula) {
  return {broadcast(a.shape, b.shape), [&](const Position& place) { return formula(a(place), b(place)); }};
}

Dense reshaped(Dense x, const Position& shape) {
  x.shape = shape;
  return x;
}

Dense permuted(const Dense& x, const Position& axes) {
  Position shape;
  for (const std::int64_t axis : axes) shape.push_back(x.shape[at(axis)]);
  return {shape, [&](const Position& place) {
            Position source = place;
            for (std::size_t i = 0; i < axes.size(); ++i) source[at(axes[i])] = place[i];
            return x(source);
          }};
}

Dense sum(const Dense& x, const Position& axes) { return fold(x, axes, 0, std::plus<>()); }

Dense mean(const Dense& x, const Position& axes) {
  double count = 1;
  for (const std::int64_t axis : axes) count *= static_cast<double>(x.shape[at(axis)]);
  return each(sum(x, axes), [&](double total) { return total / count; });
}

Dense max(const Dense& x, const Position& axes) { return fold(x, axes, -infinity, larger); }

Dense matmul(const Dense& a, const Dense& b) {
  Position shape = broadcast({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.insert(shape.end(), {a.shape.end()[-2], b.shape.back()});
  return {shape, [&](const Position& place) {
            double total = 0;
            Position left = place;
            Position right = place;
            for (std::int64_t k = 0; k < a.shape.back(); ++k) {
              left.back() = right.end()[-2] = k;
              total += a(left) * b(right);
            }
            return total;
          }};
}

Dense log_softmax(const Dense& x, std::int64_t axis) {
  const Dense shifted = each(x, max(x, {axis}), std::minus<>());
  const Dense total = sum(each(shifted, [](double v) { return std::exp(v); }), {axis});
  return each(shifted, total, [](double v, double sum_of_powers) { return v - std::log(sum_of_powers); });
}

Dense cross_entropy(const Dense& x, const Dense& t, const CrossEntropy& options) {
  const Dense logs = log_softmax(x, 1);
  return {t.shape, [&](const Position& place) {
            const auto label = static_cast<std::int64_t>(t(place));
            if (label == options.ignored) return 0.0;
            const auto term = [&](std::int64_t which) {
              Position score = place;
              score.insert(score.begin() + 1, which);
              return -logs(score) * (options.class_weight.empty() ? 1 : options.class_weight[at(which)]);
            };
            double loss = (1 - options.smoothing) * term(label);
            for (std::int64_t which = 0; options.smoothing > 0 && which < x.shape[1]; ++which) {
              loss += options.smoothing / static_cast<double>(x.shape[1]) * term(which);
            }
            return loss;
          }};
}

Dense normalize(const Dense& x, const Dense& mean, const Dense& variance, double eps) {
  return {x.shape, [&](const Position& place) { return (x(place) - mean(place)) / std::sqrt(variance(place) + eps); }};
}

Dense batch_normalize(const Dense& x, const Position& axes, double eps) {
  const Dense center = mean(x, axes);
  return normalize(x, center, mean(each(x, center, [](double v, double c) { return (v - c) * (v - c); }), axes), eps);
}

Dense convolution(const Dense& x, const Dense& w, const Window& window, const Position& output) {
  const Position taps(w.shape.begin() + 1, w.shape.end());
  return {{x.shape[0], w.shape[0], output[0], output[1]}, [&](const Position& place) {
            const std::int64_t first = place[1] / (w.shape[0] / window.groups) * w.shape[1];
            const double* weight = &w.data[at(place[1] * taps[0] * taps[1] * taps[2])];
            double total = 0;
            for_each_position(taps, [&](const Position& tap) {
              total += *weight++ * under(x, window, place, first + tap[0], tap[1], tap[2], 0);
            });
            return total;
          }};
}

Dense deconvolution(const Dense& x, const Dense& w, const Window& window, const Position& output) {
  Dense y({x.shape[0], w.shape[1] * window.groups, output[0], output[1]},
          [](const Position& /*place*/) { return 0.0; });
  for_each_position(x.shape, [&](const Position& place) {
    const std::int64_t first = place[1] / (x.shape[1] / window.groups) * w.shape[1];
    for_each_position({w.shape.begin() + 1, w.shape.end()}, [&](const Position& tap) {
      const std::int64_t row = place[2] * window.stride[0] + tap[1] * window.dilation[0] - window.pad[0];
      const std::int64_t column = place[3] * window.stride[1] + tap[2] * window.dilation[1] - window.pad[1];
      if (row < 0 || row >= output[0] || column < 0 || column >= output[1]) return;
      y.data[at(((place[0] * y.shape[1] + first + tap[0]) * output[0] + row) * output[1] + column)] +=
          x(place) * w({place[1], tap[0], tap[1], tap[2]});
    });
  });
  return y;
}

Dense max_pooling(const Dense& x, const Window& window, const Position& output) {
  return pool(x, window, output, -infinity, larger);
}

Dense average_pooling(const Dense& x, const Window& window, const Position& output) {
  const auto taps = static_cast<double>(window.size[0] * window.size[1]);
  return each(pool(x, window, output, 0, std::plus<>()), [&](double total) { return total / taps; });
}

}  // namespace catena::tests::reference
