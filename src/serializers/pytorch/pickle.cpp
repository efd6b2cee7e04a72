#include "serializers/pytorch/pickle.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace catena::detail {
namespace {

// The opcodes, under the names that Python's pickletools gives them.
enum class Opcode : std::uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop_top = '0',
  pop_mark = '1',
  dup = '2',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  int_line = 'I',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  obj = 'o',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  long4 = 0x8b,
  short_binunicode = 0x8c,
  binunicode8 = 0x8d,
  binbytes8 = 0x8e,
  empty_set = 0x8f,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

// The stack machine that runs one pickle.
class PickleMachine {
 public:
  PickleMachine(std::deque<Pickled>& values, const ReadBytes& read, std::int64_t& available)
      : values_(values), read_(read), available_(available) {}

  const Pickled& run() {
    for (auto code = Opcode(number(1)); code != Opcode::stop; code = Opcode(number(1))) {
      if (!push_scalar(code) && !build_value(code) && !manage_stack(code))
        fail<FileError>("its pickle has the opcode 0x{:02x}, which Catena does not read", static_cast<int>(code));
    }
    return *pop();
  }

 private:
  using Kind = Pickled::Kind;
  using Values = std::vector<const Pickled*>;

  bool push_scalar(Opcode code) {
    using enum Opcode;
    switch (code) {
      case none:
        return push({Kind::none});
      case newtrue:
        return push({Kind::boolean, 1});
      case newfalse:
        return push({Kind::boolean, 0});
      case binint:
        return push_integer(bytes(4));
      case binint1:
        return push({Kind::integer, static_cast<std::int64_t>(number(1))});
      case binint2:
        return push({Kind::integer, static_cast<std::int64_t>(number(2))});
      case long1:
        return push_integer(bytes(number(1)));
      case long4:
        return push_integer(bytes(number(4)));
      case int_line:
        return push_decimal(line());
      case binfloat:
        return push({.kind = Kind::real, .real = std::bit_cast<double>(number(8, std::endian::big))});
      case short_binstring:  // Python 2's strings
      case short_binunicode:
        return push_text(Kind::text, bytes(number(1)));
      case binstring:
      case binunicode:
        return push_text(Kind::text, bytes(number(4)));
      case binunicode8:
        return push_text(Kind::text, bytes(number(8)));
      case short_binbytes:
        return skip_bytes(1);
      case binbytes:
        return skip_bytes(4);
      case binbytes8:
      case bytearray8:
        return skip_bytes(8);
      default:
        return false;
    }
  }

  bool build_value(Opcode code) {
    using enum Opcode;
    switch (code) {
      case empty_list:
      case empty_tuple:
        return push({Kind::sequence});
      case tuple1:
        return push({.kind = Kind::sequence, .elements = pop(1)});
      case tuple2:
        return push({.kind = Kind::sequence, .elements = pop(2)});
      case tuple3:
        return push({.kind = Kind::sequence, .elements = pop(3)});
      case tuple:
        return push({.kind = Kind::sequence, .elements = pop_to_mark()});
      case empty_dict:
        return push({Kind::dict});
      case frozenset:
        pop_to_mark();
        [[fallthrough]];
      case empty_set:
        return push_text(Kind::opaque, "a set");
      case append:
        return extend(&Pickled::elements, pop(1));
      case additems:
      case appends:
        return extend(&Pickled::elements, pop_to_mark());
      case setitem:
        return extend(&Pickled::items, pop(2));
      case setitems:
        return extend(&Pickled::items, pop_to_mark());
      case global:
        return push_global(line());
      case stack_global:
        return push_global(pop(2));
      case newobj_ex:
        pop();
        [[fallthrough]];
      case newobj:
      case reduce:
        return push_call(pop(2));
      case obj:
        return push_instance(pop_to_mark());
      case binpersid:
        return push({.kind = Kind::reference, .elements = pop(1)});
      case build: {
        const Pickled* state = pop();
        top()->state = state;
        return true;
      }
      default:
        return false;
    }
  }

  bool manage_stack(Opcode code) {
    using enum Opcode;
    switch (code) {
      case proto:
        if (const std::uint64_t version = number(1); version < 2 || version > 5)
          fail<FileError>("it has pickle protocol {}, but Catena reads 2 to 5", version);
        break;
      case frame:
        number(8);
        break;
      case mark:
        spend(1);
        marks_.push_back(stack_.size());
        break;
      case pop_top:
        pop();
        break;
      case pop_mark:
        pop_to_mark();
        break;
      case dup:
        push_again(top());
        break;
      case binput:
        remember(number(1));
        break;
      case long_binput:
        remember(number(4));
        break;
      case memoize:
        remember(memo_.size());
        break;
      case binget:
        recall(number(1));
        break;
      case long_binget:
        recall(number(4));
        break;
      default:
        return false;
    }
    return true;
  }

