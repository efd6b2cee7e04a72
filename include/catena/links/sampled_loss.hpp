#pragma once

#include <catena/core/walker_alias.hpp>
#include <catena/functions/loss.hpp>
#include <catena/links/initializers.hpp>
#include <catena/links/link.hpp>

// Output layers for a large vocabulary, which return a loss without scoring every word. x is (batch, in_size), the
// integers t are (batch), and `counts` says how often each word occurs.
namespace catena::links {

/// Options for NegativeSampling.
struct NegativeSamplingOptions {
  /// Words are drawn in proportion to this power of their counts.
  double power = 0.75;
  /// Whether a step touches only the rows that were used, as `F::sparse_embed_id` describes.
  bool sparse = false;
};

/// `F::negative_sampling` as a layer.
class NegativeSampling : public Link {
 public:
  NegativeSampling(std::int64_t in_size, const std::vector<std::int64_t>& counts, std::int64_t sample_size,
                   const NegativeSamplingOptions& options = {});

  /// Returns the loss.
  Variable forward(const Variable& x, const Variable& t, functions::Reduce reduce = functions::Reduce::sum);

  /// The vectors of the words, (vocabulary, in_size). They start at zero.
  Parameter W;
  void visit(Visitor& visitor) override { visitor("W", W); }
  CATENA_DETAIL_LINK()

 private:
  random::WalkerAlias sampler_;
  std::int64_t sample_size_;
  bool is_sparse_;
};

/// `F::black_out` as a layer, with samples drawn in proportion to the counts.
class BlackOut : public Link {
 public:
  BlackOut(std::int64_t in_size, const std::vector<std::int64_t>& counts, std::int64_t sample_size);

  /// Returns the mean loss.
  Variable forward(const Variable& x, const Variable& t);

  /// The vectors of the words, (vocabulary, in_size).
  Parameter W;
  void visit(Visitor& visitor) override { visitor("W", W); }
  CATENA_DETAIL_LINK()

 private:
  random::WalkerAlias sampler_;
  std::int64_t sample_size_;
};

/// A softmax as a binary tree of decisions, whose cost grows with the depth of a word and not with the vocabulary.
class BinaryHierarchicalSoftmax : public Link {
 public:
  /// A binary tree over n words, as its n - 1 joins. Nodes 0 to n - 1 are the words, and join i makes node n + i from a
  /// left and a right node before it. The last join is the root. A path may have up to 256 joins.
  using Tree = std::vector<std::pair<std::int64_t, std::int64_t>>;

  /// Returns the Huffman tree, in which frequent words have short paths.
  static Tree create_huffman_tree(const std::vector<std::int64_t>& counts);

  BinaryHierarchicalSoftmax(std::int64_t in_size, const Tree& tree);

  /// Returns the sum of `-log p(t)` over the batch.
  Variable forward(const Variable& x, const Variable& t);

  /// A vector for each join, (n - 1, in_size), in the order of a depth-first walk from the root.
  Parameter W;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  // For each word, the steps from the root: the row of W, plus the number of rows for a turn to the right. -1 pads a
  // short path.
  Array paths_;
};

}  // namespace catena::links
