// The rows for operators, elementwise functions, casts and random numbers.
// clang-format off
inline void Table::add_elementwise() {
  const auto positive = INPUTS(matrix(s, 0.1, 4));
  const auto fractions = INPUTS(matrix(s, -0.95, 0.95));
  const auto with_divisor = INPUTS(matrix(s), matrix(s, 0.5, 2));
  const auto two_masks = INPUTS(mask({s.m, s.n}), mask({s.m, s.n}));
  const auto two_integers = INPUTS(integers({s.m, s.n}, 1000), integers({s.m, s.n}, 1000));
  const auto per_channel = INPUTS(images(s), weights({s.channels}, 0.1, 1));

  add("operator+", two_matrices, {CATENA(a + b) TORCH(a + b)});
  add("operator+ of a row", INPUTS(matrix(s), {{s.n}}), {CATENA(a + b) TORCH(a + b)});
  add("operator+ of a row-major matrix", INPUTS(matrix(s), weights({s.m, s.n})), {CATENA(a + b) TORCH(a + b)});
  add("operator+ of integers", two_integers, {CATENA(a + b) TORCH(a + b)});
  add("operator-", two_matrices, {CATENA(a - b) TORCH(a - b)});
  add("operator- of one argument", one_matrix, {CATENA(-a) TORCH(-a)});
  add("operator*", two_matrices, {CATENA(a * b) TORCH(a * b)});
  add("operator* by a column", INPUTS(matrix(s), {{s.m, 1}}), {CATENA(a * b) TORCH(a * b)});
  add("operator* by a number", one_matrix, {CATENA(a * 0.3) TORCH(a * 0.3)});
  add("operator/", with_divisor, {CATENA(a / b) TORCH(a / b)});
  add("operator==", two_integers, {CATENA(a == b) TORCH(a == b)});
  add("operator!=", two_matrices, {CATENA(a != b) TORCH(a != b)});
  add("operator<", two_matrices, {CATENA(a < b) TORCH(a < b)});
  add("operator<=", two_matrices, {CATENA(a <= b) TORCH(a <= b)});
  add("operator> a number", one_matrix, {CATENA(a > 0) TORCH(a > 0)});
  add("operator>=", two_matrices, {CATENA(a >= b) TORCH(a >= b)});
  add("operator~", INPUTS(mask({s.m, s.n})), {CATENA(~a) TORCH(~a)});
  add("operator&", two_masks, {CATENA(a & b) TORCH(a & b)});
  add("operator|", two_masks, {CATENA(a | b) TORCH(a | b)});
  add("operator^", two_masks, {CATENA(a ^ b) TORCH(a ^ b)});
  add("where", INPUTS(mask({s.m, s.n}), matrix(s), matrix(s)), {CATENA(F::where(a, b, c)) TORCH(at::where(a, b, c))});
  add("where with a number", INPUTS(mask({s.m, s.n}), matrix(s)), {CATENA(F::where(a, -9, b)) TORCH(b.masked_fill(a, -9))});

  add("cast to float16", one_matrix, {CATENA(F::cast(a, Dtype::float16)) TORCH(a.to(at::kHalf))});
  add("cast to bfloat16", one_matrix, {CATENA(F::cast(a, Dtype::bfloat16)) TORCH(a.to(at::kBFloat16))});
  add("cast to float64", one_matrix, {CATENA(F::cast(a, Dtype::float64)) TORCH(a.to(at::kDouble))});
  add("cast to int64", one_matrix, {CATENA(F::cast(a, Dtype::int64)) TORCH(a.to(at::kLong))});
  add("cast from bool", INPUTS(mask({s.m, s.n})), {CATENA(F::cast(a, Dtype::float32)) TORCH(a.to(at::kFloat))});
  add("copy", one_matrix, {CATENA(F::copy(a, a.device())) TORCH(a.clone())});

  add("exp", one_matrix, {CATENA(F::exp(a)) TORCH(a.exp())});
  add("expm1", one_matrix, {CATENA(F::expm1(a)) TORCH(a.expm1())});
  add("log", positive, {CATENA(F::log(a)) TORCH(a.log())});
  add("log1p", positive, {CATENA(F::log1p(a)) TORCH(a.log1p())});
  add("log2", positive, {CATENA(F::log2(a)) TORCH(a.log2())});
  add("log10", positive, {CATENA(F::log10(a)) TORCH(a.log10())});
  add("sqrt", positive, {CATENA(F::sqrt(a)) TORCH(a.sqrt())});
  add("rsqrt", positive, {CATENA(F::rsqrt(a)) TORCH(a.rsqrt())});
  add("square", one_matrix, {CATENA(F::square(a)) TORCH(a.square())});
  add("pow", INPUTS(matrix(s, 0.1, 4), matrix(s)), {CATENA(F::pow(a, b)) TORCH(a.pow(b))});
  add("pow to 3", one_matrix, {CATENA(F::pow(a, 3)) TORCH(a.pow(3))});
  add("pow to -0.5", positive, {CATENA(F::pow(a, -0.5)) TORCH(a.pow(-0.5))});
  add("pow to 1.7", positive, {CATENA(F::pow(a, 1.7)) TORCH(a.pow(1.7))});
  add("pow of 10", one_matrix, {CATENA(F::pow(10, a)) TORCH(at::pow(10, a))});
  add("absolute", one_matrix, {CATENA(F::absolute(a)) TORCH(a.abs())});
  add("erf", one_matrix, {CATENA(F::erf(a)) TORCH(a.erf())});
  add("erfc", one_matrix, {CATENA(F::erfc(a)) TORCH(a.erfc())});
  add("floor", one_matrix, {CATENA(F::floor(a)) TORCH(a.floor())});
  add("ceil", one_matrix, {CATENA(F::ceil(a)) TORCH(a.ceil())});
  add("sign", one_matrix, {CATENA(F::sign(a)) TORCH(a.sign())});
  add("fmod", with_divisor, {CATENA(F::fmod(a, b)) TORCH(a.fmod(b))});
  add("maximum", two_matrices, {CATENA(F::maximum(a, b)) TORCH(a.maximum(b))});
  add("minimum", two_matrices, {CATENA(F::minimum(a, b)) TORCH(a.minimum(b))});
  add("clip", one_matrix, {CATENA(F::clip(a, -1, 1)) TORCH(a.clamp(-1, 1))});
  add("linear_interpolate", three_matrices, {CATENA(F::linear_interpolate(a, b, c)) TORCH(at::lerp(c, b, a))});
  add("add", three_matrices, {CATENA(F::add(xs)) TORCH(a + b + c)});
  add("bias", per_channel, {CATENA(F::bias(a, b)) TORCH(a + b.view({-1, 1, 1}))});
  add("scale", per_channel, {CATENA(F::scale(a, b)) TORCH(a * b.view({-1, 1, 1}))});

  add("sin", one_matrix, {CATENA(F::sin(a)) TORCH(a.sin())});
  add("cos", one_matrix, {CATENA(F::cos(a)) TORCH(a.cos())});
  add("tan", fractions, {CATENA(F::tan(a)) TORCH(a.tan())});
  add("arcsin", fractions, {CATENA(F::arcsin(a)) TORCH(a.asin())});
  add("arccos", fractions, {CATENA(F::arccos(a)) TORCH(a.acos())});
  add("arctan", one_matrix, {CATENA(F::arctan(a)) TORCH(a.atan())});
  add("arctan2", with_divisor, {CATENA(F::arctan2(a, b)) TORCH(a.atan2(b))});
  add("sinh", one_matrix, {CATENA(F::sinh(a)) TORCH(a.sinh())});
  add("cosh", one_matrix, {CATENA(F::cosh(a)) TORCH(a.cosh())});
  add("arctanh", fractions, {CATENA(F::arctanh(a)) TORCH(a.atanh())});

  add("relu", one_matrix, {CATENA(F::relu(a)) TORCH(a.relu())});
  add("leaky_relu", one_matrix, {CATENA(F::leaky_relu(a)) TORCH(at::leaky_relu(a, 0.2))});
  add("clipped_relu", one_matrix, {CATENA(F::clipped_relu(a, 1)) TORCH(at::hardtanh(a, 0, 1))});
  add("relu6", one_matrix, {CATENA(F::relu6(a)) TORCH(at::relu6(a))});
  add("crelu", one_matrix, {CATENA(F::crelu(a, s.axis))}, each_axis);
  add("prelu", per_channel, {CATENA(F::prelu(a, b)) TORCH(a.prelu(b))});
  add("elu", one_matrix, {CATENA(F::elu(a)) TORCH(at::elu(a))});
  add("selu", one_matrix, {CATENA(F::selu(a)) TORCH(at::selu(a))});
  add("sigmoid", one_matrix, {CATENA(F::sigmoid(a)) TORCH(a.sigmoid())});
  // PyTorch's has a slope of 1/6, and Catena's has Chainer's 1/5.
  add("hard_sigmoid", one_matrix, {CATENA(F::hard_sigmoid(a)) TORCH(at::hardsigmoid(a))}, unchecked);
  add("tanh", one_matrix, {CATENA(F::tanh(a)) TORCH(a.tanh())});
  add("softplus", one_matrix, {CATENA(F::softplus(a)) TORCH(at::softplus(a))});
  add("swish", per_channel, {CATENA(F::swish(a, b))});
  add("hard_swish", one_matrix, {CATENA(F::hard_swish(a)) TORCH(at::hardswish(a))});
  add("mish", one_matrix, {CATENA(F::mish(a)) TORCH(at::mish(a))});
  add("silu", one_matrix, {CATENA(F::silu(a)) TORCH(at::silu(a))});
  add("gelu", one_matrix, {CATENA(F::gelu(a)) TORCH(at::gelu(a))});
  add("gelu_tanh", one_matrix, {CATENA(F::gelu_tanh(a)) TORCH(at::gelu(a, "tanh"))});
  add("forget", one_matrix, {CATENA(F::forget([](const Variable& x) { return F::tanh(x * x); }, a))});

  add("dropout", one_matrix, {CATENA(F::dropout(a, 0.1)) TORCH(at::dropout(a, 0.1, true))}, unchecked);
  add("zoneout", two_matrices, {CATENA(F::zoneout(a, b))});
  add("gaussian", two_matrices, {CATENA(F::gaussian(a, b)) TORCH(a + (0.5 * b).exp() * at::randn_like(a))}, unchecked);
  add("gumbel_softmax", one_matrix, {CATENA(F::gumbel_softmax(a, {.tau = 1, .axis = s.axis}))
      TORCH(nn::gumbel_softmax(a, nn::GumbelSoftmaxFuncOptions().dim(static_cast<int>(s.axis))))}, each_axis | unchecked);
  add("uniform", one_matrix, {CATENA(random::uniform(a.shape())) TORCH(at::rand(a.sizes()))}, unchecked | one_layout);
  add("normal", one_matrix, {CATENA(random::normal(a.shape())) TORCH(at::randn(a.sizes()))}, unchecked | one_layout);
  add("randint", one_matrix, {CATENA(random::randint(0, 100, a.shape())) TORCH(at::randint(100, a.sizes()))},
      unchecked | one_layout);
  add("permutation", one_matrix, {CATENA(random::permutation(a.size())) TORCH(at::randperm(a.numel()))},
      unchecked | one_layout);
  add("categorical", positive, {CATENA(random::categorical(a.array())) TORCH(at::multinomial(a, 1))}, unchecked);
}
// clang-format on
