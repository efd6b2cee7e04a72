// What an operator is written with. It is a row of a table in operators/, whose builder reads a node's attributes once,
// at import, and returns the kernel that runs the node in each call. Kernels are composed of differentiable functions.
#pragma once

#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>
#include <functional>
#include <set>

#include "functions/common.hpp"
#include "onnx/format/graph.hpp"

namespace catena::detail::importer {

/// The opsets that the builders know.
inline constexpr std::int64_t oldest_opset = 7;
inline constexpr std::int64_t newest_opset = 29;

struct Body;
struct Frame;

/// The inputs of one run of a node.
class Call {
 public:
  Call(Frame& frame, const Variables& inputs, bool on_host) : frame_(frame), inputs_(inputs), on_host_(on_host) {}

  /// An input, which is undefined if the node leaves it out.
  const Variable& operator[](int index) const { return index < inputs_.size() ? inputs_[index] : absent_; }
  bool has(int index) const { return (*this)[index].defined(); }
  VariableSpan all() const { return inputs_; }

  ///@{
  /// Reads a setting on the host. `integers` and `reals` are empty for an absent input.
  Ints integers(int index) const;
  std::vector<double> reals(int index) const;
  Scalar scalar(int index) const;
  std::int64_t integer(int index) const { return scalar(index).to_int64(); }
  ///@}

  /// Where a result without an input belongs.
  Device device() const;
  /// The dtype that stands for one in the file. In a model that was cast, every floating-point dtype is the model's.
  Dtype dtype(Dtype declared) const;
  /// Runs a subgraph, which sees the values around it.
  Variables run(const Body& body, VariableSpan inputs) const;

 private:
  Frame& frame_;
  const Variables& inputs_;
  bool on_host_;
  Variable absent_;
};

/// The outputs of a node, in order. There may be more than the node names.
struct Results : Variables {
  Results(Variables list) : Variables(std::move(list)) {}
  Results(std::initializer_list<Variable> list) : Variables(list) {}
  Results(const std::vector<Variable>& list) : Variables(list.data(), list.data() + list.size()) {}
  Results(Variable one) { push_back(std::move(one)); }
  Results(const Array& one) { push_back(one); }
};

using Kernel = std::function<Results(const Call&)>;

/// A node as its builder sees it. Nothing here throws. A value that is not supported is noted and replaced by a
/// harmless one, so that the import can list all problems. So is an attribute that the builder does not read.
class Attributes {
 public:
  /// What the builder may ask of the graph around the node.
  struct Surroundings {
    std::function<bool(const std::string& value)> is_stored;
    std::function<std::shared_ptr<const Body>(const Graph& graph)> compile;
    std::set<std::string>& unsupported;
  };

  Attributes(const Node& node, const Surroundings& around) : node_(node), around_(around) {}

  std::int64_t opset() const { return node_.opset; }
  int input_count() const { return static_cast<int>(node_.inputs.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool has_input(std::size_t index) const { return index < node_.inputs.size() && !node_.inputs[index].empty(); }
  bool has_output(std::size_t index) const { return index < node_.outputs.size() && !node_.outputs[index].empty(); }
  /// Whether an input is an initializer or a constant.
  bool is_stored(std::size_t index) const { return has_input(index) && around_.is_stored(node_.inputs[index]); }

  bool has(std::string_view name) const { return node_.attributes.contains(name); }
  /// Without a default, the attribute is required.
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> otherwise = {});
  /// An integer from 1 to 2^30.
  std::int64_t count(std::string_view name, std::optional<std::int64_t> otherwise = {});
  bool flag(std::string_view name, bool otherwise = false);
  double real(std::string_view name, double otherwise);
  std::string text(std::string_view name);
  /// The position of a text among `choices`, of which the first is the default.
  int choice(std::string_view name, std::initializer_list<std::string_view> choices);
  ///@{
  /// Each is empty if the attribute is absent. The entries of `sizes` must be from `least` to 2^30.
  Ints integers(std::string_view name);
  Ints sizes(std::string_view name, std::int64_t least);
  std::vector<double> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  std::optional<Dtype> dtype(std::string_view name);
  Array tensor(std::string_view name);
  ///@}
  /// A required subgraph, which must have that many inputs and outputs.
  std::shared_ptr<const Body> graph(std::string_view name, int inputs, int outputs);

  /// Accepts attributes that cannot change a result.
  void ignore(std::initializer_list<std::string_view> names) { read_.insert(names.begin(), names.end()); }
  /// Notes that the operator is not supported with `what`.
  void refuse(const std::string& what) const;
  void refuse_unread() const;

 private:
  template <class T>
  std::optional<T> find(std::string_view name, bool is_required = false);

  const Node& node_;
  const Surroundings& around_;
  std::set<std::string, std::less<>> read_;
};

/// How an operator uses an input. Each has a letter in the signature of an Operator.
enum class Use : char {
  data = 'x',
  bound = 'b',      // data, but an initializer with one element is not trained
  fixed = 'f',      // data that is never trained, such as a quantization scale
  statistic = 'r',  // a running statistic
  setting = 's',    // read on the host, and never trained
  shape = 'p',      // only its shape is read, so the result stays on the host
};

struct Operator {
  using Builder = Kernel (*)(Attributes&);
  /// The kernel of an operator without attributes.
  using Plain = Variable (*)(const Call&);

  /// `inputs` has a letter of Use for each input. Those after a '?' are optional, and a '*' repeats the last.
  constexpr Operator(std::string_view op, std::string_view inputs, Builder make, int most_outputs = 1)
      : name(op), signature(inputs), builder(make), outputs(most_outputs) {}
  constexpr Operator(std::string_view op, std::string_view inputs, Plain kernel)
      : name(op), signature(inputs), plain(kernel) {}

  /// Marks an operator whose results do not follow from its inputs alone, so that they are never cached.
  constexpr Operator impure() const {
    Operator copy = *this;
    copy.is_pure = false;
    return copy;
  }

  Use use_of(std::size_t input) const;
  /// Whether the node has the inputs and outputs that the operator takes.
  bool fits(const Node& node) const;

  std::string_view name;
  std::string_view signature;
  Builder builder = nullptr;
  Plain plain = nullptr;
  int outputs = 1;
  bool is_pure = true;
};

inline constexpr int any_number = INT32_MAX;
/// The names of the operators that only fusion makes start with this.
inline constexpr std::string_view fused_prefix = "catena.";

/// The tables, one for each file in operators/.
using Operators = std::span<const Operator>;
Operators activation_operators();
Operators arithmetic_operators();
Operators attention_operators();
Operators control_operators();
Operators convolution_operators();
Operators creation_operators();
Operators fused_operators();
Operators indexing_operators();
Operators loss_operators();
Operators normalization_operators();
Operators pooling_operators();
Operators product_operators();
Operators quantized_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators shape_operators();
Operators signal_operators();
Operators vision_operators();

/// Returns the row of an operator, or null.
const Operator* find_operator(std::string_view name);

}  // namespace catena::detail::importer
