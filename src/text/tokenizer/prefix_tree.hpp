#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace catena::detail {

/// A trie over bytes, which finds strings by their position in a list. Of equal strings the last counts, and empty ones
/// are left out.
class PrefixTree {
 public:
  /// The node of the empty prefix. As it is no node's child, it also stands for a prefix that no string has.
  static constexpr std::uint32_t root = 0;

  explicit PrefixTree(const std::vector<std::string>& strings) {
    std::vector<std::uint32_t> order(strings.size());
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::sort(order, {}, [&](std::uint32_t i) { return std::pair(std::string_view(strings[i]), i); });
    // The nodes are made breadth first, so that the children of each lie side by side.
    std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> ranges{{0, order.size(), 0}};
    for (std::size_t node = 0; node < ranges.size(); ++node) {
      auto [first, last, depth] = ranges[node];
      nodes_.push_back({static_cast<std::uint32_t>(ranges.size()), -1});
      for (; first < last && strings[order[first]].size() == depth; ++first)
        nodes_[node].value = depth > 0 ? static_cast<std::int32_t>(order[first]) : -1;
      for (std::size_t end = first; first < last; first = end) {
        labels_ += strings[order[first]][depth];
        while (end < last && strings[order[end]][depth] == labels_.back()) ++end;
        ranges.emplace_back(first, end, depth + 1);
      }
    }
    nodes_.push_back({static_cast<std::uint32_t>(ranges.size()), -1});
  }

  /// Calls `found(size, position)` for each string that consists of the node's prefix and the first `size` bytes of
  /// `text`, from the shortest on.
  void for_each_prefix(std::string_view text, const auto& found, std::uint32_t node = root) const {
    for (std::size_t size = 0; size < text.size() && (node = child(node, text[size])) != root;) {
      ++size;
      if (nodes_[node].value >= 0) found(size, nodes_[node].value);
    }
  }

  /// Returns the node of a prefix, or nothing if no string starts with it.
  std::optional<std::uint32_t> node_of(std::string_view prefix) const {
    std::uint32_t node = root;
    for (const char byte : prefix) {
      node = child(node, byte);
      if (node == root) return std::nullopt;
    }
    return node;
  }

  std::optional<std::int32_t> find(std::string_view text) const {
    const std::int32_t value = nodes_[node_of(text).value_or(root)].value;
    return value >= 0 ? std::optional(value) : std::nullopt;
  }

 private:
  struct Node {
    std::uint32_t first_child;
    std::int32_t value;
  };

  std::uint32_t child(std::uint32_t node, char byte) const {
    const std::uint32_t first = nodes_[node].first_child;
    const void* const found = std::memchr(labels_.data() + first, byte, nodes_[node + 1].first_child - first);
    return found != nullptr ? static_cast<std::uint32_t>(static_cast<const char*>(found) - labels_.data()) : root;
  }

  std::vector<Node> nodes_;
  std::string labels_ = " ";  // the last byte of each node's prefix
};

}  // namespace catena::detail
