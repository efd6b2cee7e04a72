// Parses Python's pickles, protocols 2 to 5, into inert values. Where Python would import a name or call it, the value
// only records that name or call.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "platform/file.hpp"

namespace catena::detail {

inline constexpr std::int64_t longest_pickle = 256 << 20;
inline constexpr std::size_t most_pickled_values = 2'000'000;

struct Pickled {
  enum class Kind : std::uint8_t {
    none,
    boolean,
    integer,
    real,
    text,
    sequence,  ///< a tuple or a list
    dict,
    global,     ///< the name of a class, a function or a constant
    call,       ///< the result of a call, which may have had items and a state set on it since
    reference,  ///< a persistent id, which is the only argument
    opaque,     ///< bytes, a set, or an integer of more than 64 bits
  };

  Kind kind;
  std::int64_t integer = 0;
  double real = 0;
  /// The text; the module and name of a global or of a call's callee, such as "torch.float32"; or what an opaque is.
  std::string text = {};
  /// The elements of a sequence, or the arguments of a call.
  std::vector<const Pickled*> elements = {};
  /// The keys and values, in turn, of a dict or of an object that is filled like one.
  std::vector<const Pickled*> items = {};
  const Pickled* state = nullptr;
};

/// Owns the values of the pickles that it parses. They may be shared, and may form cycles.
class Unpickler {
 public:
  /// Reads one pickle, and no byte beyond it. `available` is the number of bytes that `read` has left, and is lowered
  /// by those that it took.
  const Pickled& parse(const ReadBytes& read, std::int64_t& available);
  const std::deque<Pickled>& values() const noexcept { return values_; }

 private:
  std::deque<Pickled> values_;
};

}  // namespace catena::detail
