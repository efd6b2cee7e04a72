#pragma once

#include <catena/links/link.hpp>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace catena {

namespace detail {
std::string describe_link(const Link& link, const std::function<void()>& run);
}

/// A table of a model's links, with the shapes and numbers of their parameters.
inline std::string describe(const Link& link) { return detail::describe_link(link, {}); }
std::ostream& operator<<(std::ostream& out, const Link& link);

/// The same with the shapes of their outputs. It runs a clone on the inputs, in evaluation mode, so that lazy sizes
/// show and the model stays as it is.
template <std::derived_from<Link> Model, class... Inputs>
  requires(sizeof...(Inputs) > 0)
std::string describe(const Model& model, const Inputs&... inputs) {
  Model twin = clone(model, CloneMode::share);
  return detail::describe_link(twin, [&] { static_cast<void>(twin(inputs...)); });
}

/// For `to_dot`.
struct DotOptions {
  /// The parameters of these links are labelled with the given name and their paths.
  std::vector<std::pair<std::string, const Link*>> links = {};
  /// Or else from top to bottom.
  bool left_to_right = false;
};

/// The graph that leads to `outputs`, in Graphviz's language. A variable between two functions shows as an arrow with
/// its shape, unless it has a name.
std::string to_dot(VariableSpan outputs, const DotOptions& options = {});

}  // namespace catena
