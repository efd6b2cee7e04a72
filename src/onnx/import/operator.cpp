#include "onnx/import/operator.hpp"

#include <unordered_map>

#include "base/text.hpp"

namespace catena::detail::importer {
namespace {

constexpr std::int64_t largest_count = std::int64_t{1} << 30;  // keeps the arithmetic on sizes from overflowing

std::string letters_of(std::string_view signature) {
  std::string letters(signature);
  std::erase_if(letters, [](char letter) { return letter == '?' || letter == '*'; });
  return letters;
}

}  // namespace

Ints Call::integers(int index) const {
  if (!has(index)) return {};
  check_integer("a list of sizes or axes", format("input {}", index), inputs_[index].array());
  return inputs_[index].array().to_vector<std::int64_t>();
}

std::vector<double> Call::reals(int index) const {
  return has(index) ? inputs_[index].array().to_vector<double>() : std::vector<double>();
}

Scalar Call::scalar(int index) const {
  if (!has(index) || inputs_[index].size() != 1) fail<ShapeError>("input {} must be one number", index);
  const Variable& x = inputs_[index];
  return is_floating(x.dtype()) ? Scalar(x.item<double>()) : Scalar(x.item<std::int64_t>());
}

template <class T>
std::optional<T> Attributes::find(std::string_view name, bool is_required) {
  read_.emplace(name);
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) {
    if (is_required) refuse(format("no attribute {}", name));
    return {};
  }
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  const auto* problem = std::get_if<Unsupported>(&found->second);
  refuse(problem != nullptr ? problem->what : format("a wrong type for the attribute {}", name));
  return {};
}

std::int64_t Attributes::integer(std::string_view name, std::optional<std::int64_t> otherwise) {
  return find<std::int64_t>(name, !otherwise).value_or(otherwise.value_or(1));
}

std::int64_t Attributes::count(std::string_view name, std::optional<std::int64_t> otherwise) {
  const std::int64_t value = integer(name, otherwise);
  if (value < 1 || value > largest_count) refuse(format("{} = {}", name, value));
  return std::clamp<std::int64_t>(value, 1, largest_count);
}

bool Attributes::flag(std::string_view name, bool otherwise) { return integer(name, otherwise ? 1 : 0) != 0; }

double Attributes::real(std::string_view name, double otherwise) { return find<double>(name).value_or(otherwise); }

std::string Attributes::text(std::string_view name) { return find<std::string>(name, true).value_or(""); }

int Attributes::choice(std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string value = find<std::string>(name).value_or(std::string(*choices.begin()));
  const auto* const found = std::ranges::find(choices, value);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  refuse(format("{} = {}", name, value));
  return 0;
}

Ints Attributes::integers(std::string_view name) {
  return find<std::vector<std::int64_t>>(name).value_or(std::vector<std::int64_t>());
}

Ints Attributes::sizes(std::string_view name, std::int64_t least) {
  Ints values = integers(name);
  if (std::ranges::all_of(values, [&](std::int64_t value) { return value >= least && value <= largest_count; }))
    return values;
  refuse(format("{} = {}", name, values));
  return {};
}

std::vector<double> Attributes::reals(std::string_view name) {
  return find<std::vector<double>>(name).value_or(std::vector<double>());
}

std::vector<std::string> Attributes::texts(std::string_view name) {
  return find<std::vector<std::string>>(name).value_or(std::vector<std::string>());
}

std::optional<Dtype> Attributes::dtype(std::string_view name) {
  const std::int64_t code = integer(name, 0);
  if (code == 0) return {};
  const auto found = dtype_with_code(code);
  if (const auto* known = std::get_if<Dtype>(&found)) return *known;
  refuse(std::get<Unsupported>(found).what);
  return Dtype::float32;
}

Array Attributes::tensor(std::string_view name) { return find<Array>(name).value_or(Array()); }

std::shared_ptr<const Body> Attributes::graph(std::string_view name, int inputs, int outputs) {
  const auto graph = find<std::shared_ptr<Graph>>(name, true);
  if (!graph) return nullptr;
  if (std::ssize((*graph)->inputs) != inputs || std::ssize((*graph)->outputs) != outputs)
    refuse(format("a {} that does not have {} inputs and {} outputs", name, inputs, outputs));
  return around_.compile(**graph);
}

void Attributes::refuse(const std::string& what) const {
  around_.unsupported.insert(displayable(format("{} with {}", node_.op, what)));
}

void Attributes::refuse_unread() const {
  for (const auto& [name, value] : node_.attributes) {
    if (!read_.contains(name)) refuse("the attribute " + name);
  }
}

Use Operator::use_of(std::size_t input) const {
  const std::string letters = letters_of(signature);
  return letters.empty() ? Use::data : static_cast<Use>(letters[std::min(input, letters.size() - 1)]);
}

bool Operator::fits(const Node& node) const {
  const std::size_t required = letters_of(signature.substr(0, signature.find('?'))).size();
  const bool repeats = signature.ends_with('*');
  if (node.inputs.size() < required || (!repeats && node.inputs.size() > letters_of(signature).size())) return false;
  const std::size_t named = repeats && signature.find('?') == std::string_view::npos ? node.inputs.size() : required;
  return std::ssize(node.outputs) <= outputs &&
         std::ranges::none_of(std::span(node.inputs).first(named), &std::string::empty);
}

const Operator* find_operator(std::string_view name) {
  static const auto rows = [] {
    std::unordered_map<std::string_view, const Operator*> all;
    for (const Operators table :
         {activation_operators(), arithmetic_operators(), attention_operators(), control_operators(),
          convolution_operators(), creation_operators(), fused_operators(), indexing_operators(), loss_operators(),
          normalization_operators(), pooling_operators(), product_operators(), quantized_operators(),
          recurrent_operators(), reduction_operators(), resize_operators(), shape_operators(), signal_operators(),
          vision_operators()}) {
      for (const Operator& row : table) all.emplace(row.name, &row);
    }
    return all;
  }();
  const auto found = rows.find(name);
  return found != rows.end() ? found->second : nullptr;
}

}  // namespace catena::detail::importer
