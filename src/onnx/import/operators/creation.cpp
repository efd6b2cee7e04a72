// Operators that make arrays, random ones included. Those draw from the thread's generator and ignore a node's seed.
#include <catena/core/random.hpp>
#include <catena/functions/creation.hpp>
#include <catena/functions/noise.hpp>

#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

Kernel constant_of_shape(A a) {
  Array value = a.tensor("value");
  if (value.defined() && value.size() != 1) a.refuse("a value that is not one number");
  value = value.defined() && value.size() == 1 ? value.reshape({}) : zeros({});
  return [value](C c) { return F::broadcast_to(value.astype(c.dtype(value.dtype())).to(c.device()), c.integers(0)); };
}

Kernel range(A a) {
  a.ignore({"stash_type"});
  return [](C c) {
    const Dtype dtype = c.dtype(c[0].dtype());
    const Dtype wide = is_floating(dtype) ? Dtype::float64 : Dtype::int64;
    return arange(c.scalar(0), c.scalar(1), c.scalar(2), wide).astype(dtype).to(c.device());
  };
}

Kernel eye_like(A a) {
  return [dtype = a.dtype("dtype"), k = a.integer("k", 0)](C c) {
    check_ndim("the operator", "x", c[0].array(), 2);
    return F::eye(c[0].shape()[0], {c[0].shape()[1], k, dtype ? c.dtype(*dtype) : c[0].dtype(), c.device()});
  };
}

// The shape is that of the input, or else an attribute.
template <bool IsNormal>
Kernel draw(A a) {
  a.ignore({"seed"});
  return [shape = Shape(a.sizes("shape", 0)), given = a.dtype("dtype"), first = a.real(IsNormal ? "mean" : "low", 0),
          second = a.real(IsNormal ? "scale" : "high", 1)](C c) {
    const Dtype dtype = c.dtype(given.value_or(c.has(0) ? c[0].dtype() : Dtype::float32));
    const Shape& sizes = c.has(0) ? c[0].shape() : shape;
    return IsNormal ? random::normal(sizes, {first, second, dtype, c.device()})
                    : random::uniform(sizes, {first, second, dtype, c.device()});
  };
}

Kernel bernoulli(A a) {
  a.ignore({"seed"});
  return [given = a.dtype("dtype")](C c) {
    const Variable chance = F::widened(c[0]);
    const Variable noise = random::uniform(chance.shape(), {.dtype = chance.dtype(), .device = chance.device()});
    return F::cast(noise < chance, given ? c.dtype(*given) : c[0].dtype());
  };
}

Kernel multinomial(A a) {
  a.ignore({"seed"});
  return [dtype = a.dtype("dtype").value_or(Dtype::int32), count = a.count("sample_size", 1)](C c) {
    check_ndim("the operator", "x", c[0].array(), 2);
    const Array logits = c[0].array()[{Slice{}, NewAxis{}}].broadcast_to({c[0].shape()[0], count, c[0].shape()[1]});
    return random::categorical(logits, {.logits = true, .dtype = dtype});
  };
}

// It follows the train mode, unless the caller of the graph chooses the mode.
Kernel dropout(A a) {
  a.ignore({"seed"});
  return
      [listed = a.real("ratio", 0.5), is_chosen = a.has_input(2) && !a.is_stored(2), has_mask = a.has_output(1)](C c) {
        const Variable& x = c[0];
        double ratio = 0;
        if (is_chosen ? c.integer(2) != 0 : is_training()) ratio = c.has(1) ? c.scalar(1).to_double() : listed;
        const TrainMode training;
        if (!has_mask) return Results(ratio == 0 ? x : F::dropout(x, ratio));
        const Variable factors = F::dropout(ones_like(x.array()), ratio);
        return Results{x * factors, factors != 0};
      };
}

constexpr Operator creation_table[] = {
    {"ConstantOfShape", "s", constant_of_shape},
    {"Range", "sss", range},
    {"EyeLike", "x", eye_like},
    Operator("RandomNormal", "", draw<true>).impure(),
    Operator("RandomNormalLike", "x", draw<true>).impure(),
    Operator("RandomUniform", "", draw<false>).impure(),
    Operator("RandomUniformLike", "x", draw<false>).impure(),
    Operator("Bernoulli", "x", bernoulli).impure(),
    Operator("Multinomial", "x", multinomial).impure(),
    Operator("Dropout", "x?ss", dropout, 2).impure(),
};

}  // namespace

Operators creation_operators() { return creation_table; }

}  // namespace catena::detail::importer
