// debuggers.sh looks at this program's variables after it has died of an error.
#include <catena/catena.hpp>

using namespace catena;

namespace {

struct Net : Chain {
  L::Linear hidden{3, 2, {.initialW = initializers::Constant(0.5)}};
  L::Linear out{4, 1};
  CATENA_MEMBERS(hidden, out)
  Variable forward(const Variable& x) {
    return out(hidden(x));  // the faulty line
  }
};

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  const Array matrix = arange(6, Dtype::int16).reshape({2, 3}).transpose()[Slice{1}];
  const Array narrow = make_array({1.5F, -2.0F}).astype(Dtype::bfloat16);
  const Array large = arange(1000, Dtype::float64);
  const Array absent;
  const Variable x(make_array({1.0F, 2.0F, 3.0F}, {1, 3}), {.requires_grad = true});
  F::sum(x * x).backward();
  Net net;
  net(x);
}
