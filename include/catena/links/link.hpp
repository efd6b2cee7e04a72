#pragma once

#include <catena/core/error.hpp>
#include <catena/links/link_hook.hpp>
#include <catena/links/visitor.hpp>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace catena {

class Reporter;

namespace links {}
namespace L = links;

/// A non-owning reference to a link. It follows the link through `std::move`, and detects its destruction.
class LinkRef {
 public:
  LinkRef(Link& link);

  /// Returns the link. Throws a ValueError if it was destroyed.
  Link& get() const;
  /// Returns the link, or null if it was destroyed.
  Link* find() const noexcept { return anchor_ ? *anchor_ : nullptr; }

 private:
  std::shared_ptr<Link*> anchor_;
};

/// Options for `Link::params` and `Link::namedparams`.
struct ParamsOptions {
  /// Whether lazy parameters that have no array yet are listed.
  bool include_uninit = true;
  /// The framework whose numbering of a Sequential's layers the paths use.
  Naming naming = Naming::catena;
};

/// A layer or a whole model: it holds parameters, other state and child links, and has a `forward` method that
/// `operator()` calls. The methods that list parameters or links follow the order of `visit`, and list a tied object
/// once.
///
///     struct MLP : Chain {
///       L::Linear l1{100}, l2{10};
///       Variable forward(const Variable& x) { return l2(F::relu(l1(x))); }
///       CATENA_MEMBERS(l1, l2)
///     };
class Link : public DeviceResident {
 public:
  Link() = default;
  /// Throws a ValueError, because a copy would silently share all parameters. Use `clone` or `std::move`.
  Link(const Link& other);
  Link& operator=(const Link&) = delete;
  Link(Link&& other) noexcept;
  Link& operator=(Link&& other) noexcept;
  ~Link() override;

  ///@{
  /// Moves the link to a device or casts it to a dtype, as `DeviceResident::to` does, and returns it.
  Link& to(const Device& device) { return static_cast<Link&>(DeviceResident::to(device)); }
  Link& to(Dtype dtype) { return static_cast<Link&>(DeviceResident::to(dtype)); }
  Link& to(const Device& device, Dtype dtype) { return static_cast<Link&>(DeviceResident::to(device, dtype)); }
  Link& to(const Array& like) { return static_cast<Link&>(DeviceResident::to(like)); }
  Link& to_cpu() { return static_cast<Link&>(DeviceResident::to_cpu()); }
  Link& to_gpu(int number = 0) { return static_cast<Link&>(DeviceResident::to_gpu(number)); }
  ///@}

  /// Returns the parameters of this link and of all its descendants.
  std::vector<Parameter> params(const ParamsOptions& options = {}) const;
  /// Returns the parameters of this link and of all its descendants, each with its path, such as "/l1/W".
  std::vector<std::pair<std::string, Parameter>> namedparams(const ParamsOptions& options = {}) const;
  /// Returns the persistent arrays with their paths: those that are saved but not trained, such as running statistics.
  std::vector<std::pair<std::string, Array>> namedpersistents() const;
  /// The number of elements in the initialized parameters.
  std::int64_t count_params() const;

  /// Returns this link, with the path "/", and all its descendants with their paths.
  std::vector<std::pair<std::string, Link*>> namedlinks();
  /// Returns this link and all its descendants.
  std::vector<Link*> links();
  /// Returns the direct children of this link.
  std::vector<Link*> children();

  /// Drops the gradients of all parameters.
  void cleargrads() const;
  /// Freezes all parameters.
  void freeze() const;
  /// Makes all parameters trainable again.
  void unfreeze() const;

  /// Copies the values of the parameters and persistent arrays from `source`, which must have the same paths and shapes
  /// and may be on any device. Lazy members take their shapes from it. If it throws, nothing has changed.
  void copyparams(const Link& source);
  /// Polyak averaging: sets each floating-point parameter and persistent array to `(1 - tau) * own + tau * source`, for
  /// `tau` in [0, 1]. Integer arrays and lazy members are copied, as by `copyparams`.
  void soft_update(const Link& source, double tau);

  /// Adds the gradients of `source`, a link of the same structure on any device, to this link's. Frozen parameters are
  /// skipped.
  void addgrads(const Link& source);

