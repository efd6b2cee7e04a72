#include "launches.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>

#include "backends/families.hpp"
#include "backends/gpu/dry_driver.hpp"
#include "backends/gpu/ledger.hpp"

namespace bench {
namespace {

using catena::gpu::Ledger;
using Rows = std::vector<std::pair<std::string, Ledger::Entry>>;

// Neither is ever destroyed, as with a real device.
catena::gpu::DryDriver& dry_driver() {
  static auto* const driver = new catena::gpu::DryDriver;
  return *driver;
}

void warm_up(const Workload& workload) {
  for (int i = 0; i < 2; ++i) workload.step();
}

Rows by_falling(const Ledger& ledger, auto Ledger::Entry::* field) {
  Rows rows(ledger.by_kernel().begin(), ledger.by_kernel().end());
  std::ranges::sort(rows, {}, [&](const Rows::value_type& row) { return std::pair(-(row.second.*field), row.first); });
  return rows;
}

}  // namespace

catena::Device dry_device() {
  static auto* const backend =
      catena::gpu::make_backend("dry", std::unique_ptr<catena::gpu::Driver>(&dry_driver())).release();
  return catena::Device(*backend);
}

void write_kernel_sources(const std::string& folder) {
  std::filesystem::create_directories(folder);
  for (int number = 0; const std::string& source : dry_driver().sources) {
    const std::string path = folder + "/" + std::to_string(++number) + ".cu";
    if (!(std::ofstream(path) << source).flush()) throw std::runtime_error("cannot write " + path);
  }
}

void print_counts(const std::string& name, const Workload& workload, const catena::Device& device, bool by_kernel) {
  warm_up(workload);
  const Ledger ledger(device);
  workload.step();
  std::cout << R"({"workload": ")" << name << R"(", "launches": )" << ledger.total().launches << R"(, "bytes": )"
            << ledger.total().bytes << R"(, "waits": )" << ledger.waits() << "}\n";
  if (!by_kernel) return;
  std::cout << "| Kernel | Launches | MB |\n|---|---:|---:|\n" << std::fixed << std::setprecision(1);
  for (const auto& [kernel, entry] : by_falling(ledger, &Ledger::Entry::bytes))
    std::cout << "| " << kernel << " | " << entry.launches << " | " << static_cast<double>(entry.bytes) / 1e6 << " |\n";
}

void print_costliest(const std::string& name, const Workload& workload, const catena::Device& device) {
  warm_up(workload);
  const Ledger ledger(device, true);
  workload.step();
  Rows rows = by_falling(ledger, &Ledger::Entry::seconds);
  rows.resize(std::min<std::size_t>(rows.size(), 10));
  std::cout << "| Kernel of `" << name << "` | Launches | ms | GB/s |\n|---|---:|---:|---:|\n"
            << std::fixed << std::setprecision(2);
  for (const auto& [kernel, entry] : rows) {
    std::cout << "| " << kernel << " | " << entry.launches << " | " << 1e3 * entry.seconds << " | "
              << static_cast<double>(entry.bytes) / 1e9 / entry.seconds << " |\n";
  }
}

}  // namespace bench
