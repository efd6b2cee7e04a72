#include <cmath>
#include <iostream>
#include <set>

#include "base/fail.hpp"
#include "commands.hpp"

namespace catena::tool {
namespace {

using detail::format;

double gap_between(double a, double b) { return std::abs(a - b); }
double gap_between(std::int64_t a, std::int64_t b) {
  return static_cast<double>(static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b)));
}

// Describes how the elements differ, or returns an empty string. NaN equals NaN here. Integers are compared as int64,
// since a double would drop their last digits.
template <class Number>
std::string compare_elements(const Array& first, const Array& second, Tolerance tolerance) {
  std::int64_t count = 0;
  double largest = 0;
  for_each_piece(first.size(), [&](const Slice& piece) {
    const std::vector<Number> a = first[piece].to_vector<Number>();
    const std::vector<Number> b = second[piece].to_vector<Number>();
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (a[i] == b[i] || (std::isnan(static_cast<double>(a[i])) && std::isnan(static_cast<double>(b[i])))) continue;
      const double gap = gap_between(a[i], b[i]);
      if (std::isfinite(gap) && gap <= tolerance.absolute + tolerance.relative * std::abs(static_cast<double>(b[i])))
        continue;
      ++count;
      if (!std::isnan(largest) && !(gap <= largest)) largest = gap;
    }
  });
  return count == 0 ? "" : format("{} of {} elements differ, by up to {:.6g}", count, first.size(), largest);
}

std::string kind_of(const detail::Entry& entry) {
  if (std::holds_alternative<std::string>(entry)) return "text";
  return detail::is_absent(entry) ? "absent" : format("shape {}", std::get<Array>(entry).shape());
}

// Describes how two entries differ, or returns an empty string if they agree.
std::string difference(const detail::Entry& first, const detail::Entry& second, Tolerance tolerance) {
  if (kind_of(first) != kind_of(second)) return format("{} against {}", kind_of(first), kind_of(second));
  if (const auto* text = std::get_if<std::string>(&first))
    return *text == std::get<std::string>(second) ? "" : "the texts differ";
  if (detail::is_absent(first)) return "";
  const Array a = std::get<Array>(first).reshape({std::get<Array>(first).size()});
  const Array b = std::get<Array>(second).reshape(a.shape());
  const bool has_floats = is_floating(a.dtype()) || is_floating(b.dtype());
  std::string values =
      has_floats ? compare_elements<double>(a, b, tolerance) : compare_elements<std::int64_t>(a, b, tolerance);
  // With a tolerance, only the values matter, and different dtypes are no difference.
  if (a.dtype() == b.dtype() || tolerance.absolute > 0 || tolerance.relative > 0) return values;
  return format("{} against {}{}{}", a.dtype(), b.dtype(), values.empty() ? "" : "; ", values);
}

}  // namespace

bool diff(const Source& first, const Source& second, Tolerance tolerance) {
  std::set<std::string> keys;
  for (const Source* file : {&first, &second}) {
    warn_of_annotations(*file, "not compared");
    for (const std::string& key : file->reader().keys()) keys.insert(key);
  }
  std::size_t differing = 0;
  std::size_t unread = 0;
  for (const std::string& key : keys) {
    std::string finding = first.reader().contains(key) ? "only in A" : "only in B";
    try {
      if (first.reader().contains(key) && second.reader().contains(key))
        finding = difference(first.read(key), second.read(key), tolerance);
      if (finding.empty()) continue;
      ++differing;
    } catch (const FileError& error) {
      finding = shown(error.what());
      ++unread;
    }
    std::cout << shown(key) << ": " << finding << '\n';
  }
  if (unread > 0)
    detail::fail<FileError>("{} of {} entries could not be compared, and {} of the others differ", unread, keys.size(),
                            differing);
  std::cout << (differing == 0 ? format("All {} entries agree\n", keys.size())
                               : format("{} of {} entries differ\n", differing, keys.size()));
  return differing == 0;
}

}  // namespace catena::tool
