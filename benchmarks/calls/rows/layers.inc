// The rows for products, convolutions, pooling, images, normalization, attention and recurrent layers.
// clang-format off

/// The steps (time, batch, size) of a recurrent layer. Then, for each direction, the matrices and biases of its gates.
inline Inputs recurrent_inputs(const Sizes& s, int gates, int directions) {
  Inputs inputs{weights({s.steps, 2 * s.batch, s.state}, -1, 1)};
  for (int direction = 0; direction < directions; ++direction) {
    inputs.insert(inputs.end(), 2, weights({gates * s.state, s.state}));
    inputs.insert(inputs.end(), 2, weights({gates * s.state}));
  }
  return inputs;
}

inline void Table::add_layers() {
  const auto product = INPUTS({{s.rows, s.depth}}, {{s.depth, s.columns}});
  const auto products = INPUTS(weights({8, s.rows / 2, s.depth / 2}), weights({8, s.depth / 2, s.columns / 2}));
  add("matmul", product, {CATENA(F::matmul(a, b)) TORCH(a.matmul(b))});
  add("matmul with a vector", INPUTS(matrix(s), {{s.n}}), {CATENA(F::matmul(a, b)) TORCH(a.matmul(b))});
  add("matmul of 12 rows", INPUTS({{12, s.m}}, matrix(s)), {CATENA(F::matmul(a, b)) TORCH(a.matmul(b))});
  add("batch_matmul", products, {CATENA(F::batch_matmul(a, b)) TORCH(a.bmm(b))}, one_layout);
  add("linear", INPUTS({{s.rows, s.depth}}, weights({s.columns, s.depth}), weights({s.columns})),
      {CATENA(F::linear(a, b, c)) TORCH(at::linear(a, b, c))});
  add("bilinear", INPUTS({{s.tokens, s.channels}}, {{s.tokens, s.channels}}, weights({s.channels, s.channels, s.side})),
      {CATENA(F::bilinear(a, b, c)) TORCH(at::bilinear(a, b, c.permute({2, 0, 1})))});
  add("tensordot", INPUTS(images(s), weights({s.channels, s.channels})),
      {CATENA(F::tensordot(a, b, Ints{1}, Ints{0})) TORCH(at::tensordot(a, b, {1}, {0}))});
  add("einsum", products, {CATENA(F::einsum("bij,bjk->bki", a, b)) TORCH(at::einsum("bij,bjk->bki", xs))}, one_layout);

  const auto filtered_1d = INPUTS(sequences(s), weights({s.channels, s.channels, 3}), weights({s.channels}));
  const auto filtered_2d = INPUTS(images(s), weights({s.channels, s.channels, 3, 3}), weights({s.channels}));
  const auto filtered_3d = INPUTS(volumes(s), weights({s.channels / 2, s.channels, 3, 3, 3}), weights({s.channels / 2}));
  const auto spread_3d = INPUTS(volumes(s), weights({s.channels, 4, 2, 2, 2}), weights({4}));
  add("convolution_1d", filtered_1d, {CATENA(F::convolution_1d(a, b, c, {.pad = 4, .dilate = 4})) TORCH(at::conv1d(a, b, c, 1, 4, 4))});
  add("convolution_2d", filtered_2d, {CATENA(F::convolution_2d(a, b, c, {.pad = 1})) TORCH(at::conv2d(a, b, c, 1, 1))});
  add("convolution_2d with stride 2", filtered_2d,
      {CATENA(F::convolution_2d(a, b, c, {.stride = 2, .pad = 1})) TORCH(at::conv2d(a, b, c, 2, 1))});
  add("convolution_2d of 1x1", INPUTS(images(s), weights({s.channels, s.channels, 1, 1})),
      {CATENA(F::convolution_2d(a, b)) TORCH(at::conv2d(a, b))});
  add("convolution_2d in groups of 4", INPUTS(images(s), weights({s.channels, 4, 3, 3})),
      {CATENA(F::convolution_2d(a, b, {}, {.pad = 1, .groups = s.channels / 4})) TORCH(at::conv2d(a, b, {}, 1, 1, 1, s.channels / 4))});
  add("convolution_3d", filtered_3d, {CATENA(F::convolution_3d(a, b, c, {.pad = 1})) TORCH(at::conv3d(a, b, c, 1, 1))});
  add("convolution_nd", filtered_3d, {CATENA(F::convolution_nd(a, b, c, {.stride = 2})) TORCH(at::conv3d(a, b, c, 2))});
  add("dilated_convolution_2d", filtered_2d,
      {CATENA(F::dilated_convolution_2d(a, b, c, {.pad = 2, .dilate = 2})) TORCH(at::conv2d(a, b, c, 1, 2, 2))});
  const auto depthwise = INPUTS(images(s), weights({1, s.channels, 3, 3}));
  add("depthwise_convolution_2d", depthwise, {CATENA(F::depthwise_convolution_2d(a, b, {}, {.pad = 1}))
      TORCH(at::conv2d(a, b.view({-1, 1, 3, 3}), {}, 1, 1, 1, s.channels))});
  add("depthwise_convolution_2d with stride 2", depthwise, {CATENA(F::depthwise_convolution_2d(a, b, {}, {.stride = 2, .pad = 1}))
      TORCH(at::conv2d(a, b.view({-1, 1, 3, 3}), {}, 2, 1, 1, s.channels))});
  add("deconvolution_1d", filtered_1d, {CATENA(F::deconvolution_1d(a, b, c, {.stride = 2})) TORCH(at::conv_transpose1d(a, b, c, 2))});
  add("deconvolution_2d", INPUTS(images(s), weights({s.channels, s.channels / 2, 4, 4}), weights({s.channels / 2})),
      {CATENA(F::deconvolution_2d(a, b, c, {.stride = 2, .pad = 1})) TORCH(at::conv_transpose2d(a, b, c, 2, 1))});
  add("deconvolution_3d", spread_3d, {CATENA(F::deconvolution_3d(a, b, c, {.stride = 2})) TORCH(at::conv_transpose3d(a, b, c, 2))});
  add("deconvolution_nd", filtered_1d, {CATENA(F::deconvolution_nd(a, b, c, {.pad = 1})) TORCH(at::conv_transpose1d(a, b, c, 1, 1))});

  const auto in_1d = INPUTS(sequences(s));
  const auto in_2d = INPUTS(images(s));
  const auto in_3d = INPUTS(volumes(s));
  const auto photos = INPUTS({{s.batch, 3, 4 * s.side, 4 * s.side}});
  add("max_pooling_1d", in_1d, {CATENA(F::max_pooling_1d(a, {.ksize = 2})) TORCH(at::max_pool1d(a, 2))});
  add("max_pooling_2d", in_2d, {CATENA(F::max_pooling_2d(a, {.ksize = 2})) TORCH(at::max_pool2d(a, 2))});
  add("max_pooling_2d of 3 channels", photos, {CATENA(F::max_pooling_2d(a, {.ksize = 2})) TORCH(at::max_pool2d(a, 2))});
  add("max_pooling_3d", in_3d, {CATENA(F::max_pooling_3d(a, {.ksize = 2})) TORCH(at::max_pool3d(a, 2))});
  add("max_pooling_nd", in_2d, {CATENA(F::max_pooling_nd(a, {.ksize = 3, .stride = 2, .pad = 1, .cover_all = false}))
      TORCH(at::max_pool2d(a, 3, 2, 1))});
  add("average_pooling_1d", in_1d, {CATENA(F::average_pooling_1d(a, {.ksize = 2})) TORCH(at::avg_pool1d(a, 2))});
  add("average_pooling_2d", in_2d, {CATENA(F::average_pooling_2d(a, {.ksize = 2})) TORCH(at::avg_pool2d(a, 2))});
  add("average_pooling_3d", in_3d, {CATENA(F::average_pooling_3d(a, {.ksize = 2})) TORCH(at::avg_pool3d(a, 2))});
  add("average_pooling_nd", in_2d, {CATENA(F::average_pooling_nd(a, {.ksize = 3, .stride = 1, .pad = 1})) TORCH(at::avg_pool2d(a, 3, 1, 1))});
  add("unpooling_1d", in_1d, {CATENA(F::unpooling_1d(a, {.ksize = 2, .cover_all = false})) TORCH(at::upsample_nearest1d(a, 2 * s.length))});
  add("unpooling_2d", in_2d, {CATENA(F::unpooling_2d(a, {.ksize = 2, .cover_all = false})) TORCH(at::upsample_nearest2d(a, {2 * s.side, 2 * s.side}))});
  add("unpooling_3d", in_3d, {CATENA(F::unpooling_3d(a, {.ksize = {1, 1, 2}, .cover_all = false}))
      TORCH(at::upsample_nearest3d(a, {s.edge, s.edge, 2 * s.edge}))});
  add("unpooling_nd", in_2d, {CATENA(F::unpooling_nd(a, {.ksize = {3, 1}, .cover_all = false})) TORCH(at::upsample_nearest2d(a, {3 * s.side, s.side}))});
  add("resize_images", in_2d, {CATENA(F::resize_images(a, s.side * 3 / 2)) TORCH(at::upsample_bilinear2d(a, {s.side * 3 / 2, s.side * 3 / 2}, true))});
  add("resize_images of 3 channels", photos, {CATENA(F::resize_images(a, 3 * s.side, {.align_corners = false}))
      TORCH(at::upsample_bilinear2d(a, {3 * s.side, 3 * s.side}, false))});
  add("resize_images to the nearest", in_2d, {CATENA(F::resize_images(a, 2 * s.side, {.mode = F::ResizeMode::nearest}))
      TORCH(at::upsample_nearest2d(a, {2 * s.side, 2 * s.side}))});
  // PyTorch numbers the channels of a block in another order.
  add("depth2space", in_2d, {CATENA(F::depth2space(a, 2)) TORCH(at::pixel_shuffle(a, 2))}, unchecked);
  add("space2depth", in_2d, {CATENA(F::space2depth(a, 2)) TORCH(at::pixel_unshuffle(a, 2))}, unchecked);
  add("im2col", in_2d, {CATENA(F::im2col(a, {.ksize = 3, .stride = 2, .pad = 1})) TORCH(at::im2col(a, {3, 3}, {1, 1}, {1, 1}, {2, 2}))});

  const auto per_channel = INPUTS(images(s), weights({s.channels}, 0.5, 2), weights({s.channels}));
  const auto per_column = INPUTS(matrix(s), weights({s.n}, 0.5, 2), weights({s.n}));
  add("batch_normalization", per_channel, {CATENA(F::batch_normalization(a, b, c)) TORCH(at::batch_norm(a, b, c, {}, {}, true, 0.1, 2e-5, false))});
  add("batch_normalization of a matrix", per_column,
      {CATENA(F::batch_normalization(a, b, c)) TORCH(at::batch_norm(a, b, c, {}, {}, true, 0.1, 2e-5, false))});
  add("fixed_batch_normalization", per_channel, {CATENA(F::fixed_batch_normalization(a, b, c, c.detach(), b.detach()))
      TORCH(at::batch_norm(a, b, c, c.detach(), b.detach(), false, 0.1, 2e-5, false))});
  add("layer_normalization", per_column, {CATENA(F::layer_normalization(a, b, c)) TORCH(at::layer_norm(a, s.n, b, c))});
  add("rms_normalization", INPUTS(matrix(s), weights({s.n}, 0.5, 2)), {CATENA(F::rms_normalization(a, b)) TORCH(at::rms_norm(a, s.n, b, 1e-6))});
  add("group_normalization", per_channel, {CATENA(F::group_normalization(a, 4, b, c)) TORCH(at::group_norm(a, 4, b, c))});
  add("normalize", one_matrix, {CATENA(F::normalize(a, {.axis = s.axis})) TORCH(nn::normalize(a, nn::NormalizeFuncOptions().dim(s.axis)))}, each_axis);
  add("local_response_normalization", in_2d, {CATENA(F::local_response_normalization(a))
      TORCH(nn::local_response_norm(a, nn::LocalResponseNormFuncOptions(5).alpha(5e-4).k(2)))});

  const auto attending = [](std::int64_t (*queries)(const Sizes&), Kind kind = Kind::real) {
    return [=](const Sizes& s) -> Inputs {
      const Input keys = weights({2, 4, s.tokens, s.channels}, -1, 1);
      return {weights({2, 4, queries(s), s.channels}, -1, 1), keys, keys, {{2, 1, 1, s.tokens}, 0.8, 2, kind, false}};
    };
  };
  const auto all = [](const Sizes& s) { return s.tokens; };
  add("scaled_dot_product_attention", attending(all), {CATENA(F::scaled_dot_product_attention(a, b, c, {.is_causal = true}))
      TORCH(at::scaled_dot_product_attention(a, b, c, {}, 0, true))}, one_layout);
  add("scaled_dot_product_attention with a mask", attending(all, Kind::mask), {CATENA(F::scaled_dot_product_attention(a, b, c, {.mask = d}))
      TORCH(at::scaled_dot_product_attention(a, b, c, d))}, one_layout);
  add("scaled_dot_product_attention with a float mask", attending(all), {CATENA(F::scaled_dot_product_attention(a, b, c, {.mask = d.detach()}))
      TORCH(at::scaled_dot_product_attention(a, b, c, d.detach()))}, one_layout);
  add("scaled_dot_product_attention with dropout", attending(all), {CATENA(F::scaled_dot_product_attention(a, b, c, {.dropout = 0.1}))
      TORCH(at::scaled_dot_product_attention(a, b, c, {}, 0.1))}, one_layout | unchecked);
  add("scaled_dot_product_attention of one query", attending([](const Sizes& /*s*/) { return std::int64_t{1}; }),
      {CATENA(F::scaled_dot_product_attention(a, b, c)) TORCH(at::scaled_dot_product_attention(a, b, c))}, one_layout);

  add("rotary_embedding", INPUTS({{s.batch, s.tokens, 64}}, integers({s.tokens}, 100)), {CATENA(F::rotary_embedding(a, b))}, one_layout);

  add("lstm", INPUTS({{s.m, s.n / 4}}, matrix(s)), {CATENA(F::lstm(a, b).second) TORCH(lstm_without_weights(a, b))});
  add("tree_lstm", INPUTS({{s.m, s.n / 4}}, matrix(s)), {CATENA(F::tree_lstm({a}, b).second)});
  const auto layer = [](int gates, int directions) {
    return [=](const Sizes& s) { return recurrent_inputs(s, gates, directions); };
  };
  add("n_step_lstm", layer(4, 1), {CATENA(run_lstm(F::n_step_lstm, xs, 4)) TORCH(run_lstm(xs))}, one_layout);
  add("n_step_bilstm", layer(4, 2), {CATENA(run_lstm(F::n_step_bilstm, xs, 4)) TORCH(run_lstm(xs))}, one_layout);
  add("n_step_gru", layer(3, 1), {CATENA(run_rnn(F::n_step_gru, xs, 3)) TORCH(run_gru(xs))}, one_layout);
  add("n_step_bigru", layer(3, 2), {CATENA(run_rnn(F::n_step_bigru, xs, 3)) TORCH(run_gru(xs))}, one_layout);
  add("n_step_rnn", layer(1, 1), {CATENA(run_rnn(F::n_step_rnn, xs, 1, F::RnnActivation::tanh)) TORCH(run_rnn(xs))}, one_layout);
  add("n_step_birnn", layer(1, 2), {CATENA(run_rnn(F::n_step_birnn, xs, 1, F::RnnActivation::tanh)) TORCH(run_rnn(xs))}, one_layout);
}
// clang-format on