  /// Attaches a hook, which is then moved, cloned and saved with the link, and returns it. `name` defaults to the
  /// hook's class name, and must be unique in this link. Hooks run in the order of attachment, after those of any
  /// LinkHookScope.
  template <std::derived_from<LinkHook> Hook>
  Hook& add_hook(Hook hook, std::string name = {}) {
    const auto own = std::make_shared<Hook>(std::move(hook));
    attach({std::move(name), own, [](const LinkHook& original) -> std::shared_ptr<LinkHook> {
              return std::make_shared<Hook>(static_cast<const Hook&>(original));
            }});
    return *own;
  }
  /// Returns the attached hook of that name, or null.
  LinkHook* find_hook(std::string_view name) const;
  /// Detaches the hook of that name.
  void remove_hook(std::string_view name);

  /// Registers this link with `reporter` as `name`, and each descendant as `name` plus its path. These names become the
  /// prefixes of the keys that the links `report`.
  void add_observers(Reporter& reporter, const std::string& name);

 protected:
  /// Returns `weight` as transformed by this link's hooks, such as SpectralNormalization. A `forward` must read its
  /// weights through this method for such hooks to work.
  Variable hooked(const Parameter& weight);
  /// Returns `y`, the result for the input `x`, as transformed by this link's hooks.
  Variable hooked_output(const Variable& x, Variable y);

 private:
  friend class LinkRef;
  friend class detail::CallScope;

  struct AttachedHook {
    std::string name;
    std::shared_ptr<LinkHook> hook;
    std::shared_ptr<LinkHook> (*copy)(const LinkHook&);
  };

  void attach(AttachedHook attached);
  void visit_attached(Visitor& visitor) final;

  std::vector<AttachedHook> hooks_;

  std::vector<std::shared_ptr<Link*>> anchors_;
};

/// The conventional base of a link that has child links. It adds nothing to Link.
class Chain : public Link {};

/// What a clone's parameters hold. Other arrays, such as running statistics, are shared with `share` and otherwise
/// copied.
enum class CloneMode : std::uint8_t {
  copy,   ///< new parameters with the same values
  share,  ///< new parameters, with gradients of their own, over the same arrays
  init,   ///< new parameters that are initialized afresh
};

namespace detail {

/// Allows Link's copy constructor on this thread, where it would otherwise throw.
class CloneScope {
 public:
  CloneScope() noexcept;
  CloneScope(const CloneScope&) = delete;
  CloneScope& operator=(const CloneScope&) = delete;
  ~CloneScope();

  /// Replaces the parameters and arrays of the shallow `copy` with its own, as `mode` says.
  static void separate(DeviceResident& copy, const DeviceResident& original, CloneMode mode);
};

/// Marks a link as running on this thread.
class CallScope {
 public:
  explicit CallScope(Link& link);
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

  static bool has_hooks(const Link& link) noexcept;
  bool has_hooks() const noexcept { return has_hooks_; }
  /// The lists of variables that the hooks are shown. They are made when they are first asked for.
  LinkCall& call();
  void run_hooks(void (LinkHook::*callback)(const LinkCall&));

 private:
  static void locate(Error& error);

  Link& link_;
  const CallScope* outer_ = nullptr;
  LinkCall* call_ = nullptr;  // owned; a unique_ptr would lengthen every program's compilation
  bool has_hooks_;
};

void collect_variables(Variables& found, const Variable& value);
void collect_variables(Variables& found, const Array& value);

template <class T>
void collect_variables(Variables& found, const T& value) {
  if constexpr (std::is_convertible_v<const T&, Variable>) {
    found.push_back(value);
  } else if constexpr (std::is_convertible_v<const T&, VariableSpan>) {
    for (const Variable& x : VariableSpan(value)) found.push_back(x);
  } else if constexpr (is_instance<T, std::pair> || is_instance<T, std::tuple>) {
    std::apply([&](const auto&... members) { (collect_variables(found, members), ...); }, value);
  }
}

/// Implements a link's `operator()`: marks the link as running, and runs the hooks around `forward`. `args` are
/// the arguments of `forward`, which the hooks are shown.
template <class Forward, class... Args>
decltype(auto) call_link(Link& link, const Forward& forward, const Args&... args) {
  CallScope scope(link);
  if (scope.has_hooks()) {
    (collect_variables(scope.call().inputs, args), ...);
    scope.run_hooks(&LinkHook::forward_preprocess);
  }
  if constexpr (std::is_void_v<decltype(forward())>) {
    forward();
    if (scope.has_hooks()) scope.run_hooks(&LinkHook::forward_postprocess);
  } else {
    decltype(auto) result = forward();
    if (scope.has_hooks()) {
      collect_variables(scope.call().outputs, result);
      scope.run_hooks(&LinkHook::forward_postprocess);
    }
    return result;
  }
}

/// `copy_exactly`, without the cost of compiling a shared_ptr for each class of link.
template <class T>
std::shared_ptr<DeviceResident> copy_resident(const T& object) {
  if constexpr (std::is_copy_constructible_v<T> && !requires { object.weak_from_this(); }) {
    return std::shared_ptr<DeviceResident>(typeid(object) == typeid(T) ? static_cast<DeviceResident*>(new T(object))
                                                                       : nullptr);
  } else {
    return copy_exactly(object);
  }
}

// Delays the search for `forward` until a call, when the class is complete.
template <class... Args, class Self>
Self* when_called(Self* self) noexcept {
  return self;
}

std::string_view next_member_name(std::string_view& names) noexcept;

template <class... Members>
void visit_members([[maybe_unused]] Visitor& visitor, [[maybe_unused]] std::string_view names, Members&... members) {
  (visitor(next_member_name(names), members), ...);
}

}  // namespace detail

