#include "onnx/import/program.hpp"

#include "array/row_major_bytes.hpp"
#include "array/storage.hpp"
#include "base/text.hpp"
#include "functions/fused.hpp"

namespace catena::detail::importer {
namespace {

// Throws the error again with the node's label in front, if it has one of those types.
template <class... Errors>
void rethrow_at(const std::string& label, const Error& error) {
  ((dynamic_cast<const Errors*>(&error) != nullptr ? fail<Errors>("{}: {}", label, error.message()) : void()), ...);
}

bool is_weight(const Stored& tensor) { return tensor.role == Role::parameter || tensor.role == Role::statistic; }

}  // namespace

Device Call::device() const { return on_host_ ? Device() : frame_.placement.device.value_or(Device()); }

Dtype Call::dtype(Dtype declared) const {
  return on_host_ || !is_floating(declared) ? declared : frame_.placement.dtype.value_or(declared);
}

Variables Call::run(const Body& body, VariableSpan inputs) const { return frame_.run(body, inputs); }

void Frame::run(const std::vector<Step>& steps) {
  const auto at = [&](int slot) -> Variable& { return slots[static_cast<std::size_t>(slot)]; };
  for (const Step& step : steps) {
    Variables inputs;
    for (const int slot : step.inputs) inputs.push_back(slot == no_slot ? Variable() : at(slot));
    try {
      const ScopedValue precision(thread_context.modes.autocast,
                                  step.on_host ? Dtype::float32 : thread_context.modes.autocast);
      Results results = step.kernel(Call(*this, inputs, step.on_host));
      for (int i = 0; const int slot : step.outputs) {
        if (slot != no_slot && (i >= results.size() || !results[i].defined()))
          fail<ValueError>("it has no output {}", i);
        if (slot != no_slot) at(slot) = std::move(results[i]);
        ++i;
      }
    } catch (const Error& error) {
      rethrow_at<ShapeError, DtypeError, IndexError, ValueError>(step.label, error);
      throw;
    }
    for (const int slot : step.freed) at(slot) = Variable();
  }
}

Variables Frame::run(const Body& body, VariableSpan inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) slots[static_cast<std::size_t>(body.inputs[i])] = inputs[i];
  run(body.steps);
  Variables outputs;
  for (const int slot : body.outputs) outputs.push_back(slots[static_cast<std::size_t>(slot)]);
  return outputs;
}

bool FoldCache::Snapshot::is_current(const std::vector<Variable>& members) const {
  return std::ranges::all_of(sources, [&](const Source& source) {
    const Array& now = members[source.member].array();
    const Storage& storage = storage_of(now);
    if (handle_of(now) != handle_of(source.array) || storage.version() != source.version || storage.is_exposed())
      return false;
    if (thread_context.recording != nullptr) thread_context.recording->expect_unchanged(now);
    return true;
  });
}

void FoldCache::clear() {
  const std::scoped_lock lock(mutex_);
  constants_.clear();
  weights_.clear();
}

Frame FoldCache::start(const Network& network, const Program& program, const std::vector<Variable>& members,
                       const Placement& placement) {
  const F::WithoutAutocast exact;
  // Puts the weights, or else the other stored tensors, into the frame, and runs the tier that depends on them.
  const auto with_tier = [&](Frame frame, bool of_weights) {
    Snapshot snapshot{{}, std::move(frame)};
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Stored& tensor = network.stored[i];
      if (is_weight(tensor) != of_weights) continue;
      const Array& array = tensor.role == Role::constant ? tensor.array : members[i].array();
      if (tensor.is_built_in && !have_same_bits(array, tensor.array))
        fail<ValueError>("'{}' has changed, but it is a constant of a fused layer", displayable(tensor.name));
      if (tensor.role != Role::constant) snapshot.sources.push_back({i, array, storage_of(array).version()});
      snapshot.frame.slots[i] = of_weights ? members[i] : Variable(array.to(Device()));
    }
    snapshot.frame.run(of_weights ? program.of_weights : program.of_constants);
    return snapshot;
  };

  std::unique_lock lock(mutex_);
  std::shared_ptr<const Snapshot>& constants = constants_[&program];
  std::shared_ptr<const Snapshot>& weights = weights_[&program];
  // An exporter must see the same steps in each run.
  if (!constants || !constants->is_current(members) || !F::may_fuse_layers()) {
    weights.reset();
    constants = std::make_shared<Snapshot>(with_tier({std::vector<Variable>(program.slot_count), placement}, false));
  }
  // A graph and an exporter must see how the weights are used.
  const bool is_seen =
      (records_graph() && std::ranges::any_of(members, &Variable::requires_grad)) || !F::may_fuse_layers();
  if (is_seen || program.of_weights.empty()) {
    Frame frame = constants->frame;
    lock.unlock();
    return with_tier(std::move(frame), true).frame;
  }
  if (!weights || !weights->is_current(members)) {
    weights.reset();
    weights = std::make_shared<Snapshot>(with_tier(constants->frame, true));
  }
  return weights->frame;
}

}  // namespace catena::detail::importer
