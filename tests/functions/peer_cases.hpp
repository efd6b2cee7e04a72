#pragma once

#include <catena/catena.hpp>
#include <map>
#include <string>

namespace catena::tests {

/// The variables in whatever a function returns.
struct Outputs : Variables {
  Outputs(std::initializer_list<Variable> list) : Variables(list) {}
  template <class Result>
  Outputs(const Result& result) {
    detail::collect_variables(*this, result);
  }
};

using PeerFunction = Outputs (*)(const Variables& inputs);

/// By the name of the case in fixtures/, where its inputs and results are.
const std::map<std::string, PeerFunction>& peer_cases();

/// Whether a GPU copies some of that case's arrays to the host.
bool runs_on_the_host(const std::string& name);

/// What Chainer or PyTorch made of a case. fixtures/cases.py describes the entries.
class PeerFixture {
 public:
  static std::vector<std::string> names();
  explicit PeerFixture(std::string name) : name_(std::move(name)) {}

  /// Undefined if there is no such entry.
  Array operator[](const std::string& key) const;
  Arrays inputs(Dtype dtype, const Device& device) const;
  /// Those whose gradients are compared require one.
  Variables variables(const Arrays& arrays) const;

 private:
  std::string name_;
};

}  // namespace catena::tests
