#pragma once

#include <catena/core/serializer.hpp>
#include <catena/links/device_resident.hpp>
#include <catena/links/parameter.hpp>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>

namespace catena {

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

/// Returns a copy of `object`, or null if it cannot be copied or its dynamic type is not exactly T.
template <class T>
std::shared_ptr<T> copy_exactly(const T& object) {
  if constexpr (std::is_copy_constructible_v<T>) {
    if (typeid(object) == typeid(T)) return std::make_shared<T>(object);
  }
  return nullptr;
}

}  // namespace detail

/// The argument of `visit`, which a link calls as `visitor(name, member)` for each member. A member is a Parameter, an
/// Array, a Variable, a number, a string, a link or another DeviceResident, anything with a `serialize` method, or an
/// optional, shared_ptr, vector or map of those.
///
///     void visit(Visitor& visitor) override {
///       visitor("W", W);
///       visitor.transient("cache", cache);
///     }
class Visitor {
 public:
  explicit Visitor(Naming naming = Naming::catena) noexcept : naming_(naming) {}
  Visitor(const Visitor&) = delete;
  Visitor& operator=(const Visitor&) = delete;
  virtual ~Visitor() = default;

  /// The naming convention that member names should follow. It is `Naming::catena` unless another framework's names
  /// were asked for, as when its files are saved or loaded.
  Naming naming() const noexcept { return naming_; }

  /// Lists a member that is moved, cloned, saved and loaded with the model.
  template <class T>
  void operator()(std::string_view name, T& member) {
    const Step step(*this, name, false);
    dispatch(member);
  }

  /// Lists a member that moves with the model but is never saved, such as a cache.
  template <class T>
  void transient(std::string_view name, T& member) {
    const Step step(*this, name, true);
    dispatch(member);
  }

  /// Lists state that one time step hands to the next, such as a recurrent cell's. It is treated as `transient`, except
  /// that a trainer's snapshot holds it.
  void carried(std::string_view name, Variable& member) {
    const Step step(*this, name, true);
    on_carried(member);
  }

  /// Lists an array that is summed or averaged over many steps, such as running statistics. It is saved like any other
  /// member, but stays float32 when the model is cast to 16 bits, where small changes would be rounded away.
  void accumulated(std::string_view name, Array& member) {
    const Step step(*this, name, false);
    levels_.back().is_accumulated = true;
    on_array(member);
  }

  /// Lists an array that keeps its dtype when the model is cast, such as the scales of quantized weights.
  void fixed(std::string_view name, Array& member) {
    const Step step(*this, name, false);
    levels_.back().is_fixed = true;
    on_array(member);
  }

 protected:
  /// A type-erased member that is only saved and loaded: a number, a string or an object with `serialize`.
  struct Value {
    /// The address of the member.
    void* address;
    /// Saves or loads the member at `address` under `key`.
    void (*exchange)(const Serializer& serializer, std::string_view key, void* address);
  };

  ///@{
  /// The callback for each kind of member. A subclass overrides the ones that it needs.
  virtual void on_parameter(Parameter& /*parameter*/) {}
  virtual void on_array(Array& /*array*/) {}
  virtual void on_variable(Variable& /*variable*/) {}
  virtual void on_carried(Variable& variable) { dispatch_variable(variable); }
  virtual void on_value(const Value& /*value*/) {}
  ///@}
  /// The callback for a link or another DeviceResident. Call `resident.visit(*this)` to descend into its members.
  virtual void on_resident(DeviceResident& resident) = 0;
  /// A visitor that clones returns the slot for the copy of an object held by shared_ptr, so that a shared object is
  /// copied once. Other visitors return null.
  virtual std::shared_ptr<void>* copy_slot(const void* /*original*/) { return nullptr; }

  /// The path from the root to the current member, such as "/l1/W".
  std::string path() const;
  /// Whether the current member is left out of a model's file.
  bool is_transient() const noexcept { return !levels_.empty() && levels_.back().is_transient; }
  /// Whether the current member keeps its dtype.
  bool is_fixed() const noexcept { return !levels_.empty() && levels_.back().is_fixed; }
  /// The dtype that the current floating-point member has in a model of `dtype`.
  Dtype member_dtype(Dtype dtype) const noexcept {
    return !levels_.empty() && levels_.back().is_accumulated && dtype != Dtype::float64 ? Dtype::float32 : dtype;
  }

 private:
  struct Level {
    std::string_view name;
    bool is_transient;
    bool is_accumulated = false;
    bool is_fixed = false;
  };

  class Step {
   public:
    Step(Visitor& visitor, std::string_view name, bool transient);
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() { visitor_.levels_.pop_back(); }

   private:
    Visitor& visitor_;
  };

  template <class T>
  void dispatch(T& member) {
    static_assert(!std::is_const_v<T>, "a member that is moved and loaded cannot be const");
    if constexpr (std::is_same_v<T, Parameter>) {
      if (!member.is_none()) on_parameter(member);
    } else if constexpr (std::is_same_v<T, Variable>) {
      dispatch_variable(member);
    } else if constexpr (std::is_same_v<T, Array>) {
      on_array(member);
    } else if constexpr (std::derived_from<T, DeviceResident>) {
      on_resident(member);
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || Serializable<T>) {
      on_value(
          {&member, [](const Serializer& s, std::string_view key, void* value) { s(key, *static_cast<T*>(value)); }});
    } else if constexpr (detail::is_instance<T, std::optional>) {
      if (member) dispatch(*member);
    } else if constexpr (detail::is_instance<T, std::shared_ptr>) {
      if (member) dispatch(*redirect(member));
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (auto& [key, item] : member) (*this)(key_name(key), item);
    } else if constexpr (requires { *member.begin(); }) {
      for (std::size_t index = 0; auto& item : member) (*this)(std::to_string(index++), item);
    } else {
      static_assert(
          std::is_void_v<T>,
          "a member must be a Parameter, Array, Variable, number, string, link, DeviceResident or serializable "
          "object, or an optional, shared_ptr, vector or map of those");
    }
  }

  template <class Key>
  static decltype(auto) key_name(const Key& key) {
    if constexpr (std::is_integral_v<Key>) {
      return std::to_string(key);
    } else {
      return key;
    }
  }

  // While cloning, points `member` at the one copy of its object.
  template <class T>
  std::shared_ptr<T>& redirect(std::shared_ptr<T>& member) {
    using Stored = std::conditional_t<std::derived_from<T, DeviceResident>, DeviceResident, T>;
    std::shared_ptr<void>* slot = copy_slot(static_cast<const Stored*>(member.get()));
    if (slot == nullptr) return member;
    if (*slot == nullptr) {
      std::shared_ptr<Stored> copy;
      if constexpr (std::derived_from<T, DeviceResident>) copy = member->catena_copy();
      if (copy == nullptr) copy = detail::copy_exactly(*member);
      if (copy == nullptr) throw_not_copyable();
      *slot = copy;
      *copy_slot(copy.get()) = copy;
    }
    return member = std::static_pointer_cast<T>(std::static_pointer_cast<Stored>(*slot));
  }

  void dispatch_variable(Variable& variable);
  [[noreturn]] void throw_not_copyable() const;

  Naming naming_;
  detail::SmallVector<Level, 8> levels_;
};

}  // namespace catena
