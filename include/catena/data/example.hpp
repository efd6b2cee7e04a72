#pragma once

#include <catena/core/creation.hpp>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

namespace catena {

/// One value of an example: an array, a vector or a number. Numbers keep their C++ type's dtype.
class Field {
 public:
  Field(Array array) noexcept : array_(std::move(array)) {}
  template <class T>
  Field(const std::vector<T>& values) : array_(make_array(values)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Field(Number value) {
    constexpr bool lacks_dtype = std::is_unsigned_v<Number> && sizeof(Number) > 1;
    array_ = full({}, value, dtype_of<std::conditional_t<lacks_dtype, std::int64_t, Number>>);
  }

  /// The value as an array.
  const Array& array() const noexcept { return array_; }

 private:
  Array array_;
};

/// The arrays of one example, by position or by name: `{image, label}`, a tuple, a map, or a single value.
class Example {
 public:
  Example() = default;
  Example(std::initializer_list<Field> fields);
  template <std::convertible_to<Field> T>
  Example(const T& value) : Example({Field(value)}) {}
  template <class... T>
  Example(const std::tuple<T...>& values)
      : Example(std::apply([](const T&... each) { return Example{Field(each)...}; }, values)) {}
  template <class T, class Order>
  Example(const std::map<std::string, T, Order>& values) {
    for (const auto& [name, value] : values) add(name, value);
  }

  /// The fields of one example all have names, or none has.
  void add(const Field& field);
  void add(std::string name, const Field& field);
  /// Replaces a field.
  void set(int position, const Field& field) { const_cast<Array&>((*this)[position]) = field.array(); }
  void set(std::string_view name, const Field& field) { const_cast<Array&>((*this)[name]) = field.array(); }

  /// The number of fields.
  int size() const noexcept { return arrays_.size(); }
  /// Whether they have names.
  bool is_named() const noexcept { return !names_.empty(); }
  /// The fields in order.
  const Arrays& arrays() const noexcept { return arrays_; }
  /// Their names, if they have any.
  const std::vector<std::string>& names() const noexcept { return names_; }

  /// A negative position counts from the end.
  const Array& operator[](int position) const;
  const Array& operator[](std::string_view name) const;

 private:
  Arrays arrays_;
  std::vector<std::string> names_;
};

/// Several examples, with each field stacked along a new first axis.
using Batch = Example;

}  // namespace catena
