// Finds the first few elements of each row without sorting it. Each thread of a group keeps the best element of its own
// stripe of the row. In each round the group takes the best of those, and searches only the winner's stripe again.
#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/layers/families.hpp"

namespace catena::gpu {
namespace {

// VARIANT is 1 for a descending order. A position of -1 stands for no element.
constexpr std::string_view selection_helpers = R"(
typedef struct { T value; i32 at; } Item;

FUNCTION bool precedes(Item a, Item b) {
  if (a.at < 0 || b.at < 0) return b.at < 0 && a.at >= 0;
  const bool is_less = a.value < b.value || (b.value != b.value && a.value == a.value);
  const bool is_more = b.value < a.value || (a.value != a.value && b.value == b.value);
  return is_less || is_more ? is_less != VARIANT : a.at < b.at;
}

FUNCTION Item best_of_group(LOCAL Item* shared, Item own) {
  for (u32 gap = GROUP / 2; gap > 0; gap /= 2) {
    shared[LANE] = own;
    BARRIER();
    const Item other = shared[LANE ^ gap];
    if (precedes(other, own)) own = other;
    BARRIER();
  }
  return own;
}

// The best element at `first`, `first + step` and so on that comes after `last`.
FUNCTION Item best_after(GLOBAL const Stored_x* row, i64 first, i64 step, i64 size, Item last) {
  Item best = {0, -1};
  for (i64 i = first; i < size; i += step) {
    const Item next = {load_x(row + i), (i32)i};
    if ((last.at < 0 || precedes(last, next)) && precedes(next, best)) best = next;
  }
  return best;
}
)";

constexpr std::string_view selection_body = R"(
  SHARED Item shared[GROUP];
  x += GROUP_ID * p.size;
  Item winner = {0, -1};
  Item own = best_after(x, LANE, GROUP, p.size, winner);
  for (i64 turn = 0; turn < p.count; ++turn) {
    winner = best_of_group(shared, own);
    if (LANE == 0) store_y(y + GROUP_ID * p.count + turn, winner.at);
    const u32 stripe = (u32)winner.at % GROUP;
    const Item next = best_of_group(shared, best_after(x, stripe + LANE * GROUP, GROUP * GROUP, p.size, winner));
    if (LANE == stripe) own = next;
  }
)";

Array select_by_rounds(const Array& x, std::int64_t count, bool descending) {
  constexpr std::int64_t most_rounds = 128;
  GpuBackend& gpu = gpu_of(x.device());
  if (count > most_rounds || x.shape()[1] > INT32_MAX || x.shape()[0] > INT32_MAX || !gpu.computes(x.dtype()))
    return {};
  Array y = allocate({x.shape()[0], count}, Dtype::int64, x.device());
  gpu.kernels().run(
      Call("select", &selection_body, x.dtype(), descending ? 1 : 0).array(x).integers(y).word(x.shape()[1], count),
      x.shape()[0], [] {
        return KernelText{.arrays = "x y",
                          .fields = "i64 size, count;",
                          .helpers = std::string(selection_helpers),
                          .body = std::string(selection_body)};
      });
  return y;
}

}  // namespace

const SelectionKernels selection_kernels{select_by_rounds};

}  // namespace catena::gpu
