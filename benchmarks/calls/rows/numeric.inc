// The rows for everyday and scientific functions: predicates, searches, special functions, linear algebra and spectra.
// clang-format off
inline void Table::add_numeric() {
  const auto positive = INPUTS(matrix(s, 0.1, 6));
  const auto chances = INPUTS(matrix(s, 0.01, 0.99));
  const auto whole = INPUTS(integers({s.m, s.n}, 1000), integers({s.m, s.n}, 20));
  const auto flags = INPUTS(mask({s.m, s.n}));
  const auto ids = INPUTS(integers({s.m * s.n}, s.n));

  add("isnan", one_matrix, {CATENA(F::isnan(a)) TORCH(a.isnan())});
  add("isinf", one_matrix, {CATENA(F::isinf(a)) TORCH(a.isinf())});
  add("isfinite", one_matrix, {CATENA(F::isfinite(a)) TORCH(a.isfinite())});
  add("all", flags, {CATENA(F::all(a, {s.axis})) TORCH(a.all(s.axis))}, each_axis);
  add("any", flags, {CATENA(F::any(a, {s.axis})) TORCH(a.any(s.axis))}, each_axis);
  add("allclose", one_matrix, {CATENA(full({}, F::allclose(a, a), Dtype::bool_)) TORCH(at::scalar_tensor(a.allclose(a)))});
  add("round", one_matrix, {CATENA(F::round(a)) TORCH(a.round())});
  add("fix", one_matrix, {CATENA(F::fix(a)) TORCH(a.trunc())});
  add("floor_divide", INPUTS(matrix(s), matrix(s, 0.5, 1)), {CATENA(F::floor_divide(a, b)) TORCH(a.div(b, "floor"))});
  add("remainder", INPUTS(matrix(s), matrix(s, 0.5, 1)), {CATENA(F::remainder(a, b)) TORCH(a.remainder(b))});
  add("maximum with a number", one_matrix, {CATENA(F::maximum(a, 0)) TORCH(a.clamp_min(0))});
  add("arcsinh", one_matrix, {CATENA(F::arcsinh(a)) TORCH(a.asinh())});
  add("arccosh", INPUTS(matrix(s, 1.1, 6)), {CATENA(F::arccosh(a)) TORCH(a.acosh())});
  add("rrelu", one_matrix, {CATENA(F::rrelu(a)) TORCH(at::rrelu(a, 0.125, 1.0 / 3, true))}, unchecked);
  add("bitwise_and", whole, {CATENA(F::bitwise_and(a, b)) TORCH(a.bitwise_and(b))});
  add("bitwise_or", whole, {CATENA(F::bitwise_or(a, b)) TORCH(a.bitwise_or(b))});
  add("bitwise_xor", whole, {CATENA(F::bitwise_xor(a, b)) TORCH(a.bitwise_xor(b))});
  add("left_shift", whole, {CATENA(F::left_shift(a, b)) TORCH(a.bitwise_left_shift(b))});
  add("right_shift", whole, {CATENA(F::right_shift(a, b)) TORCH(a.bitwise_right_shift(b))});

  add("stddev", one_matrix, {CATENA(F::stddev(a, {s.axis})) TORCH(a.std(at::IntArrayRef(s.axis), false))}, each_axis);
  add("norm", one_matrix, {CATENA(F::norm(a, {2, s.axis})) TORCH(at::linalg_vector_norm(a, 2, s.axis))}, each_axis);
  // Of an even count, PyTorch's median is the lower of the middle elements.
  add("median", one_matrix, {CATENA(F::median(a, {s.axis})) TORCH(std::get<0>(a.median(s.axis)))}, each_axis | unchecked);
  add("roll", one_matrix, {CATENA(F::roll(a, 3, s.axis)) TORCH(a.roll(3, s.axis))}, each_axis);
  add("fliplr", one_matrix, {CATENA(F::fliplr(a)) TORCH(a.fliplr())});
  add("flipud", one_matrix, {CATENA(F::flipud(a)) TORCH(a.flipud())});
  add("as_strided", one_matrix, {CATENA(F::as_strided(a, {s.m * s.n / 4 - 1, 8}, {4, 1}))
      TORCH(a.as_strided({s.m * s.n / 4 - 1, 8}, {4, 1}))}, one_layout);
  add("eye", one_matrix, {CATENA(F::eye(s.m)) TORCH(at::eye(s.m))}, one_layout);
  add("tri", one_matrix, {CATENA(F::tri(s.m)) TORCH(at::ones({s.m, s.m}).tril_())}, one_layout);
  add("linspace", one_matrix, {CATENA(F::linspace(0, 1, s.m * s.n)) TORCH(at::linspace(0, 1, s.m * s.n))}, one_layout);
  add("meshgrid", INPUTS({{s.m}}, {{s.n}}), {CATENA(F::meshgrid({a, b})[0]) TORCH(at::meshgrid({a, b}, "xy")[0])}, one_layout);
  add("diag", INPUTS({{s.m}}), {CATENA(F::diag(a)) TORCH(a.diag())}, one_layout);
  add("one_hot", INPUTS(integers({s.m}, s.n)), {CATENA(F::one_hot(a, s.n, Dtype::int64)) TORCH(at::one_hot(a, s.n))}, one_layout);
  add("nonzero", flags, {CATENA(F::nonzero(a)) TORCH(a.nonzero())});
  add("unique", ids, {CATENA(F::unique(a).values) TORCH(std::get<0>(at::_unique2(a, true, true, true)))}, one_layout);
  add("searchsorted", INPUTS({{s.m * s.n}, 0, 1}), {CATENA(F::searchsorted(arange(s.n, Dtype::float32) / s.n, a))
      TORCH(at::searchsorted(at::arange(s.n, at::kFloat) / s.n, a))}, one_layout);
  add("bincount", ids, {CATENA(F::bincount(a)) TORCH(a.bincount())}, one_layout);

  add("lgamma", positive, {CATENA(F::lgamma(a)) TORCH(a.lgamma())});
  add("digamma", positive, {CATENA(F::digamma(a)) TORCH(a.digamma())});
  add("polygamma", positive, {CATENA(F::polygamma(2, a)) TORCH(at::polygamma(2, a))});
  add("zeta", positive, {CATENA(F::zeta(2.5, a)) TORCH(at::special_zeta(2.5, a))});
  add("erfinv", chances, {CATENA(F::erfinv(a)) TORCH(a.erfinv())});
  add("erfcinv", chances, {CATENA(F::erfcinv(a))});
  add("erfcx", one_matrix, {CATENA(F::erfcx(a)) TORCH(at::special_erfcx(a))});
  add("ndtr", one_matrix, {CATENA(F::ndtr(a)) TORCH(at::special_ndtr(a))});
  add("ndtri", chances, {CATENA(F::ndtri(a)) TORCH(at::special_ndtri(a))});
  add("log_ndtr", one_matrix, {CATENA(F::log_ndtr(a)) TORCH(at::special_log_ndtr(a))});

  const auto square = INPUTS(regular({s.state, s.state}));
  const auto squares = INPUTS(regular({s.m, 4, 4}));
  const auto tall = INPUTS(regular({2 * s.state, s.state}));
  const auto system = INPUTS(regular({s.state, s.state}), {{s.state, s.channels}});
  add("inv", square, {CATENA(F::inv(a)) TORCH(at::linalg_inv(a))});
  add("batch_inv", squares, {CATENA(F::batch_inv(a)) TORCH(at::linalg_inv(a))}, one_layout);
  add("det", square, {CATENA(F::det(a)) TORCH(at::linalg_det(a))});
  add("batch_det", squares, {CATENA(F::batch_det(a)) TORCH(at::linalg_det(a))}, one_layout);
  add("slogdet", square, {CATENA(F::slogdet(a).second) TORCH(std::get<1>(at::linalg_slogdet(a)))}, unchecked);
  add("solve", system, {CATENA(F::solve(a, b)) TORCH(at::linalg_solve(a, b))});
  add("solve_triangular", system, {CATENA(F::solve_triangular(a, b)) TORCH(at::linalg_solve_triangular(a, b, true))});
  add("cholesky", square, {CATENA(F::cholesky(a)) TORCH(at::linalg_cholesky(a))});
  add("qr", tall, {CATENA(F::qr(a).first) TORCH(std::get<0>(at::linalg_qr(a)))});
  add("svd", tall, {CATENA(F::svd(a).u) TORCH(std::get<0>(at::linalg_svd(a, false)))}, unchecked);  // signs differ
  add("eigh", square, {CATENA(F::eigh(a).second) TORCH(std::get<1>(at::linalg_eigh(a)))}, unchecked);
  add("pinv", tall, {CATENA(F::pinv(a)) TORCH(at::linalg_pinv(a))});
  add("lstsq", INPUTS(regular({2 * s.state, s.state}), {{2 * s.state, s.channels}}),
      {CATENA(F::lstsq(a, b)) TORCH(std::get<0>(at::linalg_lstsq(a, b, {}, "gelsd")))});

  add("fft", two_matrices, {CATENA(F::fft({a, b}).first) TORCH(at::real(at::fft_fft(at::complex(a, b))))});
  add("ifft", two_matrices, {CATENA(F::ifft({a, b}).first) TORCH(at::real(at::fft_ifft(at::complex(a, b))))});
  add("rfft", one_matrix, {CATENA(F::rfft(a).first) TORCH(at::real(at::fft_rfft(a)))});
  add("irfft", INPUTS({{s.m, s.n / 2 + 1}}, {{s.m, s.n / 2 + 1}}), {CATENA(F::irfft({a, b})) TORCH(at::fft_irfft(at::complex(a, b)))});
  add("stft", INPUTS({{s.batch, 32 * s.length}}, weights({256})), {CATENA(F::stft(a, 256, {64, b.detach()}).first)
      TORCH(at::real(at::stft(a, 256, 64, 256, b.detach(), true, "reflect", false, true, true)))}, one_layout);

  const auto point = INPUTS({{s.channels}});
  add("jacobian", point, {CATENA(F::jacobian(F::tanh, a))}, one_layout);
  add("hessian", point, {CATENA(F::hessian([](const Variable& x) { return F::logsumexp(x); }, a))}, one_layout);
  add("jvp", two_matrices, {CATENA(F::jvp(F::tanh, a, b).second)});

  const auto segmented = INPUTS({{8 * s.m, s.n / 8}}, integers({8 * s.m}, s.m));
  add("segment_sum", segmented, {CATENA(F::segment_sum(a, b, s.m)) TORCH(at::zeros({s.m, s.n / 8}).index_add_(0, b, a))});
  add("segment_max", segmented, {CATENA(F::segment_max(a, b, s.m))
      TORCH(at::zeros({s.m, s.n / 8}).scatter_reduce(0, b.unsqueeze(1).expand_as(a), a, "amax", false))});
  add("to_coo", one_matrix, {CATENA(F::to_coo(a).data) TORCH(a.to_sparse().values())});
  add("sparse_matmul", INPUTS({{s.m, s.n / 8}}, {{8 * s.m}}, integers({2, 8 * s.m}, s.m)),
      {CATENA(F::sparse_matmul({b.detach(), c[0], c[1], {s.m, s.m}}, a))
       TORCH(at::_sparse_mm(at::_sparse_coo_tensor_unsafe(c, b.detach(), {s.m, s.m}, at::TensorOptions(at::kSparse)), a))}, one_layout);
  add("sparse_embed_id", INPUTS(integers({s.m / 4, 4}, 2 * s.m), weights({2 * s.m, s.n})),
      {CATENA(F::sparse_embed_id(a, b)) TORCH(at::embedding(b, a))});
}
// clang-format on
