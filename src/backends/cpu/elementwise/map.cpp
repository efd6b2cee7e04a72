// Elementwise maps. A formula's kernel handles only contiguous data of one type, and this file feeds it. Operands that
// are strided, broadcast or of another dtype pass through small buffers.
#include <bit>
#include <optional>

#include "array/storage.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/elementwise/interpreter.hpp"
#include "backends/cpu/elementwise/riding.hpp"
#include "backends/cpu/simd/elementwise/map_kernels.hpp"
#include "platform/float_mode.hpp"

namespace catena::cpu {
namespace {

// The size of all buffers of one task together, which is that of a common L1 cache.
constexpr std::int64_t buffer_bytes = 32768;
// Contiguous arrays are divided among threads in multiples of this many elements, so only the last range has a tail.
constexpr std::int64_t flat_chunk = 1024;
// An array of up to this many elements always stays on one thread.
constexpr std::int64_t small_size = 2048;

template <class T>
constexpr std::int64_t vector_width = widest_vector / std::int64_t{sizeof(T)};

// Runs the kernel on the last `count` elements, which do not fill a vector, through copies that are padded with ones.
template <class T, class Kernel>
[[gnu::noinline]] void run_tail(Kernel kernel, const MapOperands<T>& operands, std::size_t outputs, std::size_t slots,
                                std::int64_t first, std::int64_t count) {
  alignas(widest_vector) T padded[max_operands][vector_width<T>];
  MapOperands<T> tail{};
  for (std::size_t slot = 0; slot < slots; ++slot) {
    tail.masks[slot] = operands.masks[slot];
    tail.data[slot] = operands.masks[slot] == 0 ? operands.data[slot] : padded[slot];
    if (operands.masks[slot] == 0 || slot < outputs) continue;
    std::fill_n(padded[slot], vector_width<T>, T{1});
    std::copy_n(operands.data[slot] + first, count, padded[slot]);
  }
  kernel(tail, vector_width<T>);
  for (std::size_t slot = 0; slot < outputs; ++slot) std::copy_n(padded[slot], count, operands.data[slot] + first);
}

template <class T, class Kernel>
void run_kernel(Kernel kernel, const MapOperands<T>& operands, std::size_t outputs, std::size_t slots,
                std::int64_t count) {
  const std::int64_t whole = count & -vector_width<T>;
  if (whole > 0) kernel(operands, whole);
  if (whole == count) return;
  const auto first = operands.data.begin();
  const auto inputs = first + outputs;
  if (whole == 0 || std::find_first_of(first, inputs, inputs, first + slots) != inputs) {
    run_tail(kernel, operands, outputs, slots, whole, count - whole);
    return;
  }
  // No input has been overwritten, so the last vector can overlap the one before it.
  MapOperands<T> last;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    last.masks[slot] = operands.masks[slot];
    last.data[slot] = operands.data[slot] + ((count - vector_width<T>)&operands.masks[slot]);
  }
  kernel(last, vector_width<T>);
}

// The fast path for the most common call: one output, and small contiguous float32 arrays of one size. Setting up a Map
// would take longer than their kernel. Returns false, with nothing written, for any other call.
bool try_small_contiguous(Formula formula, const Array& output, std::span<const Operand> inputs) {
  const std::int64_t size = output.size();
  if (size > small_size) return false;
  alignas(widest_vector) float constants[max_operands][vector_width<float>];
  MapOperands<float> operands;
  std::size_t slot = 0;
  const auto add_array = [&](const ArrayBody& body) {
    operands.data[slot] = static_cast<float*>(body.storage->data()) + body.offset;
    operands.masks[slot++] = -1;
    return body.contiguous && body.size == size;
  };
  if (output.dtype() != Dtype::float32 || !add_array(body_of(output))) return false;
  for (const Operand& input : inputs) {
    if (input.array == nullptr) {
      std::fill_n(constants[slot], vector_width<float>, static_cast<float>(input.scalar.to_double()));
      operands.data[slot] = constants[slot];
      operands.masks[slot++] = 0;
    } else if (input.array->dtype() != Dtype::float32 || !add_array(body_of(*input.array))) {
      return false;
    }
  }
  run_kernel(map_kernel<float>(formula), operands, 1, slot, size);
  return true;
}

// One elementwise call that computes in T. A slot is the index of an operand, with the outputs first.
template <class T>
class Map {
 public:
  Map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs)
      : formula_(formula), outputs_(outputs.size()), operands_(outputs.size() + inputs.size()) {
    for (std::size_t slot = 0; slot < outputs_; ++slot) add_array(slot, *outputs[slot]);
    for (std::size_t slot = outputs_; const Operand& input : inputs) {
      if (input.array == nullptr) {
        add_constant(slot++, scalar_value(input.scalar));
      } else if (input.array->size() == 1) {
        add_constant(slot++, single_element(*input.array));
      } else {
        add_array(slot++, *input.array);
      }
    }
  }

