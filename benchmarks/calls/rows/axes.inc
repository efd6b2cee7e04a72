// The rows for reductions, scans, sorting, indexing, and changes of shape.
// clang-format off
inline void Table::add_axes() {
  const auto near_one = INPUTS(matrix(s, 0.95, 1.05));
  const auto one_image = INPUTS(images(s));

  add("sum", one_matrix, {CATENA(F::sum(a, {.axis = s.axis})) TORCH(a.sum(s.axis))}, each_axis);
  add("sum of all", one_matrix, {CATENA(F::sum(a)) TORCH(a.sum())});
  add("sum of a mask", INPUTS(mask({s.m, s.n})), {CATENA(F::sum(a, {.axis = s.axis})) TORCH(a.sum(s.axis))}, each_axis);
  add("sum_to", one_image, {CATENA(F::sum_to(a, {s.channels, 1, 1})) TORCH(a.sum_to_size({s.channels, 1, 1}))});
  add("mean", one_matrix, {CATENA(F::mean(a, {.axis = s.axis})) TORCH(a.mean(s.axis))}, each_axis);
  add("mean of each image", one_image, {CATENA(F::mean(a, {.axis = {2, 3}})) TORCH(a.mean({2, 3}))});
  add("average", INPUTS(matrix(s), matrix(s, 0.1, 1)), {CATENA(F::average(a, {.axis = s.axis, .weights = b}))}, each_axis);
  add("var", one_matrix, {CATENA(F::var(a, {.axis = s.axis})) TORCH(a.var(at::IntArrayRef(s.axis), false))}, each_axis);
  add("max", one_matrix, {CATENA(F::max(a, {.axis = s.axis})) TORCH(a.amax(s.axis))}, each_axis);
  add("min", one_matrix, {CATENA(F::min(a, {.axis = s.axis})) TORCH(a.amin(s.axis))}, each_axis);
  add("argmax", one_matrix, {CATENA(F::argmax(a, s.axis)) TORCH(a.argmax(s.axis))}, each_axis);
  add("argmin", one_matrix, {CATENA(F::argmin(a, s.axis)) TORCH(a.argmin(s.axis))}, each_axis);
  add("prod", near_one, {CATENA(F::prod(a, {.axis = s.axis})) TORCH(a.prod(s.axis))}, each_axis);
  add("logsumexp", one_matrix, {CATENA(F::logsumexp(a, {.axis = s.axis})) TORCH(a.logsumexp(s.axis))}, each_axis);
  add("batch_l2_norm_squared", one_matrix, {CATENA(F::batch_l2_norm_squared(a)) TORCH(at::linalg_vecdot(a, a))});
  add("cumsum", one_matrix, {CATENA(F::cumsum(a, s.axis)) TORCH(a.cumsum(s.axis))}, each_axis);
  add("logcumsumexp", one_matrix, {CATENA(F::logcumsumexp(a, s.axis)) TORCH(a.logcumsumexp(s.axis))}, each_axis);
  add("put_along_axis", INPUTS(matrix(s), integers({s.m, s.n}, s.along()), matrix(s)),
      {CATENA(F::put_along_axis(a, b, c, s.axis, F::Combine::add)) TORCH(a.scatter_add(s.axis, b, c))}, each_axis);
  add("cumprod", near_one, {CATENA(F::cumprod(a, s.axis)) TORCH(a.cumprod(s.axis))}, each_axis);
  add("softmax", one_matrix, {CATENA(F::softmax(a, s.axis)) TORCH(a.softmax(s.axis))}, each_axis);
  add("log_softmax", one_matrix, {CATENA(F::log_softmax(a, s.axis)) TORCH(a.log_softmax(s.axis))}, each_axis);
  add("maxout", one_matrix, {CATENA(F::maxout(a, 4, s.axis)) TORCH(a.unflatten(s.axis, {-1, 4}).amax(s.axis + 1))}, each_axis);

  add("sort", one_matrix, {CATENA(F::sort(a, {.axis = s.axis})) TORCH(std::get<0>(a.sort(true, s.axis, false)))}, each_axis);
  add("argsort", one_matrix, {CATENA(F::argsort(a, {.axis = s.axis})) TORCH(a.argsort(true, s.axis, false))}, each_axis);
  add("top_k", one_matrix, {CATENA(F::top_k(a, 5, {.axis = s.axis}).first) TORCH(std::get<0>(a.topk(5, s.axis)))}, each_axis);

  add("take", INPUTS(matrix(s), integers({s.along()}, s.along())),
      {CATENA(F::take(a, b, s.axis)) TORCH(a.index_select(s.axis, b))}, each_axis);
  add("take_along_axis", INPUTS(matrix(s), integers({s.m, s.n}, s.along())),
      {CATENA(F::take_along_axis(a, b, s.axis)) TORCH(a.gather(s.axis, b))}, each_axis);
  add("permutate", INPUTS(matrix(s), {.shape = {s.along()}, .kind = Kind::permutation}),
      {CATENA(F::permutate(a, b, {.axis = s.axis})) TORCH(a.index_select(s.axis, b))}, each_axis);
  add("select_item", INPUTS(matrix(s), integers({s.m}, s.n)), {CATENA(F::select_item(a, b)) TORCH(a.gather(1, b.unsqueeze(1)))});
  add("embed_id", INPUTS(integers({s.m / 4, 4}, 2 * s.m), weights({2 * s.m, s.n})), {CATENA(F::embed_id(a, b)) TORCH(at::embedding(b, a))});
  add("get_item with a slice", one_matrix, {CATENA(F::get_item(a, {Slice{}, Slice{1, {}, 2}})) TORCH(a.slice(1, 1, {}, 2))});
  add("get_item with indices", INPUTS(matrix(s), integers({s.m}, s.m)), {CATENA(a[b]) TORCH(a.index({b}))});
  add("get_item with a mask", INPUTS(matrix(s), mask({s.m, s.n})), {CATENA(a[b]) TORCH(a.index({b}))});
  add("scatter_add", INPUTS(matrix(s), integers({s.m}, s.m), matrix(s)), {CATENA(F::scatter_add(a, {b}, c)) TORCH(a.index_add(0, b, c))});
  add("diagonal", one_matrix, {CATENA(F::diagonal(a)) TORCH(a.diagonal())});
  add("tril", one_matrix, {CATENA(F::tril(a)) TORCH(a.tril())});
  add("triu", one_matrix, {CATENA(F::triu(a)) TORCH(a.triu())});

  add("concat", two_matrices, {CATENA(F::concat(xs, s.axis)) TORCH(at::cat(xs, s.axis))}, each_axis);
  add("stack", two_matrices, {CATENA(F::stack(xs, 2 * s.axis)) TORCH(at::stack(xs, 2 * s.axis))}, each_axis);
  add("hstack", two_matrices, {CATENA(F::hstack(xs)) TORCH(at::hstack(xs))});
  add("vstack", two_matrices, {CATENA(F::vstack(xs)) TORCH(at::vstack(xs))});
  add("dstack", two_matrices, {CATENA(F::dstack(xs)) TORCH(at::dstack(xs))});
  add("split_axis", one_matrix, {CATENA(F::split_axis(a, 4, s.axis)[1]) TORCH(a.chunk(4, s.axis)[1])}, each_axis);
  add("separate", one_image, {CATENA(F::separate(a, s.axis)[0]) TORCH(a.unbind(s.axis)[0])}, each_axis);
  add("pad_sequence", INPUTS(matrix(s), {{s.m / 2, s.n}}), {CATENA(F::pad_sequence(xs)) TORCH(at::pad_sequence(xs, true))});
  add("transpose_sequence", INPUTS(matrix(s), {{s.m / 2, s.n}}), {CATENA(F::transpose_sequence(xs)[0])});

  add("pad", one_image, {CATENA(F::pad(a, {{0, 0}, {0, 0}, {2, 2}, {2, 2}})) TORCH(at::pad(a, {2, 2, 2, 2}))});
  add("pad by reflection", one_image, {CATENA(F::pad(a, {{0, 0}, {0, 0}, {2, 2}, {2, 2}}, {.mode = F::PadMode::reflect}))
      TORCH(at::pad(a, {2, 2, 2, 2}, "reflect"))});
  add("pad with the edge", one_image, {CATENA(F::pad(a, {{0, 0}, {0, 0}, {2, 2}, {2, 2}}, {.mode = F::PadMode::edge}))
      TORCH(at::pad(a, {2, 2, 2, 2}, "replicate"))});
  add("tile", one_matrix, {CATENA(F::tile(a, {2 - s.axis, 1 + s.axis})) TORCH(a.tile({2 - s.axis, 1 + s.axis}))}, each_axis);
  add("repeat", one_matrix, {CATENA(F::repeat(a, 2, s.axis)) TORCH(a.repeat_interleave(2, s.axis))}, each_axis);

  add("identity", one_matrix, {CATENA(F::identity(a)) TORCH(a.alias())});
  add("reshape", one_matrix, {CATENA(F::reshape(a, {s.n, s.m})) TORCH(a.reshape({s.n, s.m}))});
  add("flatten", one_image, {CATENA(F::flatten(a)) TORCH(a.flatten())});
  add("transpose", one_matrix, {CATENA(F::transpose(a)) TORCH(a.t())});
  add("swapaxes", one_image, {CATENA(F::swapaxes(a, 1, 3)) TORCH(a.swapaxes(1, 3))});
  add("moveaxis", one_image, {CATENA(F::moveaxis(a, 1, 3)) TORCH(a.moveaxis(1, 3))});
  add("rollaxis", one_image, {CATENA(F::rollaxis(a, 3, 1)) TORCH(a.moveaxis(3, 1))});
  add("squeeze", INPUTS({{s.m, 1, s.n}}), {CATENA(F::squeeze(a, 1)) TORCH(a.squeeze(1))});
  add("expand_dims", one_matrix, {CATENA(F::expand_dims(a, 1)) TORCH(a.unsqueeze(1))});
  add("broadcast_to", INPUTS({{s.n}}), {CATENA(F::broadcast_to(a, {s.m, s.n})) TORCH(a.expand({s.m, s.n}))}, one_layout);
  add("broadcast", INPUTS({{s.m, 1}}, {{s.n}}), {CATENA(F::broadcast(xs)[0]) TORCH(at::broadcast_tensors(xs)[0])}, one_layout);
  // Catena's flip is a view, so both sides also read it.
  add("flip", one_matrix, {CATENA(F::flip(a, s.axis) * 2) TORCH(a.flip(s.axis) * 2)}, each_axis);
}
// clang-format on
