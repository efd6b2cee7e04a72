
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

TEST(FunctionErrors, EveryAxisArgumentIsChecked) {
  using In = const Variable&;
  const std::pair<const char*, void (*)(In)> calls[] = {
      {"argmax", [](In x) { F::argmax(x, 5); }},
      {"argmin", [](In x) { F::argmin(x, 5); }},
      {"argsort", [](In x) { F::argsort(x, {5}); }},
      {"average", [](In x) { F::average(x, {5}); }},
      {"bias", [](In x) { F::bias(x, x, 5); }},
      {"concat", [](In x) { F::concat({x}, 5); }},
      {"crelu", [](In x) { F::crelu(x, 5); }},
      {"cumprod", [](In x) { F::cumprod(x, 5); }},
      {"cumsum", [](In x) { F::cumsum(x, 5); }},
      {"diagonal", [](In x) { F::diagonal(x, {.axis2 = 5}); }},
      {"expand_dims", [](In x) { F::expand_dims(x, 5); }},
      {"flip", [](In x) { F::flip(x, 5); }},
      {"gumbel_softmax", [](In x) { F::gumbel_softmax(x, {.axis = 5}); }},
      {"logsumexp", [](In x) { F::logsumexp(x, {5}); }},
      {"maxout", [](In x) { F::maxout(x, 1, 5); }},
      {"min", [](In x) { F::min(x, {5}); }},
      {"moveaxis", [](In x) { F::moveaxis(x, 0, 5); }},
      {"normalize", [](In x) { F::normalize(x, {.axis = 5}); }},
      {"permutate", [](In x) { F::permutate(x, labels({0, 1}), {5}); }},
      {"prod", [](In x) { F::prod(x, {5}); }},
      {"repeat", [](In x) { F::repeat(x, 2, 5); }},
      {"scale", [](In x) { F::scale(x, x, 5); }},
      {"separate", [](In x) { F::separate(x, 5); }},
      {"sort", [](In x) { F::sort(x, {5}); }},
      {"split_axis", [](In x) { F::split_axis(x, 1, 5); }},
      {"stack", [](In x) { F::stack({x}, 5); }},
      {"swapaxes", [](In x) { F::swapaxes(x, 0, 5); }},
      {"take", [](In x) { F::take(x, labels({0}), 5); }},
      {"take_along_axis", [](In x) { F::take_along_axis(x, x, 5); }},
      {"tensordot", [](In x) { F::tensordot(x, x, 0, 5); }},
      {"top_k", [](In x) { F::top_k(x, 1, {5}); }},
      {"var", [](In x) { F::var(x, {5}); }}};
  for (const auto& call : calls) {
    EXPECT_ERROR(ShapeError, call.second(zeros({2, 3})), std::string(call.first) + ": ", "axis 5", "(2, 3)");
  }
}

TEST(FunctionErrors, SizesAndSelections) {
  const Variable x = zeros({2, 3});
  EXPECT_ERROR(IndexError, x[2], "get_item: 2 is out of range for axis 0 of shape (2, 3)");
  EXPECT_ERROR(IndexError, (x[{0, 0, 0}]), "get_item: 3 indices are too many");
  EXPECT_ERROR(IndexError, x[labels({0, -3})], "get_item", "position 1 is -3");
  EXPECT_ERROR(IndexError, (x[{labels({0}), labels({3})}]), "get_item", "is 3", "[0, 3)");
  EXPECT_ERROR(ShapeError, x[ones({3}, Dtype::bool_)], "get_item: the mask has shape (3,) but must have (2,)");
  EXPECT_ERROR(IndexError, F::permutate(x, labels({1, 1})), "permutate", "repeated");
  EXPECT_ERROR(ShapeError, F::split_axis(x, 2, 1), "split_axis", "2 equal parts");
  EXPECT_ERROR(IndexError, F::split_axis(x, {2, 1}, 1), "split_axis", "must rise");
  EXPECT_ERROR(ShapeError, F::top_k(x, 4), "top_k: k is 4");
  EXPECT_ERROR(ShapeError, F::transpose_sequence({x, zeros({3, 3})}), "transpose_sequence", "longest first");
  EXPECT_ERROR(ShapeError, F::pad_sequence({x}, {.length = 1}), "pad_sequence: length is 1");
  EXPECT_ERROR(ValueError, F::pad(x, {{-1, 0}}), "pad: pad_width holds -1");
  EXPECT_ERROR(ValueError, F::tile(x, -1), "tile: reps holds -1");
  EXPECT_ERROR(ValueError, F::clip(x, 1, 0), "clip: [1, 0] is no range");
  EXPECT_ERROR(ValueError, F::einsum("ij,jk", x), "einsum", "each of 1 operands");
  EXPECT_ERROR(ValueError, F::einsum("i.j", x), "einsum", "only letters");
  EXPECT_ERROR(ValueError, F::einsum("ij->k", x), "einsum", "'k'");
  EXPECT_ERROR(ValueError, F::einsum("...j->j", x), "einsum", "'...' in the output");
  EXPECT_ERROR(ValueError, F::n_step_gru(1, 0, {}, {}, {}, {x}), "n_step_gru", "1 lists of 6 variables");
}

static_assert(!std::is_assignable_v<Variable, Variable>, "x[0] = y would change nothing");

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