  void run() const {
    if (flat_) {
      run_flat();
      return;
    }
    StridedLoop loop({arrays_.data(), array_count_});
    if (can_run_row_by_row(loop)) {
      const auto body = [this](const Patch* patches, std::int64_t rows, std::int64_t columns) {
        run_row_by_row(patches, rows, columns);
      };
      loop.run_in_rows(buffer_size, [&] { return body; }, cost());
      return;
    }
    const auto make_runner = [this] { return TileRunner(*this); };
    for (std::size_t i = outputs_; i < array_count_; ++i) {
      if (!loop.try_transposed_tiles(i)) continue;
      const std::int64_t columns = std::min(loop.columns(), tile_capacity() / std::min<std::int64_t>(loop.rows(), 32));
      loop.run(std::min(loop.rows(), tile_capacity() / columns), columns, make_runner, cost() + 2);
      return;
    }
    loop.run_in_rows(tile_capacity(), make_runner, cost());
  }

  // Runs `count` elements from `first` on, on this thread. The arrays must be flat.
  void run_part(std::int64_t first, std::int64_t count) const {
    std::array<T*, max_operands> data;
    for (std::size_t i = 0; i < array_count_; ++i) data[i] = host_pointer<T>(*arrays_[i]) + first;
    run_contiguous(data.data(), count);
  }

 private:
  static constexpr std::int64_t width = vector_width<T>;
  static constexpr std::int64_t buffer_size = buffer_bytes / std::int64_t{sizeof(T)};

  // Runs the kernel on one rectangle after another, and owns the buffers of one task.
  class TileRunner {
   public:
    explicit TileRunner(const Map& map) : map_(map) { staged_.fill({}); }

    void operator()(const Patch* patches, std::int64_t rows, std::int64_t columns) {
      std::array<T*, max_operands> data;
      const auto buffer = [&](std::size_t i) {
        T* start = buffers_ + static_cast<std::int64_t>(i) * map_.tile_capacity();
        return Patch{reinterpret_cast<std::byte*>(start), columns, 1};
      };
      for (std::size_t i = 0; i < map_.array_count_; ++i) {
        const Patch& patch = patches[i];
        const Dtype dtype = map_.arrays_[i]->dtype();
        const bool direct = dtype == dtype_of<T> && patch.column_step == 1 && (rows == 1 || patch.row_step == columns);
        data[i] = reinterpret_cast<T*>(direct ? patch.data : buffer(i).data);
        // A broadcast operand, such as a bias, is often in its buffer already from the previous rectangle.
        const Staged wanted{patch.data, rows, columns};
        if (!direct && i >= map_.outputs_ && std::exchange(staged_[i], wanted) != wanted) {
          converter(dtype, dtype_of<T>)(patch, buffer(i), rows, columns);
        }
      }
      map_.run_contiguous(data.data(), rows * columns);
      for (std::size_t i = 0; i < map_.outputs_; ++i) {
        if (reinterpret_cast<std::byte*>(data[i]) == patches[i].data) continue;
        converter(dtype_of<T>, map_.arrays_[i]->dtype())(buffer(i), patches[i], rows, columns);
      }
    }

   private:
    // Identifies the rectangle that a buffer holds.
    struct Staged {
      const std::byte* data;
      std::int64_t rows;
      std::int64_t columns;
      bool operator==(const Staged&) const = default;
    };

    alignas(widest_vector) T buffers_[buffer_size];
    std::array<Staged, max_operands> staged_;
    const Map& map_;
  };

  // Rows need no buffers if each operand is contiguous along them or constant. That saves time if they are long enough
  // to repay a call of the kernel.
  bool can_run_row_by_row(const StridedLoop& loop) const {
    std::int64_t gapped = 0;
    for (std::size_t i = 0; i < array_count_; ++i) {
      const std::int64_t step = loop.column_step(i);
      if ((step != 1 && (step != 0 || i < outputs_)) || arrays_[i]->dtype() != dtype_of<T>) return false;
      if (loop.row_step(i) != loop.columns() && loop.row_step(i) != 0) ++gapped;
    }
    // Each operand with gaps between its rows would be copied row by row anyway.
    constexpr std::int64_t by_gaps[] = {16, 4, 4, 2};
    const std::int64_t fewest_vectors = by_gaps[std::min<std::int64_t>(gapped, 3)];
    return loop.columns() >= fewest_vectors * width * (formula_.is_builtin() ? 1 : 4);
  }

