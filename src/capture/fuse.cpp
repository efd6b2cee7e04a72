// Merges elementwise steps that cover the same elements into one pass. A value goes from one part to the next without
// memory only if its array has the dtype that both compute in, so each part rounds as it did on its own.
#include <map>

#include "array/layout.hpp"
#include "capture/passes.hpp"
#include "formula/schedule.hpp"
#include "formula/tape.hpp"

namespace catena::detail::capture {
namespace {

constexpr std::size_t most_parts = 64;  // a GPU compiles each fused formula, and holds its values in registers
constexpr std::size_t reach = 48;       // how many steps back to look for a partner

const Shape& shape_of(const std::vector<Part>& parts) { return parts[0].uses[0].view.shape; }

Dtype computes_in(std::span<const Use> uses) {
  Dtype widest = Dtype::bool_;
  for (const Use& use : uses) widest = use.view.buffer != none ? wider_of(widest, use.view.dtype) : widest;
  return accumulator_dtype(widest);
}

// Whether two views that broadcast to one shape give the same element at each position.
bool are_same_elements(const View& a, const View& b) {
  const auto step = [](const View& view, int back) {
    return back > view.shape.ndim() || view.shape[-back] == 1 ? 0 : view.strides[-back];
  };
  for (int back = 1; back <= std::max(a.shape.ndim(), b.shape.ndim()); ++back) {
    if (step(a, back) != step(b, back)) return false;
  }
  return a.buffer == b.buffer && a.offset == b.offset && a.dtype == b.dtype;
}

// Whether all arrays lie in memory in one dense order, or have a single element. Their shape is then irrelevant.
bool is_flat(std::span<const Use> uses, const Layout& like) {
  View pattern{like};
  return like.is_dense() && std::ranges::all_of(uses, [&](const Use& use) {
           pattern = {{use.view.dtype, like.device, like.shape, like.strides}, use.view.buffer, use.view.offset};
           return use.view.buffer == none || use.view.size() == 1 ||
                  (use.view.size() == like.size() && are_same_elements(use.view, pattern));
         });
}

bool try_reshape(std::vector<Part>& parts, const Layout& like) {
  const Layout own = parts[0].uses[0].view;
  if (own.size() != like.size() || !like.is_dense() ||
      !std::ranges::all_of(parts, [&](const Part& part) { return is_flat(part.uses, own); }))
    return false;
  for (Part& part : parts) {
    for (Use& use : part.uses) {
      const bool is_single = use.view.size() == 1 && !use.writes;
      use.view.shape = is_single ? Shape() : like.shape;
      use.view.strides = is_single ? Ints() : like.strides;
    }
  }
  return true;
}

// Calls `visit` for each pair of uses of one buffer.
void for_each_shared(const std::vector<Part>& first, const std::vector<Part>& second, const auto& visit) {
  for (const Part& a : first) {
    for (const Part& b : second) {
      for (const Use& x : a.uses) {
        for (const Use& y : b.uses) {
          if (x.view.buffer != none && x.view.buffer == y.view.buffer) visit(x, y);
        }
      }
    }
  }
}

bool can_join(const std::vector<Part>& first, const std::vector<Part>& second) {
  const Dtype dtype = computes_in(first[0].uses);
  bool can = shape_of(first) == shape_of(second) && computes_in(second[0].uses) == dtype;
  for_each_shared(first, second, [&](const Use& a, const Use& b) {
    if (a.writes || b.writes) can = can && are_same_elements(a.view, b.view);
    if (a.writes && b.reads) can = can && (a.view.dtype == dtype || a.view.dtype == Dtype::bool_);
  });
  return can;
}

// The parts of both, after reshaping those of one if that is needed and possible.
std::vector<Part> joined(std::vector<Part> first, std::vector<Part> second) {
  if (!can_join(first, second)) {
    std::optional<std::pair<Layout, Layout>> meeting;
    for_each_shared(first, second, [&](const Use& a, const Use& b) {
      if (!meeting && (a.writes || b.writes)) meeting.emplace(a.view, b.view);
    });
    const bool is_reshaped = meeting && (try_reshape(second, meeting->first) || try_reshape(first, meeting->second));
    if (!is_reshaped || !can_join(first, second)) return {};
  }
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::size_t find_operand(const std::vector<Use>& list, const Use& use) {
  const auto is_same = [&](const Use& other) {
    if (use.view.buffer != none || other.view.buffer != none) return are_same_elements(use.view, other.view);
    return std::bit_cast<std::uint64_t>(use.scalar.to_double()) ==
           std::bit_cast<std::uint64_t>(other.scalar.to_double());
  };
  return static_cast<std::size_t>(std::ranges::find_if(list, is_same) - list.begin());
}

// The operands of the whole: the outputs for which `is_needed` holds, and then the inputs.
std::vector<Use> operands_of(const std::vector<Part>& parts, const std::function<bool(const View&)>& is_needed) {
  std::vector<Use> written;
  std::vector<Use> inputs;
  for (const Part& part : parts) {
    for (const Use& use : std::span(part.uses).subspan(1)) {
      if (find_operand(written, use) == written.size() && find_operand(inputs, use) == inputs.size())
        inputs.push_back(use);
    }
    if (find_operand(written, part.uses[0]) == written.size()) written.push_back(part.uses[0]);
  }
  std::vector<Use> operands = written;
  std::erase_if(operands, [&](const Use& use) { return !is_needed(use.view); });
  const bool has_output = !operands.empty();
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  // A formula computes in the widest dtype of its arrays, so one of them may have to stay for that.
  return has_output && computes_in(operands) == computes_in(parts[0].uses) ? operands : std::vector<Use>();
}

class Fuser {
 public:
  explicit Fuser(Trace& trace) : trace_(trace), readers_(trace.buffers.size()), members_(trace.steps.size()) {
    for (std::size_t i = 0; i < trace.steps.size(); ++i) {
      members_[i] = {i};
      for_each_use(trace.steps[i], [&](const Use& use) {
        if (use.reads) readers_[static_cast<std::size_t>(use.view.buffer)].push_back(i);
      });
    }
  }

  void run() {
    for (std::size_t i = 0; i < trace_.steps.size(); ++i) {
      for (std::optional<std::size_t> place = i; place;) place = merge_with_earlier(*place);
    }
    std::size_t i = 0;
    std::vector<Step> kept;
    for (Step& step : trace_.steps) {
      if (!members_[i++].empty()) kept.push_back(std::move(step));
    }
    trace_.steps = std::move(kept);
  }

 private:
  // Returns where the merged step is, if it found a partner. Steps that only share an input merge if they are
  // neighbours.
  std::optional<std::size_t> merge_with_earlier(std::size_t late) {
    const std::vector<Part> second = parts_of(trace_.steps[late]);
    bool is_neighbour = true;
    for (std::size_t early = late, seen = 0;
         !second.empty() && early > 0 && seen < reach && !trace_.steps[early - 1].stop;) {
      --early;
      if (members_[early].empty()) continue;
      ++seen;
      const Step& candidate = trace_.steps[early];
      const bool is_related =
          depend(candidate, trace_.steps[late]) || (is_neighbour && share_an_array(candidate, trace_.steps[late]));
      is_neighbour = false;
      if (!is_related || candidate.device != trace_.steps[late].device ||
          candidate.modes.updating != trace_.steps[late].modes.updating)
        continue;
      const std::vector<Part> first = parts_of(candidate);
      if (first.empty() || first.size() + second.size() > most_parts) continue;
      const bool can_hoist = can_pass(late, early, late);
      if ((can_hoist || can_pass(early, early, late)) &&
          try_merge(joined(first, second), early, late, can_hoist ? early : late))
        return can_hoist ? early : late;
    }
    return {};
  }

  static bool share_an_array(const Step& a, const Step& b) {
    return std::ranges::any_of(a.uses, [&](const Use& use) {
      return use.view.buffer != none && use.view.size() == a.uses[0].view.size() &&
             find_operand(b.uses, use) < b.uses.size();
    });
  }

  // Whether a step may move past all steps between two places.
  bool can_pass(std::size_t moved, std::size_t early, std::size_t late) const {
    for (std::size_t i = early + 1; i < late; ++i) {
      if (!members_[i].empty() && depend(trace_.steps[moved], trace_.steps[i])) return false;
    }
    return true;
  }

  bool try_merge(std::vector<Part> parts, std::size_t early, std::size_t late, std::size_t place) {
    if (parts.empty()) return false;
    std::vector<std::size_t> members = members_[early];
    members.insert(members.end(), members_[late].begin(), members_[late].end());
    const std::size_t start = std::ranges::min(members);
    // A step may have left out a value in an earlier round. Then no reader is left for it either.
    std::vector<Use> operands = operands_of(parts, [&](const View& view) {
      const std::vector<std::size_t>& readers = readers_[static_cast<std::size_t>(view.buffer)];
      return !trace_.is_temporary(view.buffer) ||
             std::any_of(std::ranges::upper_bound(readers, start), readers.end(),
                         [&](std::size_t reader) { return std::ranges::count(members, reader) == 0; });
    });
    if (operands.empty() || operands.size() >= max_operands) return false;
    Step& merged = trace_.steps[place];
    merged.parts = std::move(parts);
    merged.uses = std::move(operands);
    members_[early].clear();
    members_[late].clear();
    members_[place] = std::move(members);
    return true;
  }

  Trace& trace_;
  // Both hold the places that the steps had at the start.
  std::vector<std::vector<std::size_t>> readers_;  // by buffer
  std::vector<std::vector<std::size_t>> members_;  // by step; empty once it has gone into another
};

Step as_one_formula(const Step& step) {
  const auto outputs = static_cast<std::size_t>(std::ranges::count(step.uses, true, &Use::writes));
  const std::vector<Use> inputs(step.uses.begin() + static_cast<std::ptrdiff_t>(outputs), step.uses.end());
  Composition whole(inputs.size());
  std::vector<Use> written;
  std::vector<std::size_t> values;  // of those
  for (const Part& part : step.parts) {
    std::vector<std::size_t> arguments;
    for (const Use& use : std::span(part.uses).subspan(1)) {
      const std::size_t earlier = find_operand(written, use);
      arguments.push_back(earlier < written.size() ? values[earlier] : find_operand(inputs, use));
      if (earlier < written.size() && use.view.dtype == Dtype::bool_)
        arguments.back() = whole.as_condition(arguments.back());
    }
    const std::size_t place = find_operand(written, part.uses[0]);
    if (place == written.size()) written.push_back(part.uses[0]);
    values.resize(written.size());
    values[place] = whole.call(part.formula, arguments);
  }
  std::vector<std::size_t> results;
  for (const Use& output : std::span(step.uses).first(outputs))
    results.push_back(values[find_operand(written, output)]);
  return map_step({whole.finish(results), step.uses, outputs}, step);
}

// Makes `rider` ride on the kernel at `host` if that shares the array `shared` with it. The two may have steps between.
bool try_to_attach(Trace& trace, std::size_t host, std::size_t rider, const View& shared) {
  constexpr std::int64_t fewest = 1 << 13;  // a smaller array stays in the cache anyway
  Step& kernel = trace.steps[host];
  const Step& call = trace.steps[rider];
  if (std::string_view(call.kind) != "map" || call_of(call).formula.domain() == Domain::decaying ||
      shared.size() < fewest || call.device != kernel.device || accumulator_dtype(shared.dtype) != shared.dtype ||
      !is_floating(shared.dtype) || !shared.is_dense())
    return false;
  const bool leads = rider < host;
  const auto is_shared = [&](const Use& use) { return use.view.buffer == shared.buffer; };
  const auto fits = [&](const Use& use) {
    if (use.view.buffer == none || (use.view.size() == 1 && !is_shared(use))) return true;
    if (use.view.dtype != shared.dtype ||
        (is_shared(use) && (use.view.offset != shared.offset || use.view.size() != shared.size())))
      return false;
    // The kernel must not see what else the call writes. An epilogue may also run again, if its kernel starts anew.
    const auto is_touched = [&](const Use& other) { return other.view.buffer == use.view.buffer; };
    return is_shared(use) || !use.writes ||
           (std::ranges::none_of(kernel.uses, is_touched) &&
            (leads || std::ranges::count_if(call.uses, is_touched) == 1));
  };
  if (!is_flat(call.uses, call.uses[0].view) || !std::ranges::all_of(call.uses, fits) ||
      std::ranges::count_if(kernel.uses, is_shared) != 1)
    return false;
  for (const Use& use : kernel.uses) {
    const auto reads_it = [&](const Use& other) { return other.view.buffer == use.view.buffer; };
    if (use.writes && !is_shared(use) && std::ranges::any_of(call.uses, reads_it)) return false;
  }
  for (std::size_t i = std::min(host, rider) + 1; i < std::max(host, rider); ++i) {
    if (depend(call, trace.steps[i])) return false;
  }
  kernel.rider = std::make_shared<Step>(std::exchange(trace.steps[rider], Step{""}));
  kernel.rider_leads = leads;
  return true;
}

}  // namespace

std::vector<Part> parts_of(const Step& step) {
  if (!step.parts.empty()) return step.parts;
  const std::string_view kind = step.kind;
  const auto is_plain = [](const Use& use) {
    return is_floating(use.view.dtype) && accumulator_dtype(use.view.dtype) == use.view.dtype;
  };
  if (kind == "fill" && is_plain(step.uses[0])) {
    Use value;
    value.scalar = *std::get<const Scalar*>(step.arguments[0]);
    return {{Formula::identity, {step.uses[0], value}}};
  }
  if (kind == "copy" && step.uses[0].view.device == step.uses[1].view.device &&
      std::ranges::any_of(step.uses, is_plain))
    return {{Formula::identity, {step.uses[1], step.uses[0]}}};
  if (kind != "map") return {};
  const Part call = call_of(step);
  const bool suits =
      call.outputs == 1 && call.formula.domain() != Domain::decaying && is_floating(computes_in(call.uses));
  return suits ? std::vector{call} : std::vector<Part>();
}

void fuse(Trace& trace) { Fuser(trace).run(); }

void finish_fusion(Trace& trace) {
  for (Step& step : trace.steps) {
    if (!step.parts.empty()) step = as_one_formula(step);
  }
}

namespace {

// Looks for an elementwise step shortly before a reduction, if it `leads`, or else shortly after a product.
void find_rider(Trace& trace, std::size_t host, bool leads) {
  constexpr std::size_t distance = 4;
  const Step& step = trace.steps[host];
  const std::string_view kind = step.kind;
  if (!step.device.is_host() ||
      (leads ? kind != "reduce" : kind != "matmul" && kind != "convolution" && kind != "convolution_input_grad"))
    return;
  const View shared = std::ranges::find(step.uses, !leads, &Use::writes)->view;
  if (kind.starts_with("convolution") && shared.shape.ndim() != 4) return;  // a volume is summed from planes
  const auto is_partner = [&](const Use& use) {
    return use.view.buffer == shared.buffer && (leads ? use.writes : use.reads);
  };
  for (std::size_t gap = 1; gap <= distance && (leads ? gap <= host : host + gap < trace.steps.size()); ++gap) {
    const std::size_t other = leads ? host - gap : host + gap;
    if (std::ranges::any_of(trace.steps[other].uses, is_partner) && try_to_attach(trace, host, other, shared)) return;
  }
}

}  // namespace

void attach_riders(Trace& trace) {
  // The products choose first, since an epilogue also saves writing their result and reading it back.
  for (const bool leads : {false, true}) {
    for (std::size_t host = 0; host < trace.steps.size(); ++host) find_rider(trace, host, leads);
  }
  std::erase_if(trace.steps, [](const Step& step) { return *step.kind == '\0'; });
}

}  // namespace catena::detail::capture
