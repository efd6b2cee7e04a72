#pragma once

#include <catena/links/embed_id.hpp>
#include <catena/links/transformer_block.hpp>
#include <catena/pretrained/folder.hpp>

namespace catena::pretrained {

/// What a Bert computes from its hidden states.
enum class BertHead : std::uint8_t {
  none,           ///< the hidden states themselves, (batch, length, width)
  sequence,       ///< logits for each text, (batch, labels)
  token,          ///< logits for each token, (batch, length, labels)
  masked_tokens,  ///< the logits of the token that belongs in each place, (batch, length, vocabulary)
};

/// The architecture of a Bert.
struct BertConfig {
  std::int64_t vocabulary = 30522;  ///< The number of tokens.
  std::int64_t width = 768;         ///< The number of features of a token.
  std::int64_t layers = 12;         ///< The number of transformer blocks.
  std::int64_t heads = 12;          ///< The number of heads.
  /// The options of each block.
  L::TransformerBlockOptions block = {
      .activation = F::gelu, .eps = 1e-12, .dropout = 0.1, .initialW = initializers::Normal(0.02), .hidden_dropout = 0};
  std::int64_t positions = 512;  ///< The number of positions that have an embedding.
  std::int64_t types = 2;        ///< The number of type ids.
  /// For RoBERTa, the id of padding. Its positions count on from there, and skip that token.
  std::optional<std::int64_t> roberta_padding = {};
  BertHead head = BertHead::none;           ///< What `forward` returns.
  std::vector<std::string> labels = {};     ///< The names of the classes, for a head that has them.
  std::optional<double> head_dropout = {};  ///< The dropout ratio before the classifier, if not that of the blocks.
  bool has_pooler = false;                  ///< Whether there is a pooler even if the head needs none.
};

/// The optional inputs of a Bert. The arrays are (batch, length), as a TokenBatch has them.
struct BertInputs {
  Variable mask = {};      ///< True for a token, and false for padding.
  Variable type_ids = {};  ///< Which text of a pair a token belongs to. The default is 0.
  /// If true, the hidden states of padding are zeros. The CPU then spends no time on them. `embed` always sets this.
  bool skip_padding = false;
};

/// A text encoder of the BERT family: the model types "bert", "roberta" and "xlm-roberta".
///
///     pretrained::Bert model = pretrained::Bert::load("all-MiniLM-L6-v2");
///     const TokenBatch batch = tokenizer.encode_batch(texts);
///     Variable vectors = model.embed(batch.ids, {batch.mask});
class Bert : public Chain {
 public:
  /// Makes a model with random weights.
  explicit Bert(const BertConfig& given);
  /// Loads a published model, with the head that its "architectures" names.
  static Bert load(const std::string& folder, const FolderOptions& options = {});

  /// Maps integer tokens (batch, length) to what `config.head` says.
  Variable forward(const Variable& x, const BertInputs& inputs = {});
  Variable operator()(const Variable& x, const BertInputs& inputs);
  /// Returns the hidden states after the last layer, (batch, length, width).
  Variable encode(const Variable& x, const BertInputs& inputs = {});
  /// Returns the mean hidden state of each text, scaled to a length of 1, as most sentence-transformers models do.
  Variable embed(const Variable& x, const BertInputs& inputs = {});
  /// Replaces the head with a new classifier of texts or of tokens, for fine-tuning.
  void set_classifier(BertHead head, const std::vector<std::string>& labels);

  BertConfig config;                        ///< What the model was made from.
  L::EmbedID tokens;                        ///< The embedding of the tokens.
  L::EmbedID positions;                     ///< The embedding of their positions.
  L::EmbedID types;                         ///< The embedding of their type ids.
  L::LayerNormalization norm;               ///< The normalization before the first layer.
  std::vector<L::TransformerBlock> blocks;  ///< The layers.
  std::optional<L::Linear> pooler;  ///< The layer, with tanh, that a text's first hidden state passes to be classified.
  std::optional<L::Linear> transform;                   ///< The hidden layer of the head for masked tokens.
  std::optional<L::LayerNormalization> transform_norm;  ///< The normalization after it.
  std::optional<L::Linear> out;                         ///< The layer that gives the logits.
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::pretrained
