// The rows for Chainer's rarer layers. Few have a twin in PyTorch itself.
// clang-format off
inline void Table::add_variants() {
  const auto pictures = INPUTS(images(s));
  // A region's four sides are the running sums of these numbers.
  const auto regions = INPUTS(images(s), weights({4 * s.batch, 4}, 0, static_cast<double>(s.side) / 4), integers({4 * s.batch}, s.batch));
  add("roi_max_pooling_2d", regions, {CATENA(F::roi_max_pooling_2d(a, F::cumsum(b.detach(), 1), c, 7, 1))});
  add("roi_average_pooling_2d", regions, {CATENA(F::roi_average_pooling_2d(a, F::cumsum(b.detach(), 1), c, 7, 1))});
  add("roi_max_align_2d", regions, {CATENA(F::roi_max_align_2d(a, F::cumsum(b.detach(), 1), c, 7, 1, 2))});
  add("roi_average_align_2d", regions, {CATENA(F::roi_average_align_2d(a, F::cumsum(b.detach(), 1), c, 7, 1, 2))});
  add("roi_pooling_2d", regions,
      {CATENA(F::roi_pooling_2d(a, F::concat({F::cast(F::expand_dims(c, 1), Dtype::float32), F::cumsum(b.detach(), 1)}), 7, 7, 1))});
  add("spatial_pyramid_pooling_2d", pictures, {CATENA(F::spatial_pyramid_pooling_2d(a, 2))});
  add("upsampling_2d", INPUTS(images(s), integers(images(s).shape, 4)), {CATENA(F::upsampling_2d(a, b, {.ksize = 2, .cover_all = false}))});
  add("shift", INPUTS({{s.batch, s.channels + 9, s.side, s.side}}), {CATENA(F::shift(a))});
  add("spatial_transformer_grid", INPUTS({{8 * s.batch, 2, 3}}), {CATENA(F::spatial_transformer_grid(a, {s.side, s.side}))
      TORCH(at::affine_grid_generator(a, {8 * s.batch, 1, s.side, s.side}, true).permute({0, 3, 1, 2}))}, one_layout);
  add("spatial_transformer_sampler", INPUTS(images(s), {{s.batch, 2, s.side, s.side}, -1, 1}),
      {CATENA(F::spatial_transformer_sampler(a, b)) TORCH(at::grid_sampler(a, b.permute({0, 2, 3, 1}), 0, 0, true))});
  add("grid_sample", INPUTS(images(s), {{s.batch, s.side, s.side, 2}, -1, 1}),
      {CATENA(F::grid_sample(a, b)) TORCH(at::grid_sampler(a, b, 0, 0, false))});
  add("non_maximum_suppression", INPUTS(weights({16 * s.batch, 4}, 0, 1), weights({16 * s.batch})), {CATENA(F::non_maximum_suppression(a, b))});
  add("deformable_convolution_2d_sampler",
      INPUTS({{s.batch, s.channels, s.edge, s.edge}}, {{s.batch, 18, s.edge, s.edge}}, weights({s.channels, s.channels, 3, 3})),
      {CATENA(F::deformable_convolution_2d_sampler(a, b, c, {}, {.pad = 1}))});
  add("local_convolution_2d", INPUTS({{s.batch, s.channels, s.edge, s.edge}}, weights({8, s.edge - 2, s.edge - 2, s.channels, 3, 3})),
      {CATENA(F::local_convolution_2d(a, b))});

  const auto with_statistics = INPUTS(images(s), weights({s.channels}, 0.5, 1), weights({s.channels}));
  add("batch_renormalization", with_statistics,
      {CATENA(F::batch_renormalization(a, b, c, 2, 1, {.running_mean = c.array(), .running_var = b.array()}))});
  add("fixed_batch_renormalization", with_statistics, {CATENA(F::fixed_batch_renormalization(a, b, c, c.detach(), b.detach()))});
  add("decorrelated_batch_normalization", pictures, {CATENA(F::decorrelated_batch_normalization(a, {.groups = 4}))});
  add("fixed_decorrelated_batch_normalization", INPUTS(images(s), weights({4, s.channels / 4}), weights({4, s.channels / 4, s.channels / 4})),
      {CATENA(F::fixed_decorrelated_batch_normalization(a, b.detach(), c.detach(), 4))});
  add("slstm", INPUTS({{s.m, s.n / 4}}, {{s.m, s.n / 4}}, matrix(s), matrix(s)), {CATENA(F::slstm(a, b, c, d).second)});
  add("simplified_dropconnect", INPUTS({{s.batch, s.depth}}, weights({s.columns, s.depth})), {CATENA(F::simplified_dropconnect(a, b))});

  const auto words = INPUTS({{s.m, s.state}}, integers({s.m}, s.n), weights({s.n, s.state}), integers({s.m, 5}, s.n));
  add("negative_sampling", words, {CATENA(F::negative_sampling(a, b, c, [&](const Shape&) { return d.array(); }, 5))});
  add("black_out", words, {CATENA(F::black_out(a, b, c, d))});
  add("cross_covariance", INPUTS({{s.rows, s.depth}}, {{s.rows, s.columns}}), {CATENA(F::cross_covariance(a, b))});
  add("decov", INPUTS({{s.rows, s.depth}}), {CATENA(F::decov(a))});
  add("discriminative_margin_based_clustering_loss", INPUTS({{s.batch, 8, s.side, s.side}}, integers({s.batch, s.side, s.side}, 6)),
      {CATENA(std::get<0>(F::discriminative_margin_based_clustering_loss(a, b, 0.5, 1.5, 8)))});
}
// clang-format on
