#pragma once

#include <cstring>
#include <set>
#include <vector>

#include "backends/gpu/cuda_dialect.hpp"
#include "backends/gpu/driver.hpp"

namespace catena::gpu {

/// A driver that accepts what CUDA with all of its libraries would, and runs nothing. Its memory reads as zeros. With a
/// Ledger it counts the work of a step on a machine without a GPU.
class DryDriver : public Driver {
 public:
  DryDriver() {
    traits = cuda_traits(90);
    traits.has_addresses = traits.has_graphs = false;
    traits.is_trusted = true;
  }

  void* allocate_block(std::int64_t /*bytes*/) override { return this; }
  void free_block(void* /*block*/, std::int64_t /*bytes*/) noexcept override {}

  Compiled compile(const std::string& source) override {
    sources.insert(source);
    return {this, {}};
  }
  Kernel load(const std::string& /*binary*/) override { return nullptr; }
  void launch(Kernel /*kernel*/, std::int64_t /*groups*/, std::span<void* const> /*blocks*/,
              std::span<const std::int64_t> /*words*/) override {}

  std::byte* allocate_pinned(std::int64_t bytes) override {
    return pinned.emplace_back(static_cast<std::size_t>(bytes)).data();
  }
  void write(void* /*block*/, std::int64_t /*offset*/, const std::byte* /*pinned*/, std::int64_t /*bytes*/) override {}
  void read(void* /*block*/, std::int64_t /*offset*/, std::byte* host, std::int64_t bytes) override {
    std::memset(host, 0, static_cast<std::size_t>(bytes));
  }
  std::unique_ptr<Fence> make_fence() override { return std::make_unique<FixedFence>(passes_fences); }
  void wait() override {}

  bool multiplies(Dtype /*dtype*/) const override { return true; }
  bool multiply(const MatrixProduct& /*product*/) override { return true; }
  bool multiply_with_bias(const MatrixProduct& /*product*/, const Array& /*bias*/) override { return true; }
  bool convolves() override { return true; }
  bool convolve(const Convolution& /*convolution*/) override { return true; }

  /// The source of each kernel that it was asked to compile.
  std::set<std::string> sources;
  std::vector<std::vector<std::byte>> pinned;
  bool passes_fences = true;

 private:
  class FixedFence final : public Fence {
   public:
    explicit FixedFence(bool is_passed) : is_passed_(is_passed) {}
    bool is_passed() override { return is_passed_; }
    void wait() override {}

   private:
    bool is_passed_;
  };
};

}  // namespace catena::gpu
