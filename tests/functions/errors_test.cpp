
#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(FunctionErrors, NameTheOperationAndBothShapes) {
  EXPECT_ERROR(ShapeError, F::linear(zeros({100, 784}), zeros({10, 1000})),
               "linear: x has shape (100, 784) but W has shape (10, 1000); x's last size must be 1000");
  EXPECT_ERROR(ShapeError, F::linear(zeros({2, 3}), zeros({4, 3}), zeros({3})), "linear: b", "(3,)", "(4,)");
  EXPECT_ERROR(ShapeError, F::matmul(zeros({2, 2}), zeros({3, 3})), "matmul", "(2, 2)", "(3, 3)");
  EXPECT_ERROR(ShapeError, F::matmul(zeros({2, 1, 1}), zeros({3, 1, 1})), "matmul", "broadcast");
  EXPECT_ERROR(ShapeError, Variable(zeros({2})) + zeros({3}), "add", "(2,)", "(3,)");
  EXPECT_ERROR(ShapeError, F::concat({zeros({2, 3}), zeros({3, 3})}), "concat: input 1", "(3, 3)", "(2, 3)");
  EXPECT_ERROR(ShapeError, F::reshape(zeros({2, 3}), {4, -1}), "reshape", "(2, 3)", "(4, -1)");
  EXPECT_ERROR(ShapeError, F::sum_to(zeros({2, 3}), {2}), "sum_to", "(2, 3)", "(2,)");
  EXPECT_ERROR(ShapeError, F::broadcast_to(zeros({2}), {3}), "broadcast_to", "(2,)", "(3,)");
  EXPECT_ERROR(ShapeError, F::mean_squared_error(zeros({4, 1}), zeros({4})), "mean_squared_error", "(4, 1)", "(4,)");
  EXPECT_ERROR(ShapeError, F::softmax_cross_entropy(zeros({2, 3}), labels({0})), "softmax_cross_entropy", "(2, 3)",
               "(1,)");
  EXPECT_ERROR(ShapeError, F::convolution_2d(zeros({1, 3, 4, 4}), zeros({8, 1, 3, 3})), "convolution_2d", "1 channels");
  EXPECT_ERROR(ShapeError, F::convolution_2d(zeros({1, 1, 2, 2}), zeros({8, 1, 3, 3})), "convolution_2d", "too small");
  EXPECT_ERROR(ShapeError, F::deconvolution_2d(zeros({1, 1, 2, 2}), zeros({1, 1, 3, 3}), {}, {.outsize = 9}),
               "deconvolution_2d", "9");
  EXPECT_ERROR(ShapeError, F::batch_normalization(zeros({4, 3}), ones({2}), zeros({2})), "gamma", "(4, 3)", "(2,)");
}

static_assert(!std::is_convertible_v<int, decltype(F::ReduceOptions::keepdims)>, "a second axis must not pass for it");

TEST(FunctionErrors, Axes) {
  const Variable x = zeros({2, 0, 3});
  EXPECT_ERROR(ShapeError, F::sum(x, {.axis = 3}), "sum: there is no axis 3 in shape (2, 0, 3)");
  EXPECT_ERROR(ShapeError, F::mean(x, {.axis = {0, -3}}), "mean", "twice");
  EXPECT_ERROR(ShapeError, F::max(x, {.axis = 1}), "max", "no element");
  EXPECT_ERROR(ShapeError, F::softmax(zeros({3})), "softmax: there is no axis 1");
  EXPECT_ERROR(ShapeError, F::transpose(x, {0, 1}), "transpose", "each axis");
  EXPECT_ERROR(ShapeError, F::squeeze(x, 0), "squeeze", "not of size 1");
  EXPECT_ERROR(ShapeError, F::rollaxis(x, 0, 4), "rollaxis", "axis 4");
}

TEST(FunctionErrors, DtypesAndDevices) {
  const Variable x = zeros({2, 2});
  EXPECT_ERROR(DtypeError, x * zeros({2}, Dtype::float64), "multiply", "float32", "float64", "cast");
  EXPECT_ERROR(DtypeError, F::exp(labels({1})), "exp: x is int32");
  EXPECT_ERROR(DtypeError, F::embed_id(x, x), "embed_id: x is float32 but must hold integers");
  EXPECT_ERROR(DtypeError, F::softmax_cross_entropy(x, zeros({2})), "t is float32");
  EXPECT_ERROR(DeviceError, F::linear(x, x.array().to("native:1")), "linear: x is on cpu but W is on native:1");
  EXPECT_ERROR(DeviceError, F::select_item(x, labels({0, 1}).to("native:1")), "select_item", "cpu", "native:1");
}

TEST(FunctionErrors, Options) {
  const Variable images = zeros({1, 2, 4, 4});
  EXPECT_ERROR(ValueError, F::dropout(images, 1), "dropout", "[0, 1)");
  EXPECT_ERROR(ValueError, F::max_pooling_2d(images, {}), "max_pooling_2d: ksize");
  EXPECT_ERROR(ValueError, F::max_pooling_2d(images, {.ksize = 2, .pad = 2}), "less than ksize");
  EXPECT_ERROR(ValueError, F::average_pooling_2d(images, {.ksize = {2, 2, 2}}), "ksize is (2, 2, 2)");
  EXPECT_ERROR(ValueError, F::convolution_2d(images, zeros({2, 2, 1, 1}), {}, {.stride = 0}), "stride is (0,)");
  EXPECT_ERROR(ValueError, F::convolution_2d(images, zeros({3, 1, 1, 1}), {}, {.groups = 2}), "groups is 2");
  EXPECT_ERROR(ValueError, F::concat({}), "nothing");
  EXPECT_ERROR(ValueError, F::relu(Variable()), "no array");
}

TEST(FunctionErrors, IndicesGivePositionValueAndRange) {
  const Variable x = zeros({2, 3});
  EXPECT_ERROR(IndexError, F::softmax_cross_entropy(x, labels({0, -2})), "position 1 is -2", "[0, 3)", "ignored -1");
  EXPECT_ERROR(IndexError, F::softmax_cross_entropy(x, labels({3, 0})), "position 0 is 3", "[0, 3)");
  EXPECT_ERROR(IndexError, F::softmax_cross_entropy(x, labels({0, 3}), {.class_weight = ones({3})}), "position 1 is 3");
  EXPECT_ERROR(IndexError, F::embed_id(labels({1, 2}), x), "embed_id", "position 1 is 2", "[0, 2)");
  EXPECT_ERROR(IndexError, F::select_item(x, labels({-1, 0})), "select_item", "position 0 is -1");
}

}  // namespace
}  // namespace catena::tests
