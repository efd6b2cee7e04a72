// Makes the table in docs/devices.md by asking each back end to run each kind of kernel. CATENA_UPDATE_DOCS=1 writes
// it.
#include <cstdlib>

#include "kernels/backend.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

using detail::Backend;

struct Probe {
  std::string name;
  /// Returns false if the back end leaves it to the composite definition.
  std::function<bool(Backend&, const Array& images)> run;
};

std::vector<Probe> probes() {
  static const detail::Window window{{2, 2}, {2, 2}, {0, 0}, {1, 1}, {8, 8}, {4, 4}};
  const auto always = [](const std::function<Variable(const Array&)>& operation) {
    return [operation](Backend& /*backend*/, const Array& x) { return operation(x).defined(); };
  };
  return {
      {"elementwise, reductions, lookups, random numbers", always([](const Array& x) {
         const Array noise = random::normal({}, {.dtype = x.dtype(), .device = x.device()});
         return F::sum(x.take(labels({0}).to(x.device())) * noise);
       })},
      {"matmul", always([](const Array& x) { return F::matmul(x.reshape({-1, 256}), x.reshape({256, -1})); })},
      {"convolution",
       [](Backend& backend, const Array& x) {
         return backend.convolution(window, x, ones({16, 16, 2, 2}, x.dtype(), x.device()), {}).defined();
       }},
      {"max pooling", [](Backend& backend, const Array& x) { return backend.max_pooling(window, x).values.defined(); }},
      {"softmax", [](Backend& backend, const Array& x) { return backend.softmax(x, 3, false).defined(); }},
      {"batch statistics",
       [](Backend& backend, const Array& x) { return backend.moments(x, {0, 2, 3}).first.defined(); }},
      {"Fourier transforms", always([](const Array& x) { return F::rfft(x).first; })},
      {"sparse products", always([](const Array& x) {
         const Array at = labels({0}).to(x.device());
         return F::sparse_matmul({x[{0, 0, 0, Slice{0, 1}}], at, at, {1, 8}}, x[{0, 0}]);
       })},
      {"linear algebra", always([](const Array& x) { return F::det(x); })},
      {"gamma functions", always([](const Array& x) { return F::lgamma(x); })},
      {"inverses of `erf`", always([](const Array& x) { return F::erfinv(x); })},
      {"bit operations, searches",
       always([](const Array& x) { return F::bitwise_and(F::searchsorted(x[{0, 0, 0}], x), 1); })}};
}

std::string provider(const Probe& probe, const Device& device, Dtype dtype) {
  const std::map<std::string, std::pair<std::string, std::string>> libraries{
      {"intel64", {"oneDNN", "oneDNN"}}, {"cuda:0", {"cuBLAS", "cuDNN"}}, {"opencl:0", {"CLBlast", ""}}};
  Backend& backend = detail::backend_of(device);
  const std::int64_t calls = backend.counters.library_calls;
  const Array images = ones({16, 8, 8, 16}, dtype, device).transpose({0, 3, 1, 2}).copy();
  const Array channels_last = images.transpose({0, 2, 3, 1}).copy().transpose({0, 3, 1, 2});
  const std::int64_t fallbacks = device.fallback_count();
  if (!probe.run(backend, probe.name == "softmax" ? images : channels_last)) return "composite";
  if (device.fallback_count() != fallbacks) return "on the host";
  if (probe.name == "linear algebra") return "LAPACK";
  if (backend.counters.library_calls == calls) return "own";
  return probe.name == "matmul" ? libraries.at(device.name()).first : libraries.at(device.name()).second;
}

std::string support_table() {
  std::string table = "| Kernel | Dtype | `cpu` | `intel64` | `cuda` | `opencl` |\n|---|---|---|---|---|---|\n";
  for (const Probe& probe : probes()) {
    std::vector<std::pair<std::string, std::string>> rows;  // dtypes that fare alike share one
    for (const Dtype dtype : {Dtype::float32, Dtype::float64, Dtype::float16}) {
      std::string cells;
      for (const char* name : {"cpu", "intel64", "cuda", "opencl"}) cells += ' ' + provider(probe, name, dtype) + " |";
      if (rows.empty() || rows.back().second != cells) rows.emplace_back("", cells);
      rows.back().first.append(rows.back().first.empty() ? "" : ", ").append(to_string(dtype));
    }
    for (const auto& [dtypes, cells] : rows) {
      table.append("| ").append(probe.name).append(" | ").append(rows.size() == 1 ? "all" : dtypes).append(" |");
      table.append(cells).append("\n");
    }
  }
  return table;
}

TEST(SupportTable, IsWhatTheDocsSay) {
  for (const char* name : {"intel64", "opencl:0", "cuda:0"}) {
    try {
      get_device(name);
    } catch (const DeviceError& error) {
      SKIP_WITHOUT(name, error.what());
    }
  }
  const std::string path = test_file("../docs/devices.md");
  std::string page = read_file(path);
  const std::size_t start = page.find("| Kernel | Dtype |");
  ASSERT_NE(start, std::string::npos);
  const std::size_t length = page.find("\n\n", start) + 1 - start;
  const Warnings of_fallbacks;
  const std::string table = support_table();
  if (std::getenv("CATENA_UPDATE_DOCS") != nullptr) {
    write_file(path, page.replace(start, length, table));
  } else {
    EXPECT_EQ(page.substr(start, length), table);
  }
}

}  // namespace
}  // namespace catena::tests
