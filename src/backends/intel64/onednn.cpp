#include "backends/intel64/onednn.hpp"

#include <algorithm>
#include <array>
#include <catena/core/threads.hpp>
#include <vector>

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "backends/intel64/api.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "base/immovable.hpp"
#include "kernels/windows/window.hpp"

namespace catena::intel64 {
namespace {

const Api& dnnl() {
  static const Api* const loaded = new Api;
  return *loaded;
}

void check(dnnl_status_t status, std::string_view call) {
  if (status == dnnl_out_of_memory) fail<OutOfMemoryError>("oneDNN: {} ran out of memory", call);
  if (status != dnnl_success) fail<DeviceError>("oneDNN: {} failed with {}", call, dnnl().dnnl_status2str(status));
}

// Calls `create(&handle, arguments...)` and owns the result. Returns null if oneDNN does not implement the case.
template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> make(dnnl_status_t (*destroy)(Object*), Create create, Arguments... arguments) {
  Object* handle = nullptr;
  const dnnl_status_t status = create(&handle, arguments...);
  if (status == dnnl_unimplemented) return nullptr;
  check(status, "creating an object");
  return {handle, destroy};
}

// oneDNN's code for an instruction set includes the bits of all the sets that it extends.
bool may_use(unsigned instructions) {
  return (static_cast<unsigned>(dnnl().dnnl_get_effective_cpu_isa()) & instructions) == instructions;
}

dnnl_engine_t engine() {
  static dnnl_engine* const only = [] {
    dnnl_engine_t created = nullptr;
    check(dnnl().dnnl_engine_create(&created, dnnl_cpu, 0), "dnnl_engine_create");
    return created;
  }();
  return only;
}

// Makes oneDNN use Catena's number of threads, and restores the calling thread's OpenMP setting at the end of the
// scope.
class ThreadScope : detail::Immovable {
 public:
  ThreadScope() : previous_(dnnl().omp_get_max_threads != nullptr ? dnnl().omp_get_max_threads() : 0) {
    if (previous_ > 0) dnnl().omp_set_num_threads(get_num_threads());
  }
  ~ThreadScope() {
    if (previous_ > 0) dnnl().omp_set_num_threads(previous_);
  }

