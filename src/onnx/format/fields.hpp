// The numbers of the fields in onnx.proto.
#pragma once

#include <cstdint>
#include <string_view>

namespace catena::detail::onnx_fields {

using Field = std::uint32_t;

namespace model_field {
inline constexpr Field ir_version = 1, producer_name = 2, producer_version = 3, graph = 7, opset_import = 8,
                       functions = 25, opset_domain = 1, opset_version = 2;
}
namespace function_field {
inline constexpr Field name = 1, input = 4, output = 5, node = 7, opset_import = 9, domain = 10, attribute_proto = 11,
                       overload = 13;
}
namespace graph_field {
inline constexpr Field node = 1, name = 2, initializer = 5, input = 11, output = 12, value_info = 13,
                       sparse_initializer = 15, sparse_values = 1;
}
namespace node_field {
inline constexpr Field input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7, overload = 8;
}
namespace attribute_field {
inline constexpr Field name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, strings = 9, type = 20,
                       ref_attr_name = 21;
inline constexpr std::int64_t float_type = 1, int_type = 2, string_type = 3, tensor_type = 4, graph_type = 5,
                              floats_type = 6, ints_type = 7, strings_type = 8;
}  // namespace attribute_field
namespace tensor_field {
inline constexpr Field dims = 1, data_type = 2, segment = 3, float_data = 4, int32_data = 5, int64_data = 7, name = 8,
                       raw_data = 9, double_data = 10, doc_string = 12, external_data = 13, data_location = 14,
                       entry_key = 1, entry_value = 2;
}
namespace value_field {
inline constexpr Field name = 1, type = 2, tensor_type = 1, elem_type = 1, shape = 2, dim = 1, dim_value = 1,
                       dim_param = 2, denotation = 6;
}

/// ONNX does not say which initializers are trained. The exporter gives the others this documentation.
inline constexpr std::string_view constant_remark = "a constant, not a parameter";

}  // namespace catena::detail::onnx_fields