/// Returns a deep copy of a model, with the same structure, tied weights and device, but no gradients. `mode` says what
/// its parameters hold. Lazy parameters stay lazy, and are later initialized independently of the original's. Throws a
/// ValueError if T is only a base of the object's class.
template <std::derived_from<DeviceResident> T>
T clone(const T& original, CloneMode mode = CloneMode::copy) {
  const detail::CloneScope scope;
  T copy(original);
  detail::CloneScope::separate(copy, original, mode);
  return copy;
}

}  // namespace catena

/// Generates `operator()` and cloning for a link that writes its own `visit` or inherits one.
#define CATENA_LINK() CATENA_DETAIL_COPY() CATENA_DETAIL_CALL()

/// The part of CATENA_LINK that generates cloning. Each level of macros would lengthen a compiler's messages, so those
/// below use the parts directly.
#define CATENA_DETAIL_COPY()                                               \
  std::shared_ptr<::catena::DeviceResident> catena_copy() const override { \
    return ::catena::detail::copy_resident(*this);                         \
  }

/// CATENA_LINK for Catena's own links. The library has their `catena_copy`, so that no program needs to compile it.
#define CATENA_DETAIL_LINK()                                              \
  std::shared_ptr<::catena::DeviceResident> catena_copy() const override; \
  CATENA_DETAIL_CALL()

/// The part of CATENA_LINK that generates `operator()`.
#define CATENA_DETAIL_CALL()                                                                                     \
  const std::type_info* catena_class() const override { return &typeid(std::remove_pointer_t<decltype(this)>); } \
  template <class... CatenaArgs>                                                                                 \
  auto operator()(CatenaArgs&&... catena_args)                                                                   \
      ->decltype(::catena::detail::when_called<CatenaArgs...>(this)->forward(                                    \
          std::forward<CatenaArgs>(catena_args)...)) {                                                           \
    auto* const catena_self = ::catena::detail::when_called<CatenaArgs...>(this);                                \
    return ::catena::detail::call_link(                                                                          \
        *catena_self,                                                                                            \
        [&]() -> decltype(auto) { return catena_self->forward(std::forward<CatenaArgs>(catena_args)...); },      \
        catena_args...);                                                                                         \
  }

/// Lists a link's members under their C++ names, and generates `visit`, `operator()` and cloning. The class cannot be
/// local to a function, because the macro declares a member template.
#define CATENA_MEMBERS(...)                                                                   \
  void visit(::catena::Visitor& catena_visitor) override {                                    \
    ::catena::detail::visit_members(catena_visitor, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__); \
  }                                                                                           \
  CATENA_DETAIL_COPY() CATENA_DETAIL_CALL()

/// CATENA_MEMBERS for a link that derives from `Base` and adds members to those that `Base` lists.
#define CATENA_MEMBERS_WITH_BASE(Base, ...)                                     \
  void visit(::catena::Visitor& catena_visitor) override {                      \
    Base::visit(catena_visitor);                                                \
    ::catena::detail::visit_members(catena_visitor, #__VA_ARGS__, __VA_ARGS__); \
  }                                                                             \
  CATENA_DETAIL_COPY() CATENA_DETAIL_CALL()
