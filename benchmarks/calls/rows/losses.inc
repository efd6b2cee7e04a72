// The rows for losses and metrics.
// clang-format off
inline void Table::add_losses() {
  const auto labelled = INPUTS(matrix(s), integers({s.m}, s.n));
  const auto with_chances = INPUTS(matrix(s), matrix(s, 0, 1));

  add("softmax_cross_entropy", labelled, {CATENA(F::softmax_cross_entropy(a, b)) TORCH(at::cross_entropy_loss(a, b))});
  add("softmax_cross_entropy of pixels", INPUTS(images(s), {{s.batch, s.side, s.side}, 0, 4, Kind::integer, false}),
      {CATENA(F::softmax_cross_entropy(a, b)) TORCH(at::cross_entropy_loss(a, b))});
  add("softmax_cross_entropy with smoothing", labelled, {CATENA(F::softmax_cross_entropy(a, b, {.label_smoothing = 0.1}))
      TORCH(at::cross_entropy_loss(a, b, {}, at::Reduction::Mean, -1, 0.1))});
  add("softmax_cross_entropy with soft targets", with_chances,
      {CATENA(F::softmax_cross_entropy(a, b.detach())) TORCH(at::cross_entropy_loss(a, b.detach()))});
  add("sigmoid_cross_entropy", with_chances,
      {CATENA(F::sigmoid_cross_entropy(a, b.detach())) TORCH(at::binary_cross_entropy_with_logits(a, b.detach()))});
  add("bernoulli_nll", with_chances, {CATENA(F::bernoulli_nll(b.detach(), a))
      TORCH(at::binary_cross_entropy_with_logits(a, b.detach(), {}, {}, at::Reduction::Sum))});
  add("hinge", labelled, {CATENA(F::hinge(a, b))});
  add("squared_error", two_matrices, {CATENA(F::squared_error(a, b)) TORCH(at::mse_loss(a, b, at::Reduction::None))});
  add("absolute_error", two_matrices, {CATENA(F::absolute_error(a, b)) TORCH(at::l1_loss(a, b, at::Reduction::None))});
  add("mean_squared_error", two_matrices, {CATENA(F::mean_squared_error(a, b)) TORCH(at::mse_loss(a, b))});
  add("mean_absolute_error", two_matrices, {CATENA(F::mean_absolute_error(a, b)) TORCH(at::l1_loss(a, b))});
  add("huber_loss", two_matrices, {CATENA(F::huber_loss(a, b, 1, F::Reduce::mean)) TORCH(at::huber_loss(a, b))});
  add("contrastive", INPUTS(matrix(s), matrix(s), integers({s.m}, 2)), {CATENA(F::contrastive(a, b, c))});
  // PyTorch's distances are not squared.
  add("triplet", three_matrices, {CATENA(F::triplet(a, b, c)) TORCH(at::triplet_margin_loss(a, b, c))}, unchecked);
  add("gaussian_nll", three_matrices, {CATENA(F::gaussian_nll(a, b, c))});
  add("gaussian_kl_divergence", two_matrices, {CATENA(F::gaussian_kl_divergence(a, b))});

  const auto tagged = INPUTS(weights({s.steps, 2 * s.batch, s.channels}, -2, 2), weights({s.channels, s.channels}),
                             {{s.steps, 2 * s.batch}, 0, 4, Kind::integer, false});
  add("crf1d", tagged, {CATENA(F::crf1d(b, F::separate(a), F::separate(c)))}, one_layout);
  add("argmax_crf1d", tagged, {CATENA(F::argmax_crf1d(b, F::separate(a)).first)}, one_layout);
  add("connectionist_temporal_classification",
      INPUTS(weights({4 * s.steps, 2 * s.batch, s.channels}, -2, 2), integers({2 * s.batch, s.steps}, s.channels, 1)),
      {CATENA(F::connectionist_temporal_classification(F::separate(a), b, 0, {.reduce = F::Reduce::sum}))
       TORCH(at::ctc_loss(a.log_softmax(2), b, Dims(2 * s.batch, 4 * s.steps), Dims(2 * s.batch, s.steps), 0, at::Reduction::Sum))},
      one_layout);

  add("accuracy", labelled, {CATENA(F::accuracy(a, b)) TORCH((a.argmax(1) == b).to(at::kFloat).mean())});
  add("binary_accuracy", INPUTS(matrix(s), integers({s.m, s.n}, 2)), {CATENA(F::binary_accuracy(a, b))});
  add("classification_summary", labelled, {CATENA(F::classification_summary(a, b).support)});
  add("precision", labelled, {CATENA(F::precision(a, b).second)});
  add("recall", labelled, {CATENA(F::recall(a, b).second)});
  add("f1_score", labelled, {CATENA(F::f1_score(a, b).second)});
  add("r2_score", two_matrices, {CATENA(F::r2_score(a, b))});
}
// clang-format on
