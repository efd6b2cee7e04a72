// einsum and tensordot. Both contract two operands at a time, as one batched matrix product.
#include <catena/functions/contraction.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/matmul.hpp>
#include <map>

#include "functions/common.hpp"

namespace catena::functions {
namespace {

// A variable with a label for each axis. A label is a letter, or a negative number for an axis of an ellipsis, counting
// -1, -2 and so on from its end.
struct Term {
  Ints axes_of(const Ints& wanted) const {
    Ints axes;
    for (const std::int64_t label : wanted) axes.push_back(std::ranges::find(labels, label) - labels.begin());
    return axes;
  }
  Shape sizes_of(const Ints& wanted) const { return sizes_at(value.shape(), axes_of(wanted)); }

  /// The value, transposed and reshaped to (batch, rows, columns). Each argument lists the labels of one of these axes.
  Variable matrices(const Ints& batch, const Ints& rows, const Ints& columns) const {
    return reshape(transpose(value, axes_of(join(join(batch, rows), columns))),
                   {product(sizes_of(batch)), product(sizes_of(rows)), product(sizes_of(columns))});
  }

  Variable value;
  Ints labels;
};

// The labels that are in `among`, or those that are not, in their original order.
Ints only(const Ints& labels, const Ints& among, bool are_among = true) {
  Ints kept;
  for (const std::int64_t label : labels) {
    if (among.contains(label) == are_among) kept.push_back(label);
  }
  return kept;
}

Ints without(const Ints& labels, const Ints& dropped) { return only(labels, dropped, false); }

Term sum_all_but(const Term& term, const Ints& needed) {
  const Ints unneeded = without(term.labels, needed);
  if (unneeded.empty()) return term;
  return {sum(term.value, {.axis = term.axes_of(unneeded)}), only(term.labels, needed)};
}

// Multiplies two terms, and sums over the labels that both have and that are not needed later.
Term contract(const Term& a, const Term& b, const Ints& needed) {
  const Ints shared = only(a.labels, b.labels);
  const Ints batch = only(shared, needed);
  const Ints inner = without(shared, needed);
  const Ints rows = without(a.labels, shared);
  const Ints columns = without(b.labels, shared);
  const Variable left = a.matrices(batch, rows, inner);
  const Variable right = b.matrices(batch, inner, columns);
  return {reshape(inner.empty() ? left * right : matmul(left, right),
                  join(a.sizes_of(join(batch, rows)), b.sizes_of(columns))),
          join(join(batch, rows), columns)};
}

// Merges axes that have the same label, as in "ii->i".
Term take_diagonals(Term term) {
  for (int second = 0; second < term.labels.size(); ++second) {
    const std::int64_t label = term.labels[second];
    const std::int64_t first = term.axes_of(label)[0];
    if (first == second) continue;
    const Ints others = sizes_at(term.labels, other_axes({first, second}, term.labels.size()));
    return take_diagonals({diagonal(term.value, {0, first, second}), join(others, label)});
  }
  return term;
}

// Parses the subscripts of einsum and checks them against the operands. It gives a Term for each operand, and the
// labels of the output.
class Subscripts {
 public:
  Subscripts(std::string_view text, VariableSpan operands) : text_(text) {
    std::string compact(text);
    std::erase(compact, ' ');
    const std::size_t arrow = compact.find("->");
    std::string_view inputs = std::string_view(compact).substr(0, arrow);
    if (std::ranges::count(inputs, ',') + 1 != std::ssize(operands))
      refuse(format("do not have a term for each of {} operands", operands.size()));
    for (const Variable& x : operands) {
      check_floats("einsum", {{"the first operand", operands[0]}, {"a later one", x}});
      const std::string_view term = inputs.substr(0, inputs.find(','));
      inputs.remove_prefix(std::min(term.size() + 1, inputs.size()));
      add_term(term, x);
    }
    for (Term& term : terms) {
      const Shape shape = full_shape(term.labels);
      if (shape != term.value.shape()) term.value = broadcast_to(term.value, shape);
      term = take_diagonals(term);
    }
    arrow == std::string::npos ? imply_output() : read_output(std::string_view(compact).substr(arrow + 2));
  }

  std::vector<Term> terms;
  Ints output;

 private:
  struct Label {
    std::int64_t size;
    int uses;
  };

  [[noreturn]] void refuse(const std::string& reason) const {
    fail<ValueError>("einsum: the subscripts '{}' {}", text_, reason);
  }