  void run_row_by_row(const Patch* patches, std::int64_t rows, std::int64_t columns) const {
    alignas(widest_vector) T repeated[max_operands][2][width];
    MapOperands<T> operands;
    std::int64_t row_steps[max_operands] = {};
    SmallVector<std::pair<std::size_t, const Patch*>, max_operands> per_row;  // the operands with a value for each row
    for (std::size_t slot = 0; slot < operands_; ++slot) {
      operands.masks[slot] = 0;
      operands.data[slot] = constants_[slot];
      if (masks_[slot] == 0) continue;
      const Patch& patch = *patches++;
      if (patch.column_step == 0) {
        per_row.push_back({slot, &patch});
      } else {
        operands.masks[slot] = -1;
        operands.data[slot] = reinterpret_cast<T*>(patch.data);
        row_steps[slot] = patch.row_step;
      }
    }
    // Their vectors are filled a row ahead. A load right behind the narrower stores would wait for all earlier stores.
    for (std::int64_t row = -1; row < rows; ++row) {
      for (const auto& [slot, patch] : per_row) {
        const T next = reinterpret_cast<const T*>(patch->data)[std::min(row + 1, rows - 1) * patch->row_step];
        std::fill_n(repeated[slot][(row + 1) % 2], width, next);
        operands.data[slot] = repeated[slot][row & 1];
      }
      if (row < 0) continue;
      run_operands(operands, columns);
      for (std::size_t slot = 0; slot < operands_; ++slot) operands.data[slot] += row_steps[slot];
    }
  }

  static T scalar_value(Scalar value) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(value.to_int64());
    } else {
      return static_cast<T>(value.to_double());
    }
  }

  static T single_element(const Array& array) {
    T value{};
    converter(array.dtype(), dtype_of<T>)({host_bytes(array), 0, 1}, {reinterpret_cast<std::byte*>(&value), 0, 1}, 1,
                                          1);
    return value;
  }

  void add_constant(std::size_t slot, T value) {
    std::fill_n(constants_[slot], width, value);
    masks_[slot] = 0;
  }

  void add_array(std::size_t slot, const Array& array) {
    masks_[slot] = -1;
    arrays_[array_count_++] = &array;
    const ArrayBody& body = body_of(array);
    const ArrayBody& first = body_of(*arrays_[0]);
    const bool in_step = (body.contiguous && first.contiguous) || (body.dense && body.strides == first.strides);
    flat_ = flat_ && body.dtype == dtype_of<T> && body.size == first.size && in_step;
  }

  // Returns the work for one element. A small array skips looking it up, since it stays on one thread anyway.
  std::int64_t cost() const { return arrays_[0]->size() > small_size ? formula_.tape().cost : 1; }

  // Returns the elements in each array's buffer.
  std::int64_t tile_capacity() const {
    return buffer_size / static_cast<std::int64_t>(std::bit_ceil(std::max<std::size_t>(array_count_, 4)));
  }

  void run_flat() const {
    const std::int64_t size = arrays_[0]->size();
    parallel_for(divide_up(size, flat_chunk), flat_chunk * cost(), [&](std::int64_t first, std::int64_t last) {
      run_part(first * flat_chunk, std::min(size, last * flat_chunk) - first * flat_chunk);
    });
  }

  // `data` has a pointer for each array.
  void run_contiguous(T* const* data, std::int64_t count) const {
    MapOperands<T> operands;
    for (std::size_t slot = 0; slot < operands_; ++slot) {
      operands.masks[slot] = masks_[slot];
      operands.data[slot] = masks_[slot] == 0 ? constants_[slot] : *data++;
    }
    run_operands(operands, count);
  }

  void run_operands(const MapOperands<T>& operands, std::int64_t count) const {
    if (kernel_ != nullptr) {
      run_kernel(kernel_, operands, outputs_, operands_, count);
    } else if constexpr (std::is_floating_point_v<T>) {
      const auto kernel = [this](const MapOperands<T>& all, std::int64_t size) {
        interpret(formula_.tape().schedule(), all, size);
      };
      run_kernel(kernel, operands, outputs_, operands_, count);
    }
  }

  alignas(widest_vector) mutable T constants_[max_operands][width];
  std::array<std::int64_t, max_operands> masks_;
  std::array<const Array*, max_operands> arrays_;  // the operands that are not constant, outputs first
  AnyFormula formula_;
  MapKernel<T> kernel_ = formula_.is_builtin() ? map_kernel<T>(formula_.builtin()) : nullptr;
  std::size_t outputs_;
  std::size_t operands_;
  std::size_t array_count_ = 0;
  bool flat_ = true;  // all arrays are of type T, and lie in memory in the same way
};

