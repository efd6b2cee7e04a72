#include <catena/autograd/detail/observer.hpp>
#include <catena/links/describe.hpp>
#include <catena/training/dump_graph.hpp>
#include <catena/training/trainer.hpp>

#include "base/path.hpp"
#include "platform/whole_file.hpp"

namespace catena::extensions {

DumpGraph::DumpGraph(DumpGraphOptions options) : options_(std::move(options)) {}

// The step may free its graph, so the graph is drawn when backward begins.
class DumpGraph::Capture final : public detail::Observer {
 public:
  Capture(Updater& updater, int pass) : updater_(updater), passes_to_skip_(pass) {}

  void on_backward(const Variable& root) override {
    if (passes_to_skip_-- != 0) return;
    DotOptions options;
    for (const std::string& name : updater_.optimizer_names())
      options.links.emplace_back(name, &updater_.optimizer(name).target());
    dot = to_dot({root}, options);
  }

  std::string dot;

 private:
  Updater& updater_;
  std::int64_t passes_to_skip_;
};

void DumpGraph::initialize(Trainer& trainer) { capture_ = std::make_shared<Capture>(trainer.updater(), options_.pass); }

void DumpGraph::operator()(Trainer& trainer) {
  if (!capture_ || capture_->dot.empty()) return;
  detail::write_whole_file(detail::joined_path(trainer.out(), options_.filename), std::exchange(capture_, {})->dot);
}

}  // namespace catena::extensions