  Ints labels_of(std::string_view term, int ellipsis_axes) const {
    Ints labels;
    const std::size_t ellipsis = term.find("...");
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (i == ellipsis) {
        for (int label = -ellipsis_axes; label < 0; ++label) labels.push_back(label);
        i += 2;
      } else if ((term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z')) {
        labels.push_back(term[i]);
      } else {
        refuse("may hold only letters, commas, one '->', and one '...' in each term");
      }
    }
    return labels;
  }

  void add_term(std::string_view text, const Variable& x) {
    const Ints labels = labels_of(text, x.ndim() - labels_of(text, 0).size());
    if (labels.size() != x.ndim()) fail<ShapeError>("einsum: the term '{}' does not fit shape {}", text, x.shape());
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const std::int64_t size = x.shape()[axis];
      Label& known = labels_.try_emplace(labels[axis], Label{size, 0}).first->second;
      ++known.uses;
      const bool stretches = labels[axis] < 0;
      if (stretches && known.size == 1) known.size = size;
      if (known.size != size && !(stretches && size == 1)) {
        fail<ShapeError>("einsum: in '{}', axis {} of shape {} must have size {}, as elsewhere", text_, axis, x.shape(),
                         known.size);
      }
    }
    terms.push_back({widened(x), labels});
  }

  Shape full_shape(const Ints& labels) const {
    Shape shape;
    for (const std::int64_t label : labels) shape.push_back(labels_.at(label).size);
    return shape;
  }

  // Without '->', the output has the axes of the ellipsis, and then the letters that occur once, in ASCII order.
  void imply_output() {
    for (const auto& [label, known] : labels_) {
      if (label < 0 || known.uses == 1) output.push_back(label);
    }
  }

  void read_output(std::string_view text) {
    const auto ellipsis_axes = static_cast<int>(std::distance(labels_.begin(), labels_.lower_bound(0)));
    if (ellipsis_axes > 0 && text.find("...") == std::string_view::npos) refuse("need '...' in the output");
    for (const std::int64_t label : labels_of(text, ellipsis_axes)) {
      if (!labels_.contains(label) || output.contains(label)) {
        refuse(format("have '{}' in the output twice, or in no operand", static_cast<char>(label)));
      }
      output.push_back(label);
    }
  }

  std::string_view text_;
  std::map<std::int64_t, Label> labels_;
};

}  // namespace

Variable tensordot(const Variable& a, const Variable& b, int axes) {
  if (axes < 0 || axes > std::min(a.ndim(), b.ndim())) {
    fail<ShapeError>("tensordot: shapes {} and {} do not have {} axes to sum over", a.shape(), b.shape(), axes);
  }
  return tensordot(a, b, part(iota(a.ndim()), a.ndim() - axes, a.ndim()), iota(axes));
}

Variable tensordot(const Variable& a, const Variable& b, const Ints& a_axes, const Ints& b_axes) {
  constexpr const char* name = "tensordot";
  check_floats(name, {{"a", a}, {"b", b}});
  normalize_axes(name, a_axes, a.shape());
  normalize_axes(name, b_axes, b.shape());
  if (sizes_at(a.shape(), a_axes) != sizes_at(b.shape(), b_axes)) {
    fail<ShapeError>("{}: axes {} of shape {} must have the sizes of axes {} of shape {}", name, a_axes, a.shape(),
                     b_axes, b.shape());
  }
  const Term left{a, iota(a.ndim())};
  Term right{b, part(iota(a.ndim() + b.ndim()), a.ndim(), a.ndim() + b.ndim())};
  for (int i = 0; i < a_axes.size(); ++i) right.labels[b_axes[i]] = left.labels[a_axes[i]];
  return contract(left, right, {}).value;
}

Variable einsum(std::string_view subscripts, VariableSpan operands) {
  const Subscripts parsed(subscripts, operands);
  Term result = parsed.terms[0];
  for (std::size_t next = 1; next < parsed.terms.size(); ++next) {
    const Term& term = parsed.terms[next];
    Ints needed = parsed.output;
    for (std::size_t later = next + 1; later < parsed.terms.size(); ++later)
      needed = join(needed, parsed.terms[later].labels);
    result = contract(sum_all_but(result, join(needed, term.labels)), sum_all_but(term, join(needed, result.labels)),
                      needed);
  }
  result = sum_all_but(result, parsed.output);
  const Variable y = transpose(result.value, result.axes_of(parsed.output));
  return is_autocasting() ? y : as_dtype(y, operands[0].dtype());
}

}  // namespace catena::functions
