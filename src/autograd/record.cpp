#include "autograd/record.hpp"

#include "core/fail.hpp"

namespace catena::detail {

Arrays RecordedFunction::forward(const Arrays& /*inputs*/) {
  fail<ValueError>("{}: a built-in function cannot be run again through its node", label_);
}

Variable connect(FunctionNode* fresh, Inputs inputs, Array y, Retain retain) {
  auto function = Ref<FunctionNode>::adopt(fresh);
  Graph::connect_inputs(*function, inputs, retain.inputs);
  return Graph::connect_output(std::move(function), std::move(y), retain.outputs);
}

}  // namespace catena::detail
