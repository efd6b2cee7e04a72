#pragma once

#include <catena/links/link.hpp>
#include <functional>
#include <memory>
#include <vector>

namespace catena {

/// A list of child links of any types, named "0", "1" and so on. For links of one type, a `std::vector` member is
/// simpler.
class ChainList : public Link {
 public:
  ChainList() = default;
  template <class... Links>
    requires(sizeof...(Links) > 1 || !(std::derived_from<std::remove_cvref_t<Links>, ChainList> && ...))
  explicit ChainList(Links&&... links) {
    (append(std::forward<Links>(links)), ...);
  }

  /// Takes ownership of a link, and returns a reference to it. The link inherits the device and the dtype that this
  /// list was moved to, unless it was moved itself.
  template <std::derived_from<Link> T>
  T& append(T link) {
    return append(std::make_shared<T>(std::move(link)));
  }
  /// Appends a link whose ownership is shared, such as one that is also used elsewhere in the model.
  template <std::derived_from<Link> T>
  T& append(const std::shared_ptr<T>& link) {
    Caller caller = nullptr;
    if constexpr (std::is_invocable_r_v<Variable, T&, const Variable&>) {
      caller = [](Link& self, const Variable& x) -> Variable { return static_cast<T&>(self)(x); };
    }
    add(link, caller);
    return *link;
  }

  /// The number of links.
  int size() const noexcept { return static_cast<int>(links_.size()); }
  /// Returns the link at that index. A negative index counts from the end.
  Link& operator[](std::int64_t index) const { return *links_[checked(index)]; }
  /// Returns the link at that index as a T. Throws a ValueError if it has another type.
  template <std::derived_from<Link> T>
  T& get(std::int64_t index) const {
    auto* link = dynamic_cast<T*>(&(*this)[index]);
    if (link == nullptr) throw_wrong_type(index, typeid(T));
    return *link;
  }
  /// Calls the link at that index on x. Throws a ValueError unless that link maps one variable to one variable.
  Variable call(std::int64_t index, const Variable& x) const;

  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  using Caller = Variable (*)(Link&, const Variable&);

  virtual int number_in_files(int index, Naming /*naming*/) const { return index; }
  void add(std::shared_ptr<Link> link, Caller caller);
  std::size_t checked(std::int64_t index) const;
  [[noreturn]] void throw_wrong_type(std::int64_t index, const std::type_info& wanted) const;

  std::vector<std::shared_ptr<Link>> links_;
  std::vector<Caller> callers_;
};

/// A model whose layers, which are links or plain functions of one variable, run one after another. Only the links
/// count for `size`, indices and names.
///
///     Sequential mlp(L::Linear(100), F::relu, L::Linear(10));  // the links are "0" and "1"
class Sequential : public ChainList {
 public:
  Sequential() = default;
  template <class... Layers>
    requires(sizeof...(Layers) > 1 || !(std::derived_from<std::remove_cvref_t<Layers>, Sequential> && ...))
  explicit Sequential(Layers&&... layers) {
    (append(std::forward<Layers>(layers)), ...);
  }

  using ChainList::append;
  template <std::invocable<const Variable&> Layer>
    requires(!std::derived_from<Layer, Link>)
  void append(Layer function) {
    functions_.push_back({size(), std::move(function)});
  }

  /// Passes x through all layers.
  Variable forward(const Variable& x);
  CATENA_DETAIL_LINK()

 private:
  struct PlacedFunction {
    int links_before;
    std::function<Variable(const Variable&)> function;
  };

  int number_in_files(int index, Naming naming) const override;

  std::vector<PlacedFunction> functions_;
};

}  // namespace catena
