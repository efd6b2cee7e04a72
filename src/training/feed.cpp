#include "training/feed.hpp"

#include <catena/core/reporter.hpp>

namespace catena {
namespace {

// A model that is split over devices takes its input where its first parameter is.
Device input_device(const Link& model) {
  const std::vector<Parameter> params = model.params();
  return params.empty() ? model.device() : params.front().device();
}

}  // namespace

NamedVariables BatchFunction::by_name(const Batch& batch) {
  NamedVariables named;
  for (const std::string& name : batch.names()) named[name] = batch[name];
  return named;
}

Variable detail::feed(const std::vector<Example>& examples, Link& model, const BatchFunction& function,
                      const BatchOptions& options) {
  const Device device = options.device ? *options.device : input_device(model);
  const Batch batch =
      options.converter ? options.converter(examples, device) : concat_examples(examples, {.device = device});
  const ReportScope* scope = ReportScope::current();
  // Each time, because links can be added and moved in memory.
  if (scope != nullptr) model.add_observers(scope->reporter(), "main");
  Variable result = function(batch);
  if (scope != nullptr && result.defined() && result.size() == 1 && !scope->observation().contains("main/loss")) {
    report("main/loss", result.array());
  }
  return result;
}

}  // namespace catena
