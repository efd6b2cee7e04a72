// Products go to the driver's BLAS library. Small ones get a plain kernel instead, which adds the bias in the same
// launch.
#include "kernels/matmul.hpp"

#include <catena/core/arithmetic.hpp>

#include "backends/gpu/gpu_backend.hpp"
#include "base/fail.hpp"
#include "kernels/elementwise.hpp"

namespace catena::gpu {
namespace {

constexpr std::int64_t most_plain_multiplications = std::int64_t{1} << 18;
constexpr std::int64_t most_plain_depth = 128;

constexpr std::string_view plain_product_body = R"(
  if (THREAD >= p.size) return;
  const i64 line = THREAD / p.columns;
  const i64 column = THREAD - line * p.columns;
  const i64 matrix = line / p.rows;
  i64 a_at = matrix * p.a.batch + (line - matrix * p.rows) * p.a.row;
  i64 b_at = matrix * p.b.batch + column * p.b.column;
  T sum = 0;
  for (i64 k = 0; k < p.depth; ++k, a_at += p.a.column, b_at += p.b.row) sum = fma(load_a(a + a_at), load_b(b + b_at), sum);
  if (p.has_bias) sum += load_bias(bias + column);
  store_out(out + THREAD, p.accumulate ? load_out(out + THREAD) + sum : sum);
)";

void multiply_plainly(Kernels& kernels, const MatrixProduct& product, const Array* bias) {
  const Array& out = product.out;
  Call call("small product", &plain_product_body, accumulator_dtype(out.dtype()));
  call.array(product.a.array).array(product.b.array).array(out).array(bias != nullptr ? *bias : out);
  call.word(out.size(), product.rows, product.columns, product.depth, bias != nullptr, product.accumulate);
  for (const Matrices* x : {&product.a, &product.b}) call.word(x->batch_step, x->row_step(), x->column_step());
  kernels.run_each(call, out.size(), [] {
    return KernelText{.arrays = "a b out bias",
                      .fields = "i64 size, rows, columns, depth, has_bias, accumulate; Steps a, b;",
                      .helpers = "typedef struct { i64 batch, row, column; } Steps;",
                      .body = std::string(plain_product_body)};
  });
}

std::int64_t bytes_of(const MatrixProduct& product) {
  return footprint(product.a.array) + footprint(product.b.array) + product.out.nbytes() * (product.accumulate ? 2 : 1);
}

}  // namespace

bool GpuBackend::multiply_with_bias(const MatrixProduct& product, const Array& bias) {
  const Dtype dtype = product.out.dtype();
  if (!driver_->traits.adds_bias || product.batch > 1 || dtype == Dtype::float64 || bias.dtype() != dtype) return false;
  const auto small_case = [&](const Device& device) {
    const MatmulOptions plain{
        .transpose_a = product.a.transposed, .transpose_b = product.b.transposed, .accumulate = product.accumulate};
    const Array a = Trials::sample(plain.transpose_a ? Shape{32, 24} : Shape{24, 32}, dtype, device, 0);
    const Array b = Trials::sample(plain.transpose_b ? Shape{40, 32} : Shape{32, 40}, dtype, device, 1);
    const Array out = Trials::sample({24, 40}, dtype, device, 2) * 8;
    const Array terms = Trials::sample({40}, dtype, device, 3) * 8;
    if (!device.is_host()) return driver_->multiply_with_bias({a, b, out, plain}, terms) ? Arrays{out} : Arrays();
    matmul_into(out, a, b, plain);
    return Arrays{out + terms};
  };
  const auto form = [](const Matrices& x) { return x.transposed ? 'T' : 'N'; };
  if (!trials_.passes(format("the library's product with a bias ({}, {}{}{})", dtype, form(product.a), form(product.b),
                             product.accumulate ? ", adding" : ""),
                      small_case))
    return false;
  bool is_done = false;
  Ledger::enter(*driver_, "library: product and bias", bytes_of(product),
                [&] { is_done = driver_->multiply_with_bias(product, bias); });
  counters.library_calls += is_done ? 1 : 0;
  return is_done;
}

void GpuBackend::matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) {
  driver_->require_own_process();
  MatrixProduct product(a, b, out, options);
  if (product.depth <= most_plain_depth && product.is_small(most_plain_multiplications)) {
    multiply_plainly(kernels_, product, options.bias);
    return;
  }
  const bool widens = !driver_->multiplies(out.dtype());
  if (!widens && options.bias != nullptr && multiply_with_bias(product, *options.bias)) return;
  if (widens) {
    const Dtype wide = Dtype::float32;
    product = {a.astype(wide), b.astype(wide), options.accumulate ? out.astype(wide) : allocate_like(out, wide),
               options};
  }
  if (options.bias != nullptr && options.accumulate) {
    map_unchecked(Formula::add, {&product.out}, {product.out, *options.bias});
  } else if (options.bias != nullptr) {
    copy(*options.bias, product.out);
    product.accumulate = true;
  }
  bool is_done = false;
  Ledger::enter(*driver_, "library: product", bytes_of(product), [&] { is_done = driver_->multiply(product); });
  if (is_done) {
    ++counters.library_calls;
  } else {
    multiply_plainly(kernels_, product, nullptr);
  }
  if (widens) copy(product.out, out);
}

}  // namespace catena::gpu
