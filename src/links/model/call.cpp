// What happens before and after a link's `forward`.
#include <catena/core/warning.hpp>
#include <catena/links/detail/call_with.hpp>
#include <map>
#include <set>

#include "array/recording.hpp"
#include "autograd/graph.hpp"
#include "autograd/observed_call.hpp"
#include "base/fail.hpp"
#include "base/first_warning.hpp"
#include "base/registry_lock.hpp"
#include "links/model/parameter_body.hpp"
#include "links/model/walk.hpp"

namespace catena::detail {

/// The outermost link that is running on a thread. It tells hooks the path of each link below it, and warns of
/// parameters that it uses but does not list.
class RunningModel final : public Observer, public Counted {
 public:
  explicit RunningModel(Link& root) : root_(root) {}

  const CallScope* scope = nullptr;  // that of `innermost`
  Link* innermost = nullptr;
  Link* caller = nullptr;  // the link that called `innermost`; null once that has called a link itself

 private:
  // The model's links are listed once for each outermost call, and again only if a link joins the model during that
  // call.
  std::optional<const std::string*> link_path() override {
    if (is_recomputing()) return std::nullopt;
    if (paths_.empty()) list_paths();
    if (Link* parent = std::exchange(caller, nullptr); !paths_.contains(innermost) && paths_.contains(parent)) {
      if (std::ranges::count(parent->children(), innermost) > 0) list_paths();
    }
    const auto found = paths_.find(innermost);
    return found != paths_.end() ? found->second : nullptr;
  }

  void list_paths() {
    static auto* const interned = new std::set<std::string>;  // never freed, because graph nodes point into it
    std::vector<std::pair<std::string, Link*>> links = root_.namedlinks();
    const auto lock = lock_registries();
    for (auto& [path, link] : links) paths_[link] = &*interned->insert(std::move(path)).first;
  }

  void on_recorded(const FunctionNode& /*function*/, std::span<const Variable* const> inputs) override {
    for (const Variable* x : inputs) {
      if (!x->defined() || !handle_of(*x)->is_parameter) continue;
      auto& body = static_cast<ParameterBody&>(*handle_of(*x));
      if (body.checked_for.load(std::memory_order_relaxed) != &root_ && requires_grad(*x) && !is_recomputing())
        check_listed(*x, body);
    }
  }

  // Warns if the model does not list `used`. All listed parameters are marked as checked, so the model is walked once
  // and not once for each parameter.
  void check_listed(const Variable& used, ParameterBody& body) const {
    bool is_listed = false;
    for (const Parameter& listed : root_.params()) {
      body_of(listed).checked_for = &root_;
      is_listed = is_listed || listed.is(used);
    }
    body.checked_for = &root_;
    const bool has_optimizer = std::ranges::any_of(body.followers, [](const auto& state) { return !state.expired(); });
    if (is_listed || has_optimizer || body.warned.exchange(true)) return;
    warn(
        format("{} uses a parameter{} of shape {} that it does not list, so it would never be trained, moved or saved; "
               "add it, or the link that holds it, to CATENA_MEMBERS, or freeze it",
               class_name(typeid(root_)), used.name().empty() ? "" : " '" + used.name() + "'", used.shape()));
  }

  Link& root_;
  std::map<const Link*, const std::string*> paths_;
};

namespace {

// `operator()` is not virtual, so it can only call the `forward` of the class that declared it.
void check_class(const Link& link) {
  const std::type_info* declaring = link.catena_class();
  if (declaring == nullptr || *declaring == typeid(link) || !is_first_warning(typeid(link).name())) return;
  warn(
      format("{0} derives from {1} but has no CATENA_LINK(), so a call runs the forward of {1} and ignores one of its "
             "own, unless that is virtual; add CATENA_LINK() or CATENA_MEMBERS_WITH_BASE to {0}",
             class_name(typeid(link)), class_name(*declaring)));
}

// A child that was added after its parent was moved or cast follows the parent at its first call.
void adopt(Link& parent, Link& child) {
  const Placement target = Residents::inherited(parent, child);
  if (!target.device && !target.dtype) return;
  if (std::ranges::count(parent.links(), &child) > 0) Residents::move(child, target);
}

}  // namespace

bool CallScope::has_hooks(const Link& link) noexcept {
  return !link.hooks_.empty() || thread_context.link_hook != nullptr;
}

CallScope::CallScope(Link& link) : link_(link), has_hooks_(has_hooks(link)) {
  check_class(link);
  if (thread_context.recording != nullptr) thread_context.recording->on_call(link);
  RunningModel*& model = thread_context.running_model;
  if (model == nullptr) {
    model = new RunningModel(link);
    thread_context.locate_error = locate;
  } else {
    adopt(*model->innermost, link);
  }
  model->caller = std::exchange(model->innermost, &link);
  outer_ = std::exchange(model->scope, this);
}

CallScope::~CallScope() {
  delete call_;
  RunningModel*& model = thread_context.running_model;
  if (outer_ == nullptr) {
    thread_context.locate_error = nullptr;
    delete std::exchange(model, nullptr);
    return;
  }
  model->scope = outer_;
  model->innermost = &outer_->link_;
  model->caller = nullptr;
}

// The path starts at the outermost running link that lists the innermost one.
void CallScope::locate(Error& error) try {
  const ScopedValue once(thread_context.locate_error, nullptr);
  const RunningModel* model = thread_context.running_model;
  if (model == nullptr) return;
  for (const CallScope* scope = model->scope->outer_; scope != nullptr; scope = scope->outer_) {
    for (auto& [path, link] : scope->link_.namedlinks()) {
      if (link == model->innermost && link != &scope->link_) set_link_path(error, std::move(path));
    }
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error matters more
}

Placement running_placement() {
  const RunningModel* model = thread_context.running_model;
  return model != nullptr ? Residents::placement(*model->innermost) : Placement();
}

void throw_wrong_arguments(int count, bool named) {
  if (named) fail<ValueError>("the model got {} inputs by name, but has no forward(const NamedVariables&)", count);
  fail<ValueError>("the model got {} inputs, but has no forward that takes that many", count);
}

}  // namespace catena::detail