  std::string bytes(std::uint64_t count) {
    if (std::cmp_greater(count, available_)) fail<FileError>("its pickle is cut short");
    available_ -= static_cast<std::int64_t>(count);
    length_ += static_cast<std::int64_t>(count);
    if (length_ > longest_pickle) fail<FileError>("its pickle is longer than the limit of {} bytes", longest_pickle);
    std::string data(count, '\0');
    read_(std::as_writable_bytes(std::span(data)));
    return data;
  }

  std::uint64_t number(std::uint64_t size, std::endian order = std::endian::little) {
    std::string digits = bytes(size);
    if (order == std::endian::little) std::ranges::reverse(digits);
    std::uint64_t value = 0;
    for (const char digit : digits) value = value << 8U | static_cast<std::uint8_t>(digit);
    return value;
  }

  std::string line() {
    std::string text;
    for (std::string next; (next = bytes(1)) != "\n";) text += next;
    return text;
  }

  // Counts what takes memory besides text, so that a short pickle cannot take much of it.
  void spend(std::size_t count) {
    references_ += count;
    if (references_ > 8 * most_pickled_values || values_.size() > most_pickled_values)
      fail<FileError>("its pickle has more than the limit of {} values", most_pickled_values);
  }

  bool push(Pickled value) {
    spend(value.elements.size() + value.text.size() / 16);
    push_again(&values_.emplace_back(std::move(value)));
    return true;
  }
  void push_again(Pickled* value) {
    spend(1);
    stack_.push_back(value);
  }
  bool push_text(Kind kind, std::string text) { return push({.kind = kind, .text = std::move(text)}); }
  bool skip_bytes(std::uint64_t length_size) {
    bytes(number(length_size));
    return push_text(Kind::opaque, "bytes");
  }

  // The digits are little-endian, in two's complement.
  bool push_integer(const std::string& digits) {
    if (digits.size() > 8) return push_text(Kind::opaque, "an integer of more than 64 bits");
    std::int64_t value = !digits.empty() && static_cast<std::uint8_t>(digits.back()) >= 128 ? -1 : 0;
    for (const char digit : std::views::reverse(digits))
      value = static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << 8U | static_cast<std::uint8_t>(digit));
    return push({Kind::integer, value});
  }
  bool push_decimal(const std::string& digits) {
    const std::optional<std::int64_t> value = parse_number<std::int64_t>(digits);
    if (!value) refuse("an integer is misspelled");
    return push({Kind::integer, *value});
  }

  bool push_global(const std::string& module) { return push_text(Kind::global, module + '.' + line()); }
  bool push_global(const Values& parts) { return push_text(Kind::global, parts[0]->text + '.' + parts[1]->text); }
  bool push_call(const Values& parts) {
    const std::string& callee = parts[0]->kind == Kind::global ? parts[0]->text : "callable";
    return push({.kind = Kind::call, .text = callee, .elements = parts[1]->elements});
  }
  bool push_instance(const Values& parts) {
    if (parts.empty()) refuse("an instance has no class");
    return push({.kind = Kind::call, .text = parts[0]->text, .elements = {parts.begin() + 1, parts.end()}});
  }

  bool extend(Values Pickled::* member, const Values& added) {
    if (member == &Pickled::items && added.size() % 2 != 0) refuse("a key has no value");
    Values& values = top()->*member;
    values.insert(values.end(), added.begin(), added.end());
    return true;
  }

  Pickled* top() {
    if (stack_.size() <= (marks_.empty() ? 0 : marks_.back())) refuse("it takes a value from an empty stack");
    return stack_.back();
  }
  const Pickled* pop() { return pop(1)[0]; }
  Values pop(std::size_t count) {
    Values values(count);
    for (; count > 0; stack_.pop_back()) values[--count] = top();
    return values;
  }
  Values pop_to_mark() {
    if (marks_.empty()) refuse("a mark is missing");
    Values values = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  void remember(std::uint64_t slot) {
    spend(1);
    memo_[slot] = top();
  }
  void recall(std::uint64_t slot) {
    const auto found = memo_.find(slot);
    if (found == memo_.end()) refuse("it refers to a value that it has not stored");
    push_again(found->second);
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    fail<FileError>("its pickle is damaged at byte {}: {}", length_, fault);
  }

  std::deque<Pickled>& values_;
  const ReadBytes& read_;
  std::int64_t& available_;
  std::int64_t length_ = 0;
  std::size_t references_ = 0;
  std::vector<Pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, Pickled*> memo_;
};

}  // namespace

const Pickled& Unpickler::parse(const ReadBytes& read, std::int64_t& available) {
  return PickleMachine(values_, read, available).run();
}

}  // namespace catena::detail
