#include "base/text.hpp"
#include "links/model/define_link.hpp"
#include "onnx/import/program.hpp"

namespace catena::onnx {
namespace {

using namespace detail::importer;
using detail::fail;

std::string listed(const std::vector<ValueInfo>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const ValueInfo& value : values) names.push_back(value.name);
  return detail::quoted_list(names);
}

bool has_declared_shape(const Variable& x, const std::vector<Dimension>& declared, bool checks_sizes) {
  return std::ranges::equal(x.shape(), declared, [&](std::int64_t size, const Dimension& axis) {
    return !checks_sizes || axis.size.value_or(size) == size;
  });
}

Variable checked_input(const Variable& x, const ValueInfo& declared, const detail::Placement& placement,
                       bool checks_sizes) {
  const auto name = [&] { return detail::format("the input '{}'", detail::displayable(declared.name)); };
  if (!x.defined()) fail<ValueError>("ImportedModel: {} is undefined", name());
  if (const Device device = placement.device.value_or(Device()); x.device() != device)
    fail<DeviceError>("ImportedModel: {} is on {} but the model is on {}; move one with to()", name(), x.device(),
                      device);
  if (declared.shape && !has_declared_shape(x, *declared.shape, checks_sizes)) {
    fail<ShapeError>("ImportedModel: {} has shape {} but is declared as {}{}", name(), x.shape(), to_string(declared),
                     has_declared_shape(x, *declared.shape, false)
                         ? "; to try other sizes, import with {.check_shapes = false}"
                         : "");
  }
  if (!declared.dtype) return x;
  const Dtype dtype = is_floating(*declared.dtype) ? placement.dtype.value_or(*declared.dtype) : *declared.dtype;
  if (x.dtype() == dtype || (F::autocast_widens(x) && dtype == Dtype::float32)) return x;
  if (!is_integer(dtype) || !detail::holds_all_of(dtype, x.dtype()))
    fail<DtypeError>("ImportedModel: {} is {} but must be {}; cast it", name(), x.dtype(), dtype);
  return F::cast(x, dtype);
}

}  // namespace

ImportedModel::ImportedModel(std::shared_ptr<const Network> network, const std::vector<Array>& members)
    : network_(std::move(network)), cache_(std::make_shared<FoldCache>()) {
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Role role = network_->stored[i].role;
    parameters_.push_back(role == Role::parameter ? Parameter(members[i]) : Parameter::none());
    if (role == Role::parameter) parameters_.back().set_name(network_->keys[i]);
    persistents_.push_back(role == Role::statistic || role == Role::setting ? members[i] : Array());
  }
}

ImportedModel::ImportedModel(const ImportedModel& other)
    : Link(other),
      network_(other.network_),
      parameters_(other.parameters_),
      persistents_(other.persistents_),
      cache_(std::make_shared<FoldCache>()) {}

ImportedModel::ImportedModel(ImportedModel&& other) noexcept = default;
ImportedModel& ImportedModel::operator=(ImportedModel&& other) noexcept = default;
ImportedModel::~ImportedModel() = default;

const std::vector<ValueInfo>& ImportedModel::inputs() const { return network_->inputs; }
const std::vector<ValueInfo>& ImportedModel::outputs() const { return network_->outputs; }

void ImportedModel::visit(Visitor& visitor) {
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const Role role = network_->stored[i].role;
    if (role == Role::parameter) visitor(network_->keys[i], parameters_[i]);
    if (role == Role::statistic) visitor.accumulated(network_->keys[i], persistents_[i]);
    if (role == Role::setting) visitor.fixed(network_->keys[i], persistents_[i]);
  }
}

void ImportedModel::on_move() {
  if (cache_) cache_->clear();
}

std::vector<Variable> ImportedModel::forward(const std::vector<Variable>& inputs) {
  if (!network_) fail<ValueError>("ImportedModel: the model was moved from");
  if (inputs.size() != network_->inputs.size()) {
    fail<ValueError>("ImportedModel: it got {} inputs but takes {}: {}", inputs.size(), network_->inputs.size(),
                     listed(network_->inputs));
  }
  const detail::Placement placement = detail::Residents::placement(*this);
  Variables checked;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    checked.push_back(checked_input(inputs[i], network_->inputs[i], placement, network_->checks_shapes));
  std::vector<Variable> members(parameters_.begin(), parameters_.end());
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (persistents_[i].defined()) members[i] = persistents_[i];
  }
  const Program& program = is_training() ? *network_->training : *network_->evaluation;
  const Variables outputs = cache_->start(*network_, program, members, placement).run(program.body, checked);
  return {outputs.begin(), outputs.end()};
}

NamedVariables ImportedModel::forward(const NamedVariables& inputs) {
  const std::vector<ValueInfo>& declared = this->inputs();
  for (const auto& [name, x] : inputs) {
    if (std::ranges::count(declared, name, &ValueInfo::name) == 0)
      fail<ValueError>("ImportedModel: there is no input '{}', only {}", detail::displayable(name), listed(declared));
  }
  std::vector<Variable> ordered;
  for (const ValueInfo& input : declared) {
    if (!inputs.contains(input.name))
      fail<ValueError>("ImportedModel: the input '{}', {}, is missing", detail::displayable(input.name),
                       to_string(input));
    ordered.push_back(inputs.at(input.name));
  }
  NamedVariables named;
  for (std::size_t i = 0; const Variable& y : forward(ordered)) named[outputs()[i++].name] = y;
  return named;
}

Variable ImportedModel::only_output(const std::vector<Variable>& outputs) const {
  if (outputs.size() == 1) return outputs[0];
  fail<ValueError>(
      "ImportedModel: it has the outputs {}; call it with a vector or with names, or import it with {{.outputs}}",
      listed(network_->outputs));
}

CATENA_DEFINE_LINK(ImportedModel)

}  // namespace catena::onnx
