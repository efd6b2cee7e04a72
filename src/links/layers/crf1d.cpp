#include <catena/links/crf1d.hpp>

#include "functions/common.hpp"
#include "functions/sequence/steps.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

Ints sequence_lengths(VariableSpan xs) {
  Ints lengths = F::lengths_of("CRF1d", xs);
  if (lengths.contains(0))
    detail::fail<ShapeError>("CRF1d: the sequences have lengths {}, but none may be empty", lengths);
  return lengths;
}

}  // namespace

CRF1d::CRF1d(std::int64_t n_label, const Initializer& initial_cost)
    : cost(sized_parameter("cost", initial_cost, {positive("CRF1d", "n_label", n_label), n_label})) {}

Variable CRF1d::forward(VariableSpan xs, VariableSpan ys, const CRF1dCallOptions& options) {
  if (!options.transpose) return F::crf1d(hooked(cost), xs, ys, options.reduce);
  const Ints lengths = sequence_lengths(xs);
  if (const Ints given = sequence_lengths(ys); given != lengths) {
    detail::fail<ShapeError>("CRF1d: the sequences have lengths {} but their labels {}", lengths, given);
  }
  detail::check_same_device("CRF1d", "xs", xs[0].array(), "ys", ys[0].array());
  const F::Packing packing(lengths, xs[0].device());
  const Variable loss = F::crf1d(hooked(cost), packing.steps(xs), packing.steps(ys), options.reduce);
  return options.reduce == F::Reduce::no ? packing.unsort(loss, 0) : loss;
}

Variable CRF1d::operator()(VariableSpan xs, VariableSpan ys, const CRF1dCallOptions& options) {
  return detail::call_link(*this, [&] { return forward(xs, ys, options); }, xs, ys);
}

std::pair<Variable, std::vector<Variable>> CRF1d::argmax(VariableSpan xs, bool transpose) {
  if (!transpose) return F::argmax_crf1d(hooked(cost), xs);
  const Ints lengths = sequence_lengths(xs);
  const F::Packing packing(lengths, xs[0].device());
  const auto [score, path] = F::argmax_crf1d(hooked(cost), packing.steps(xs));
  return {packing.unsort(score, 0), packing.unpack(F::concat(path, 0))};
}

CATENA_DEFINE_MEMBERS(CRF1d, cost)

}  // namespace catena::links
