// Compiles every kernel for CUDA, which needs no GPU. An idle driver collects the sources.
#include <algorithm>

#include "backends/idle_driver.hpp"
#include "formula/tape.hpp"
#include "functions/cases.hpp"
#include "functions/peer_cases.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"
#include "support/weighted_sum.hpp"

#ifdef CATENA_WITH_CUDA
#include "backends/cuda/compiler.hpp"
#endif

namespace catena::tests {
namespace {

#ifdef CATENA_WITH_CUDA
using namespace detail;

void run_the_table(Dtype dtype, const Device& device) {
  for (const Case& row : all_cases()) {
    Variables inputs;
    for (const Array& x : row.sample(dtype, device)) inputs.push_back(is_floating(x.dtype()) ? leaf(x) : Variable(x));
    for (const bool fast : {true, false}) {
      const FastKernels kernels(fast);
      const Variable y = row.function(inputs);
      if (y.requires_grad()) F::sum(y).backward({.enable_double_backprop = !fast});
    }
  }
}

void run_the_peers_cases(const Device& device) {
  for (const auto& [name, function] : peer_cases()) {
    if (name.find("mask") != std::string::npos && name.starts_with("get_item")) continue;  // it would read values
    const PeerFixture peer(name);
    const Variables inputs = peer.variables(peer.inputs(Dtype::float32, device));
    const Warnings of_fallbacks;
    try {
      pattern_gradients(function(inputs), inputs);
    } catch (const ValueError&) {  // the host reads zeros from this device, and so finds each matrix singular
      if (!runs_on_the_host(name)) throw;
    }
    EXPECT_TRUE(of_fallbacks.messages.empty() || runs_on_the_host(name)) << name;
  }
}

void run_each_formula(Dtype dtype, const Device& device) {
  const Array x = empty({2}, dtype, device);
  const ScopedValue as_an_optimizer_would(thread_context.modes.updating, true);
  for (std::size_t i = 0; i < std::size(formula_traits); ++i) {
    const AnyFormula formula(static_cast<Formula>(i));
    if (!is_floating(dtype) && formula.domain() != Domain::numbers) continue;
    map_into(formula, std::vector(formula.tape().results.size(), &x), std::vector<Operand>(formula.tape().inputs, x));
  }
}

void run_the_rest(Dtype dtype, const Device& device) {
  const Array x = zeros({2}, dtype, device);
  for (const Dtype target : all_dtypes) x.astype(target);
  for (const Reduction kind : {Reduction::sum, Reduction::max, Reduction::min, Reduction::argmax}) reduce_all(kind, x);
  F::argsort(x);
  x.put(zeros({2}, Dtype::int64, device), x.take(zeros({2}, Dtype::int64, device)));
  if (is_integer(dtype)) random::randint(0, 2, {2}, {.dtype = dtype, .device = device});
  if (!is_floating(dtype)) return;
  random::categorical(random::normal({2}, {.dtype = dtype, .device = device}));
  random::uniform({2}, {.dtype = dtype, .device = device});
}

// These reach the kernels with vectors, tensor cores and sets of arrays.
void run_at_larger_sizes(Dtype dtype, const Device& device) {
  Sequential model(L::TransformerBlock(64, 1, {.is_causal = true, .dropout = 0.1}), L::BatchNormalization(),
                   L::Linear(8));
  optimizers::Adam optimizer(model.to(device, dtype));
  optimizer.add_hook(optimizers::GradientClipping(1));
  optimizer.update([&] { return F::sum(F::top_k(model(zeros({2, 64, 64}, dtype, device)), 2).first); });
}

std::set<std::string> sources_for(const cuda::Compiler& compiler, std::span<const Dtype> dtypes) {
  const EnvironmentVariable no_cache("CATENA_CACHE_DIR", "");
  const IdleDevice idle;
  idle.driver->traits.compiler = compiler.traits().compiler;
  for (const Dtype dtype : dtypes) {
    if (is_floating(dtype)) run_the_table(dtype, idle.device);
    if (dtype == Dtype::float32) run_the_peers_cases(idle.device);  // most compute in float32 for 16 bits too
    run_each_formula(dtype, idle.device);
    run_the_rest(dtype, idle.device);
    if (dtype == Dtype::float32 || dtype == Dtype::bfloat16 || dtype == Dtype::float16)
      run_at_larger_sizes(dtype, idle.device);
  }
  return idle.driver->sources;
}
#endif

TEST(Nvrtc, CompilesEveryKernel) {
#ifdef CATENA_WITH_CUDA
  try {
    cuda::Compiler::load();
  } catch (const DeviceError& error) {
    SKIP_WITHOUT("nvrtc", error.what());
  }
  const cuda::Compiler hopper(90);
  const std::set<std::string> sources = sources_for(hopper, all_dtypes);
  EXPECT_GT(sources.size(), 4 * std::size(formula_traits));
  for (const std::string& source : sources) EXPECT_TRUE(hopper.compile(source).starts_with("\177ELF"));
  std::cout << "Compiled " << sources.size() << " kernels\n";

  // A GPU that is newer than NVRTC gets PTX. There it shows if a function was widened to float64, which is slow.
  const cuda::Compiler future(990);
  for (const std::string& source : sources_for(future, std::array{Dtype::float32})) {
    if (source.find("GLOBAL double*") != std::string::npos) continue;
    const std::string ptx = future.compile(source);
    EXPECT_NE(ptx.find(".entry run"), std::string::npos);
    // CUDA's sine and its kin reduce a huge argument with a table and float64, in a branch of their own.
    if (std::ranges::any_of(std::array{"= sin(", "= cos(", "= tan("},
                            [&](const char* call) { return source.find(call) != std::string::npos; }))
      continue;
    EXPECT_EQ(ptx.find(".f64"), std::string::npos) << source;
    EXPECT_EQ(ptx.find(".local"), std::string::npos) << "an array is not kept in registers:\n" << source;
  }
  EXPECT_ERROR(DeviceError, cuda::Compiler(30), "3.0", "older CUDA toolkit");
  EXPECT_ERROR(DeviceError, hopper.compile("nonsense"), "could not compile", "error");
#else
  SKIP_WITHOUT("nvrtc", "Catena was built without the headers of CUDA");
#endif
}

}  // namespace
}  // namespace catena::tests
