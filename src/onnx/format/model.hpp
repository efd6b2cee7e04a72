#pragma once

#include <catena/core/array.hpp>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace catena::detail::exporter {

/// The name of a value in the graph. An empty name stands for an optional input that is left out.
using Name = std::string;

struct Attribute {
  const char* name;
  std::variant<std::int64_t, double, Ints, std::string_view> value;
};

/// The size of an axis, or a symbolic name for a size that is not fixed.
using Dimension = std::variant<std::int64_t, std::string>;

std::int64_t type_code(Dtype dtype);

/// An ONNX model under construction. This class knows the file format, but not what the operators mean.
class Model {
 public:
  /// Reserves and returns `wanted`, with a number appended if that name is taken.
  Name unique_name(const std::string& wanted);

  void add_input(const Name& name, Dtype dtype, const std::vector<Dimension>& shape);
  void add_output(const Name& name, Dtype dtype, const std::vector<Dimension>& shape);
  /// Stores a parameter under that name, or a constant if the name is empty.
  Name add_initializer(const std::string& wanted_name, const Array& array);
  void add_node(std::string_view op_type, const std::vector<Name>& inputs, const std::vector<Name>& outputs,
                const std::vector<Attribute>& attributes);

  void write(const std::string& path) const;

 private:
  struct Initializer {
    /// Encodes it up to where its elements start.
    std::string start() const;

    Name name;
    Array array;
    bool is_constant;
  };

  std::map<std::string, int> names_;  // each name in use, with the last number appended to it
  std::string graph_;                 // the fields of a GraphProto, except the initializers
  std::vector<Initializer> initializers_;
};

}  // namespace catena::detail::exporter