// Whether a formula on integers gives the same results in T as in 64 bits: every array is T or bool, and T holds every
// scalar.
template <class T>
bool can_compute_in(std::span<const Array* const> outputs, std::span<const Operand> inputs) {
  const auto holds = [](const Operand& x) {
    if (x.array != nullptr) return x.array->dtype() == dtype_of<T> || x.array->dtype() == Dtype::bool_;
    return static_cast<T>(x.scalar.to_int64()) == x.scalar.to_int64();
  };
  return std::ranges::all_of(inputs, holds) && std::ranges::all_of(outputs, [&](const Array* y) { return holds(*y); });
}

// A traced formula that is a single instruction needs no interpreter. This returns the arguments of that instruction,
// or none for any other formula. An array that occurs twice rules it out too, as it might be converted twice.
SmallVector<Operand, max_operands> sole_arguments(const Schedule& schedule, std::span<const Operand> inputs) {
  SmallVector<Operand, max_operands> arguments;
  if (schedule.instructions.size() != 1) return arguments;
  const std::span values = std::span(schedule.instructions[0].operands).subspan(1);
  for (const std::size_t value : values) {
    const std::size_t input = value - schedule.outputs;
    arguments.push_back(input < schedule.inputs ? inputs[input] : Operand(schedule.constants[input - schedule.inputs]));
    if (arguments.back().array != nullptr && std::ranges::count(values, value) > 1) return {};
  }
  return arguments;
}

[[gnu::noinline]] void map_general(AnyFormula formula, std::span<const Array* const> outputs,
                                   std::span<const Operand> inputs) {
  const Dtype dtype = compute_dtype(formula, outputs, inputs);
  const auto arguments =
      formula.is_builtin() ? SmallVector<Operand, max_operands>() : sole_arguments(formula.tape().schedule(), inputs);
  if (!arguments.empty()) {
    formula = formula.tape().schedule().instructions[0].formula;
    inputs = {arguments.begin(), arguments.end()};
  }
  std::optional<FloatMode> mode;
  if (formula.domain() == Domain::decaying) mode.emplace(FloatMode::flushing_denormals());

  if (dtype == Dtype::float64) {
    Map<double>(formula, outputs, inputs).run();
  } else if (dtype == Dtype::float32) {
    Map<float>(formula, outputs, inputs).run();
  } else if (can_compute_in<bool>(outputs, inputs)) {
    Map<bool>(formula, outputs, inputs).run();
  } else if (can_compute_in<std::int32_t>(outputs, inputs)) {
    Map<std::int32_t>(formula, outputs, inputs).run();
  } else {
    Map<std::int64_t>(formula, outputs, inputs).run();
  }
}

}  // namespace

template <class T>
void run_formula(Formula formula, const MapOperands<T>& operands, std::size_t outputs, std::size_t slots,
                 std::int64_t count) {
  run_kernel(map_kernel<T>(formula), operands, outputs, slots, count);
}
template void run_formula(Formula, const MapOperands<float>&, std::size_t, std::size_t, std::int64_t);
template void run_formula(Formula, const MapOperands<double>&, std::size_t, std::size_t, std::int64_t);

void Riding::run(const void* first, std::int64_t width, std::int64_t rows, std::int64_t step) const {
  const FloatMode mode(rider_->float_mode);
  if (step == width) width *= std::exchange(rows, 1);
  with_real_type(rider_->shared->dtype(), [&]<class T>(T /*type*/) {
    const Map<T> call(rider_->formula, rider_->outputs, rider_->inputs);
    const std::int64_t start = static_cast<const T*>(first) - host_pointer<const T>(*rider_->shared);
    for (std::int64_t row = 0; row < rows; ++row) call.run_part(start + row * step, width);
  });
}

void CpuBackend::map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) {
  const bool is_plain = outputs.size() == 1 && formula.is_builtin() && formula.domain() != Domain::decaying;
  if (!is_plain || !try_small_contiguous(formula.builtin(), *outputs[0], inputs)) map_general(formula, outputs, inputs);
}

}  // namespace catena::cpu
