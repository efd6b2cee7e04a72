// A slot is a place from which a step may take an array in each call: an argument, a member of a link that the step
// calls, or a variable's gradient. A plan refers to slots and not to their arrays, so it follows whatever they hold.
#pragma once

#include <catena/links/link.hpp>

#include "capture/trace.hpp"

namespace catena::detail::capture {

struct Slot {
  enum class Kind : std::uint8_t { argument, link, parameter, variable, array, gradient };

  /// The array that the slot holds now, or null.
  const ArrayBody* body() const noexcept;
  /// The variable, unless the slot is a plain array, a link or an undefined variable.
  VariableBody* variable() const noexcept;

  Kind kind;
  /// A Variable, an Array, or for a parameter and a gradient the VariableBody. For a link it is the DeviceResident.
  void* address;
};

using Slots = std::vector<Slot>;

/// Appends the link, and all its members and descendants.
void list_members(Link& link, Slots& slots);

/// What a plan expects of a slot.
class Expectation {
 public:
  explicit Expectation(const Slot& slot);

  bool holds(const Slot& slot) const noexcept;

 private:
  struct Marks {
    static Marks of(const Slot& slot) noexcept;
    bool operator==(const Marks&) const = default;

    Slot::Kind kind;
    const void* identity = nullptr;  // of a parameter or a link
    double number = 0;               // a gradient's loss scale, or a link's revision
    bool requires_grad = false;
    bool is_exposed = false;
    bool is_read_only = false;
    bool is_exclusive = false;  // only a gradient's matters
  };

  Marks marks_;
  std::optional<Layout> layout_;
};

/// A storage over memory that belongs to another, which it keeps alive.
Ref<Storage> storage_within(Ref<Storage> whole, void* data, std::int64_t bytes);

/// Returns a variable that has the array, and whose backward pass throws, since its graph was not kept.
Variable with_lost_graph(Array array);

}  // namespace catena::detail::capture
