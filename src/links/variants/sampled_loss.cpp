#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/sampled_loss.hpp>
#include <catena/links/sampled_loss.hpp>
#include <queue>

#include "functions/variants/word_scores.hpp"
#include "kernels/indexing.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

constexpr const char* tree_softmax = "BinaryHierarchicalSoftmax";

void check_counts(const char* link, const std::vector<std::int64_t>& counts) {
  if (counts.empty() || std::ranges::min(counts) < 0)
    detail::fail<ValueError>("{}: the counts are empty, or one is negative", link);
}

random::WalkerAlias sampler_for(const char* link, const std::vector<std::int64_t>& counts, double power) {
  check_counts(link, counts);
  std::vector<double> weights;
  weights.reserve(counts.size());
  for (const std::int64_t count : counts) weights.push_back(std::pow(count, power));
  return random::WalkerAlias(weights);
}

// Walks a tree depth first, and lists the steps that lead to each word.
class PathFinder {
 public:
  explicit PathFinder(const BinaryHierarchicalSoftmax::Tree& tree)
      : paths(tree.size() + 1), tree_(tree), is_seen_(2 * tree.size() + 1) {
    if (tree.empty()) detail::fail<ValueError>("{}: the tree needs two words or more", tree_softmax);
    visit(2 * std::ssize(tree));
    if (rows_ != std::ssize(tree))
      detail::fail<ValueError>("{}: the root does not reach all joins of the tree", tree_softmax);
  }

  std::vector<std::vector<std::int64_t>> paths;

 private:
  void visit(std::int64_t node) {
    const auto place = static_cast<std::size_t>(node);
    if (place >= is_seen_.size() || is_seen_[place])
      detail::fail<ValueError>("{}: node {} does not exist, or is joined twice", tree_softmax, node);
    if (steps_.size() > 256) detail::fail<ValueError>("{}: the tree is more than 256 joins deep", tree_softmax);
    is_seen_[place] = true;
    if (place < paths.size()) {
      paths[place] = steps_;
      return;
    }
    steps_.push_back(rows_++);
    visit(tree_[place - paths.size()].first);
    steps_.back() += std::ssize(tree_);
    visit(tree_[place - paths.size()].second);
    steps_.pop_back();
  }

  const BinaryHierarchicalSoftmax::Tree& tree_;
  std::vector<bool> is_seen_;
  std::vector<std::int64_t> steps_;
  std::int64_t rows_ = 0;
};

}  // namespace

NegativeSampling::NegativeSampling(std::int64_t in_size, const std::vector<std::int64_t>& counts,
                                   std::int64_t sample_size, const NegativeSamplingOptions& options)
    : W(sized_parameter("W", 0, {counts.size(), positive("NegativeSampling", "in_size", in_size)})),
      sampler_(sampler_for("NegativeSampling", counts, options.power)),
      sample_size_(positive("NegativeSampling", "sample_size", sample_size)),
      is_sparse_(options.sparse) {}

Variable NegativeSampling::forward(const Variable& x, const Variable& t, F::Reduce reduce) {
  return F::negative_sampling(x, t, hooked(W), std::cref(sampler_), sample_size_, {reduce, is_sparse_});
}

BlackOut::BlackOut(std::int64_t in_size, const std::vector<std::int64_t>& counts, std::int64_t sample_size)
    : W(sized_parameter("W", initializers::LeCunNormal(), {counts.size(), positive("BlackOut", "in_size", in_size)})),
      sampler_(sampler_for("BlackOut", counts, 1)),
      sample_size_(positive("BlackOut", "sample_size", sample_size)) {}

Variable BlackOut::forward(const Variable& x, const Variable& t) {
  return F::black_out(x, t, hooked(W), sampler_({t.size(), sample_size_}).to(x.device()));
}

BinaryHierarchicalSoftmax::Tree BinaryHierarchicalSoftmax::create_huffman_tree(
    const std::vector<std::int64_t>& counts) {
  check_counts("create_huffman_tree", counts);
  // A subtree is its count, its lowest word and its node. Chainer breaks ties by that word too, so its weights fit.
  using Subtree = std::tuple<double, std::int64_t, std::int64_t>;
  std::priority_queue<Subtree, std::vector<Subtree>, std::greater<>> rarest;
  // Without a floor, words that never occur would hang from one another in a single long path.
  for (std::int64_t word = 0; const std::int64_t count : counts) {
    rarest.emplace(std::max(static_cast<double>(count), 0x1p-40), word, word);
    ++word;
  }
  Tree tree;
  while (rarest.size() > 1) {
    const auto [left_count, left_word, left] = rarest.top();
    rarest.pop();
    const auto [right_count, right_word, right] = rarest.top();
    rarest.pop();
    rarest.emplace(left_count + right_count, std::min(left_word, right_word), std::ssize(counts) + std::ssize(tree));
    tree.emplace_back(left, right);
  }
  return tree;
}

BinaryHierarchicalSoftmax::BinaryHierarchicalSoftmax(std::int64_t in_size, const Tree& tree)
    : W(sized_parameter("W", initializers::Uniform(1), {tree.size(), positive(tree_softmax, "in_size", in_size)})) {
  const PathFinder found(tree);
  const std::size_t depth = std::ranges::max(found.paths, {}, &std::vector<std::int64_t>::size).size();
  paths_ = full({found.paths.size(), depth}, -1, Dtype::int64);
  paths_.write<std::int64_t>([&](std::span<std::int64_t> table) {
    for (std::size_t word = 0; word < found.paths.size(); ++word)
      std::ranges::copy(found.paths[word], table.subspan(word * depth).begin());
  });
}

Variable BinaryHierarchicalSoftmax::forward(const Variable& x, const Variable& t) {
  F::check_words(tree_softmax, x, t, W);
  detail::check_in_range(tree_softmax, "t", t.array(), paths_.shape()[0]);
  const Variable steps = F::take(paths_, t);
  const Variable is_right = steps >= W.shape()[0];
  const Variable scores = F::word_scores(x, hooked(W), F::where(is_right, steps - W.shape()[0], steps));
  return F::as_dtype(F::sum(F::where(steps < 0, 0, F::softplus(F::where(is_right, scores, -scores)))),
                     F::loss_dtype(x.dtype()));
}

void BinaryHierarchicalSoftmax::visit(Visitor& visitor) {
  visitor("W", W);
  visitor.transient("paths", paths_);
}

CATENA_DEFINE_LINK(NegativeSampling)
CATENA_DEFINE_LINK(BlackOut)
CATENA_DEFINE_LINK(BinaryHierarchicalSoftmax)

}  // namespace catena::links
