#pragma once

#include <catena/core/array.hpp>
#include <functional>
#include <vector>

// The functions again, as plain loops over float64 that share no code with the library.
namespace catena::tests::reference {

using Position = std::vector<std::int64_t>;

struct Dense {
  explicit Dense(const Array& array)
      : shape(array.shape().begin(), array.shape().end()), data(array.to_vector<double>()) {}
  Dense(Position sizes, const std::function<double(const Position&)>& element);

  /// Broadcasts: leading entries of `place` are dropped, and an axis of size 1 takes any index.
  double operator()(const Position& place) const;

  Position shape;
  std::vector<double> data;
};

struct Window {
  Position size = {};
  Position stride = {1, 1};
  Position pad = {0, 0};
  Position dilation = {1, 1};
  std::int64_t groups = 1;
};

struct CrossEntropy {
  std::vector<double> class_weight = {};
  std::int64_t ignored = -1;
  double smoothing = 0;
};

void for_each_position(const Position& shape, const std::function<void(const Position&)>& visit);

Dense each(const Dense& x, const std::function<double(double)>& formula);
Dense each(const Dense& a, const Dense& b, const std::function<double(double, double)>& formula);
Dense reshaped(Dense x, const Position& shape);
Dense permuted(const Dense& x, const Position& axes);

// These keep the reduced axes.
Dense sum(const Dense& x, const Position& axes);
Dense mean(const Dense& x, const Position& axes);
Dense max(const Dense& x, const Position& axes);

Dense matmul(const Dense& a, const Dense& b);
Dense log_softmax(const Dense& x, std::int64_t axis);
/// The loss at each position.
Dense cross_entropy(const Dense& x, const Dense& t, const CrossEntropy& options);
Dense normalize(const Dense& x, const Dense& mean, const Dense& variance, double eps);
Dense batch_normalize(const Dense& x, const Position& axes, double eps);

// The caller gives the height and width of the result.
Dense convolution(const Dense& x, const Dense& w, const Window& window, const Position& output);
Dense deconvolution(const Dense& x, const Dense& w, const Window& window, const Position& output);
Dense max_pooling(const Dense& x, const Window& window, const Position& output);
Dense average_pooling(const Dense& x, const Window& window, const Position& output);

}  // namespace catena::tests::reference
