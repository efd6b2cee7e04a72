#include <set>

#include "functions/peer_cases.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

const std::map<std::string, Array>& peer_entries() {
  static const auto entries = [] {
    auto all = load_arrays(test_file("functions/fixtures/chainer.npz"));
    all.merge(load_arrays(test_file("functions/fixtures/pytorch.npz")));
    return all;
  }();
  return entries;
}

}  // namespace

std::vector<std::string> PeerFixture::names() {
  std::set<std::string> names;
  for (const auto& [key, array] : peer_entries()) names.insert(key.substr(0, key.find('/')));
  return {names.begin(), names.end()};
}

Array PeerFixture::operator[](const std::string& key) const {
  const auto found = peer_entries().find(name_ + '/' + key);
  return found != peer_entries().end() ? found->second : Array();
}

Arrays PeerFixture::inputs(Dtype dtype, const Device& device) const {
  Arrays arrays;
  while (true) {
    const std::string number = std::to_string(arrays.size());
    const Array x = (*this)['x' + number].defined() ? (*this)['x' + number] : (*this)['c' + number];
    if (!x.defined()) return arrays;
    arrays.push_back((is_floating(x.dtype()) ? x.astype(dtype) : x).copy().to(device));
  }
}

Variables PeerFixture::variables(const Arrays& arrays) const {
  Variables xs;
  for (const Array& x : arrays) {
    xs.push_back((*this)['x' + std::to_string(xs.size())].defined() && is_floating(x.dtype()) ? leaf(x) : Variable(x));
  }
  return xs;
}

}  // namespace catena::tests
