#include "backends/gpu/kernels.hpp"

#include "backends/gpu/disk_cache.hpp"

namespace catena::gpu {

Driver::Kernel Kernels::find(const Call& call, const std::function<KernelText()>& make_text) {
  driver_.require_own_process();
  // Beyond a formula's operands there is only the fault record, whose dtype is fixed.
  std::array<std::pair<Dtype, Call::Access>, max_operands> arrays{};
  for (int i = 0; i < std::min<int>(call.bindings.size(), max_operands); ++i)
    arrays[static_cast<std::size_t>(i)] = {call.bindings[i].stored, call.bindings[i].access};
  const Key key{call.family, call.compute, call.variant, call.sets > 0 ? -call.width : call.width, arrays};
  std::unique_lock lock(mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  // Other threads may launch while this one compiles. If two compile the same kernel, one result is dropped.
  lock.unlock();
  Driver::Kernel kernel = build(kernel_source(driver_.traits, call, make_text()));
  lock.lock();
  return kernels_.try_emplace(key, kernel).first->second;
}

void Kernels::run_sets(const Call& call, std::span<const Set> sets,
                       const std::function<KernelText(const Call&)>& make_text) {
  // Each set takes its pointers and one word. Two more words number the first set and the first piece.
  const std::int64_t room = driver_.traits.argument_bytes / 8 - call.words.size() - 2;
  const auto at_once = static_cast<std::size_t>(std::min<std::int64_t>(room / (call.bindings.size() + 1), 64));
  std::int64_t pieces = 0;
  for (std::size_t first = 0; first < sets.size(); first += at_once) {
    Call several = call;
    several.sets = static_cast<int>(at_once);
    several.blocks.clear();
    several.bytes = 0;
    several.word(first, pieces);
    std::int64_t groups = 0;
    for (std::size_t i = first; i < first + at_once; ++i) {
      const bool is_used = i < sets.size();
      const Set& set = sets[is_used ? i : first];
      for (void* const block : set.blocks) several.blocks.push_back(block);
      several.word(groups << 32U | set.size);
      groups += is_used ? divide_up(set.size, piece()) : 0;
      several.bytes += is_used ? set.bytes : 0;
    }
    run(several, groups, [&] { return make_text(several); });
    pieces += groups;
  }
}

Driver::Kernel Kernels::build(const std::string& source) {
  const std::string key = "// " + driver_.traits.compiler + '\n' + source;
  if (const std::optional<std::string> binary = read_cached(key)) {
    if (Driver::Kernel kernel = driver_.load(*binary)) return kernel;
  }
  const Driver::Compiled compiled = driver_.compile(source);
  if (!compiled.binary.empty()) write_cached(key, compiled.binary);
  return compiled.kernel;
}

}  // namespace catena::gpu