 private:
  int previous_;
};

using Dims = std::array<dnnl_dim_t, DNNL_MAX_NDIMS>;

Dims dims_of(const Ints& values) {
  Dims dims{};
  std::ranges::copy(values, dims.begin());
  return dims;
}

// Working memory comes from Catena's allocator, where it is counted and reused.
std::shared_ptr<dnnl_primitive_attr> attributes(bool accumulate = false) {
  auto all = make(dnnl().dnnl_primitive_attr_destroy, dnnl().dnnl_primitive_attr_create);
  check(dnnl().dnnl_primitive_attr_set_scratchpad_mode(all.get(), dnnl_scratchpad_mode_user), "setting the scratchpad");
  if (!accumulate) return all;
  const auto after = make(dnnl().dnnl_post_ops_destroy, dnnl().dnnl_post_ops_create);
#if DNNL_VERSION_MAJOR >= 3
  check(dnnl().dnnl_post_ops_append_sum(after.get(), 1, 0, dnnl_data_type_undef), "dnnl_post_ops_append_sum");
#else
  check(dnnl().dnnl_post_ops_append_sum(after.get(), 1), "dnnl_post_ops_append_sum");
#endif
  check(dnnl().dnnl_primitive_attr_set_post_ops(all.get(), after.get()), "dnnl_primitive_attr_set_post_ops");
  return all;
}

// Version 2 describes an operation first, and version 3 goes straight to its primitive descriptor.
#if DNNL_VERSION_MAJOR >= 3
#define CATENA_DESCRIBE(old_name, name, attributes, ...) \
  make(dnnl().dnnl_primitive_desc_destroy, dnnl().name, engine(), __VA_ARGS__, attributes)
#define CATENA_DESCRIBE_BACKWARD(old_name, name, hint, attributes, ...) \
  make(dnnl().dnnl_primitive_desc_destroy, dnnl().name, engine(), __VA_ARGS__, hint, attributes)
#else
template <class Operation, class... Parameters, class... Arguments>
std::shared_ptr<dnnl_primitive_desc> describe(dnnl_status_t (*init)(Operation*, Parameters...),
                                              const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t settings,
                                              Arguments... arguments) {
  Operation operation{};
  const dnnl_status_t status = init(&operation, arguments...);
  if (status == dnnl_unimplemented) return nullptr;
  check(status, "describing an operation");
  return make(dnnl().dnnl_primitive_desc_destroy, dnnl().dnnl_primitive_desc_create, &operation, settings, engine(),
              hint);
}
#define CATENA_DESCRIBE(old_name, name, attributes, ...) describe(dnnl().old_name, nullptr, attributes, __VA_ARGS__)
#define CATENA_DESCRIBE_BACKWARD(old_name, name, hint, attributes, ...) \
  describe(dnnl().old_name, hint, attributes, __VA_ARGS__)
#endif

Layout::Handle layout_for(const dnnl_primitive_desc* descriptor, int role) {
  return dnnl().dnnl_primitive_desc_query_md(descriptor, dnnl_query_exec_arg_md, role);
}

struct Bound {
  int role;
  Array memory;
};

Array buffer_for(Layout::Handle layout) {
  return allocate({dnnl().dnnl_memory_desc_get_size(layout)}, Dtype::uint8, Device());
}

void execute(const dnnl_primitive_desc* descriptor, std::vector<Bound> arguments) {
  const Layout::Handle scratchpad = layout_for(descriptor, DNNL_ARG_SCRATCHPAD);
  if (dnnl().dnnl_memory_desc_get_size(scratchpad) > 0)
    arguments.push_back({DNNL_ARG_SCRATCHPAD, buffer_for(scratchpad)});
  std::vector<std::shared_ptr<dnnl_memory>> owners;
  std::vector<dnnl_exec_arg_t> list;
  for (const auto& [role, memory] : arguments) {
    owners.push_back(make(dnnl().dnnl_memory_destroy, dnnl().dnnl_memory_create, layout_for(descriptor, role), engine(),
                          static_cast<void*>(host_bytes(memory))));
    list.push_back({role, owners.back().get()});
  }
  const auto primitive = make(dnnl().dnnl_primitive_destroy, dnnl().dnnl_primitive_create, descriptor);
  const auto stream =
      make(dnnl().dnnl_stream_destroy, dnnl().dnnl_stream_create, engine(), unsigned{dnnl_stream_in_order});
  check(dnnl().dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(list.size()), list.data()),
        "dnnl_primitive_execute");
  check(dnnl().dnnl_stream_wait(stream.get()), "dnnl_stream_wait");
}

void reorder(Layout::Handle from, const Array& source, Layout::Handle to, const Array& target) {
  const auto descriptor = make(dnnl().dnnl_primitive_desc_destroy, dnnl().dnnl_reorder_primitive_desc_create, from,
                               engine(), to, engine(), attributes().get());
  if (!descriptor) check(dnnl_unimplemented, "reordering an array");
  execute(descriptor.get(), {{DNNL_ARG_FROM, source}, {DNNL_ARG_TO, target}});
}

}  // namespace

std::string onednn_version() {
  const dnnl_version_t* version = dnnl().dnnl_version();
  return format("{}.{}.{}", version->major, version->minor, version->patch);
}

bool has_bfloat16_instructions() { return may_use(dnnl_cpu_isa_avx512_core_bf16); }

bool can_use_amx() {
  static const bool answer = [] {
    try {
      return may_use(dnnl_cpu_isa_avx512_core_amx);
    } catch (const DeviceError&) {
      return false;  // the library is not installed, and Catena's own kernels run
    }
  }();
  return answer;
}

Layout::Layout(const Shape& shape, Dtype dtype, const Ints& strides) {
  const Dims dims = dims_of(shape);
  const Dims steps = dims_of(strides);
  const auto type =
      code_in<dnnl_data_type_t>("oneDNN", {{Dtype::bfloat16, dnnl_bf16}, {Dtype::float32, dnnl_f32}}, dtype);
#if DNNL_VERSION_MAJOR >= 3
  const auto destroy = dnnl().dnnl_memory_desc_destroy;
  descriptor_ =
      strides.empty()
          ? make(destroy, dnnl().dnnl_memory_desc_create_with_tag, shape.ndim(), dims.data(), type, dnnl_format_tag_any)
          : make(destroy, dnnl().dnnl_memory_desc_create_with_strides, shape.ndim(), dims.data(), type, steps.data());
#else
  const auto fresh = std::make_shared<dnnl_memory_desc_t>();
  check(strides.empty()
            ? dnnl().dnnl_memory_desc_init_by_tag(fresh.get(), shape.ndim(), dims.data(), type, dnnl_format_tag_any)
            : dnnl().dnnl_memory_desc_init_by_strides(fresh.get(), shape.ndim(), dims.data(), type, steps.data()),
        "describing an array");
  descriptor_ = fresh;
#endif
}

