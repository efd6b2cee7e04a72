// Gather and scatter. A kernel reports an index that is out of range, and then skips it.
#include "backends/gpu/gpu_backend.hpp"

namespace catena::gpu {
namespace {

// A scatter uses no atomics. It cuts the indices into stretches of this length, and chains the equal indices within
// each, so that one thread adds their entries in order. Chaining is quadratic in the length, and each stretch takes a
// launch.
constexpr std::int64_t stretch = 1024;

constexpr std::string_view lookup_fields =
    "i64 threads, first, taken, size, count, inner, per_element, has_ignored, ignored, site;";

// A launch covers the rows [first, first + taken) of each of the entries' outer slices.
constexpr std::string_view lookup_start = R"(
  if (THREAD >= p.threads) return;
  const i64 line = THREAD / p.inner;
  const i64 within = THREAD - line * p.inner;
  const i64 outer = line / p.taken;
  const i64 row = p.first + line - outer * p.taken;
  const i64 entry = (outer * p.count + row) * p.inner + within;
  const i64 position = p.per_element ? entry : row;
  const i64 index = load_indices(indices + position);
  const bool is_ignored = p.has_ignored && index == p.ignored;
  const bool is_used = !is_ignored && index >= 0 && index < p.size;
  if (!is_used && !is_ignored) report(fault, p.site, position, index, p.size);
  const i64 place = is_used ? (outer * p.size + index) * p.inner + within : 0;
)";

constexpr std::string_view gather_end = R"(
  store_entries(entries + entry, is_used ? load_table(table + place) : 0);
)";

// A link is twice the distance to the next row with the same index, plus 1 if an earlier row has it. VARIANT is `add`.
constexpr std::string_view scatter_end = R"(
  i64 link = p.count > 1 ? load_links(links + position) : 0;
#if VARIANT
  if (!is_used || link % 2 == 1) return;
  T sum = load_table(table + place);
  for (i64 ahead = 0;; ahead += link / 2) {
    const T term = load_entries(entries + entry + ahead * p.inner);
#ifdef T_IS_i64
    sum = (T)((u64)sum + (u64)term);
#else
    sum += term;
#endif
    if (ahead > 0) link = load_links(links + position + ahead * (p.per_element ? p.inner : 1));
    if (link < 2) break;
  }
  store_table(table + place, sum);
#else
  if (is_used && link < 2) store_table(table + place, load_entries(entries + entry));
#endif
)";

constexpr std::string_view link_body = R"(
  if (THREAD >= p.threads) return;
  const i64 row = THREAD / p.step % p.count;
  const i64 before = row % p.stretch;
  const i64 after = (p.count - row < p.stretch - before ? p.count - row : p.stretch - before) - 1;
  const i64 index = load_indices(indices + THREAD);
  i64 back = 1;
  while (back <= before && load_indices(indices + THREAD - back * p.step) != index) ++back;
  i64 ahead = 1;
  while (ahead <= after && load_indices(indices + THREAD + ahead * p.step) != index) ++ahead;
  store_links(links + THREAD, (ahead <= after ? 2 * ahead : 0) + (back <= before ? 1 : 0));
)";

Array link_equal_indices(Kernels& kernels, const Lookup& lookup, const Array& indices) {
  Array links = allocate(indices.shape(), Dtype::int32, indices.device());
  if (lookup.count == 1) return links;
  Call call("link indices", &link_body, Dtype::int64);
  call.array(indices).array(links).word(indices.size(), lookup.per_element ? lookup.inner : 1, lookup.count, stretch);
  kernels.run_each(call, indices.size(), [] {
    return KernelText{
        .arrays = "indices links", .fields = "i64 threads, step, count, stretch;", .body = std::string(link_body)};
  });
  return links;
}

void run_lookup(Kernels& kernels, Call call, const Lookup& lookup, std::int64_t site, std::int64_t first,
                std::int64_t taken, std::string_view end) {
  const std::int64_t threads = lookup.outer * taken * lookup.inner;
  call.bytes = threads * itemsize(call.bindings[0].stored) * (call.variant == 0 ? 2 : 3) +
               (lookup.per_element ? threads : taken) * itemsize(call.bindings[2].stored);
  call.word(threads, first, taken, lookup.size, lookup.count, lookup.inner, lookup.per_element,
            lookup.ignored.has_value(), lookup.ignored.value_or(0), site);
  kernels.run_each(call, threads, [&] {
    return KernelText{.arrays = "table entries indices fault links",
                      .fields = std::string(lookup_fields),
                      .body = std::string(lookup_start).append(end)};
  });
}

}  // namespace

Faults::Check GpuBackend::check_indices(const Lookup& lookup) {
  const auto describe = [lookup](const Faults::Report& report) {
    Lookup sized = lookup;
    sized.size = report.size;
    return sized.describe_bad_index(report.position, report.value);
  };
  return faults_.begin_check(describe({}), {raise_as<IndexError>, describe});
}

void GpuBackend::gather(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries) {
  const Faults::Check check = check_indices(lookup);
  const Call::Binding bits{same_size_integer(table.dtype()), Dtype::int64};
  Call call("gather", &gather_end, Dtype::int64);
  call.array(table, bits).array(entries, bits).array(indices).array(check.record);
  run_lookup(kernels_, call, lookup, check.site, 0, lookup.count, gather_end);
}

void GpuBackend::scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries,
                         bool add) {
  const Dtype compute = add ? accumulator_dtype(table.dtype()) : Dtype::int64;
  if (add && lookup.count > stretch && table.dtype() != compute) {  // it would be rounded after each stretch
    const Array sums = table.astype(compute);
    GpuBackend::scatter(lookup, sums, indices, entries.astype(compute), true);
    copy(sums, table);
    return;
  }
  const Faults::Check check = check_indices(lookup);
  const Array links = link_equal_indices(kernels_, lookup, indices);
  const Call::Binding values{add ? table.dtype() : same_size_integer(table.dtype()), compute};
  Call call("scatter", &scatter_end, compute, add ? 1 : 0);
  call.array(table, values).array(entries, values).integers(indices).integers(check.record).integers(links);
  for (std::int64_t first = 0; first < lookup.count; first += stretch) {
    run_lookup(kernels_, call, lookup, check.site, first, std::min(stretch, lookup.count - first), scatter_end);
  }
}

}  // namespace catena::gpu