std::optional<Primitive> Primitive::if_fast(Descriptor descriptor) {
  if (!descriptor) return std::nullopt;
  const char* name = "";
  check(dnnl().dnnl_primitive_desc_query(descriptor.get(), dnnl_query_impl_info_str, 0, static_cast<void*>(&name)),
        "dnnl_primitive_desc_query");
  return std::string_view(name).starts_with("ref") ? std::nullopt : std::optional(Primitive(std::move(descriptor)));
}

std::optional<Primitive> Primitive::matmul(const Layout& a, const Layout& b, const Layout* bias, const Layout& out,
                                           bool accumulate) {
  const ThreadScope threads;
  return if_fast(CATENA_DESCRIBE(dnnl_matmul_desc_init, dnnl_matmul_primitive_desc_create, attributes(accumulate).get(),
                                 a.get(), b.get(), bias != nullptr ? bias->get() : nullptr, out.get()));
}

std::optional<Primitive> Primitive::convolution(Pass pass, const Window& window, const Layout& x, const Layout& w,
                                                const Layout* bias, const Layout& y) {
  const Dims stride = dims_of(window.stride);
  const Dims before = dims_of(window.pad);
  Dims gaps{};  // oneDNN's dilation counts from 0
  Dims after{};
  for (int axis = 0; axis < window.ndim(); ++axis) {
    gaps.at(static_cast<std::size_t>(axis)) = window.dilation[axis] - 1;
    after.at(static_cast<std::size_t>(axis)) =
        std::max(covered(window, axis) - window.input[axis] - window.pad[axis], window.pad[axis]);
  }
  const ThreadScope threads;
  const auto settings = attributes();
  const Descriptor forward = CATENA_DESCRIBE(
      dnnl_dilated_convolution_forward_desc_init, dnnl_convolution_forward_primitive_desc_create, settings.get(),
      dnnl_forward_training, dnnl_convolution_direct, x.get(), w.get(), bias != nullptr ? bias->get() : nullptr,
      y.get(), stride.data(), gaps.data(), before.data(), after.data());
  if (pass == Pass::forward || !forward) return if_fast(forward);
  if (pass == Pass::input_grad) {
    return if_fast(CATENA_DESCRIBE_BACKWARD(dnnl_dilated_convolution_backward_data_desc_init,
                                            dnnl_convolution_backward_data_primitive_desc_create, forward.get(),
                                            settings.get(), dnnl_convolution_direct, x.get(), w.get(), y.get(),
                                            stride.data(), gaps.data(), before.data(), after.data()));
  }
  return if_fast(CATENA_DESCRIBE_BACKWARD(dnnl_dilated_convolution_backward_weights_desc_init,
                                          dnnl_convolution_backward_weights_primitive_desc_create, forward.get(),
                                          settings.get(), dnnl_convolution_direct, x.get(), w.get(), nullptr, y.get(),
                                          stride.data(), gaps.data(), before.data(), after.data()));
}

void Primitive::run(std::initializer_list<Argument> inputs, const Argument& output) const {
  const ThreadScope threads;
  std::vector<Bound> arguments;
  const auto bind = [&](const Argument& argument, const Layout& own) {
    const Layout::Handle chosen = layout_for(descriptor_.get(), argument.role);
    const bool differs = dnnl().dnnl_memory_desc_equal(own.get(), chosen) == 0;
    arguments.push_back({argument.role, differs ? buffer_for(chosen) : argument.array});
    return differs ? chosen : nullptr;
  };
  for (const Argument& input : inputs) {
    if (!input.array.defined()) continue;
    const Layout own(input.array);
    if (const Layout::Handle chosen = bind(input, own))
      reorder(own.get(), input.array, chosen, arguments.back().memory);
  }
  const Layout own(output.array);
  const Layout::Handle chosen = bind(output, own);
  execute(descriptor_.get(), arguments);
  if (chosen != nullptr) reorder(chosen, arguments.back().memory, own.get(), output.array);
}

}  // namespace catena::intel64
