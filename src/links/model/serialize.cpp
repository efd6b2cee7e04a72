// Saves and loads a model's members. Saving writes a tied object under each of its paths, so that the file also fits an
// untied model. Loading needs only one of those paths.
#include <catena/core/creation.hpp>
#include <iterator>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "array/row_major_bytes.hpp"
#include "base/fail.hpp"
#include "kernels/narrowing.hpp"
#include "links/model/lazy_shapes.hpp"
#include "links/model/parameter_body.hpp"
#include "links/model/twin_layout.hpp"
#include "links/model/walk.hpp"
#include "serializers/foreign/quirks.hpp"

namespace catena {
namespace {

using namespace detail;

// Collects the keys under which each object of a model is stored.
class TiedKeys final : public StoredMembers {
 public:
  using StoredMembers::StoredMembers;

  /// Returns the keys that the file lacks but does not need, because it holds the same object under another key.
  std::set<std::string> dispensable(const Serializer& serializer) const {
    std::set<std::string> found;
    const auto is_stored = [&](const std::string& name) { return serializer.contains(name); };
    for (const auto& [object, keys] : keys_) {
      if (keys.size() > 1 && std::ranges::any_of(keys, is_stored))
        std::ranges::remove_copy_if(keys, std::inserter(found, found.end()), is_stored);
    }
    return found;
  }

 private:
  void on_parameter(Parameter& parameter) override {
    note(handle_of(parameter)->data, handle_of(parameter).get(), nullptr);
  }
  void on_array(Array& array) override { note(array, &array, &owner()); }
  void on_variable(Variable& variable) override {
    note(variable.defined() ? variable.array() : Array(), &variable, &owner());
  }
  void on_value(const Value& value) override { note({}, value.address, &owner()); }

  // A member without an array is identified by its address and its owner, because `visit` may list a local variable.
  void note(const Array& array, const void* address, const void* within) {
    if (!is_transient())
      keys_[array.defined() ? Identity(&body_of(array), nullptr) : Identity(address, within)].push_back(key());
  }

  using Identity = std::pair<const void*, const void*>;
  std::map<Identity, std::vector<std::string>> keys_;
};

// Passes each member to the serializer, which either saves it or loads into it.
class Exchange final : public StoredMembers {
 public:
  Exchange(const Serializer& serializer, const DeviceResident& root, std::set<std::string> dispensable)
      : StoredMembers(serializer.naming()), serializer_(serializer), dispensable_(std::move(dispensable)) {
    if (serializer.is_loading()) shapes_.emplace(root);
  }

  // The walk goes on after a lazy member refuses its entry, so the error also names a sized member that differs.
  void run(DeviceResident& root) {
    try {
      on_resident(root);
    } catch (const FileError& error) {
      if (refusal_.empty()) throw;
      fail<FileError>("{}, and {}", refusal_, error.message());
    }
    if (!refusal_.empty()) fail<FileError>("{}; to skip such entries, load with {{.strict = false}}", refusal_);
  }

 private:
  // The device and dtype that a lazy member gets when it is loaded.
  struct Destination {
    const void* member;
    Device device;
    Dtype dtype;
    bool is_parameter = false;
  };

  void on_parameter(Parameter& parameter) override {
    Array array = handle_of(parameter)->data;
    if (!exchange(array, {handle_of(parameter).get(), parameter.device(), parameter.dtype(), true})) return;
    parameter.cleargrad();
    if (array.defined()) {
      parameter.set_array(array);
    } else {  // a failed load is being undone
      handle_of(parameter)->data = Array();
    }
  }

  void on_array(Array& array) override { exchange(array, {&array, owner().device(), member_dtype(owner().dtype())}); }

  void on_variable(Variable& variable) override {
    Array array = variable.defined() ? variable.array() : Array();
    if (exchange(array, {&variable, owner().device(), owner().dtype()})) variable = array;
  }

  // Carried state, such as an LSTM's, has an entry in the file only while it is defined.
  void on_carried(Variable& variable) override {
    if (!serializer_.has_carried_state() || !foreign::has_carried_state(naming())) {
      serializer_.skip(key());
    } else if (serializer_.is_loading()) {
      load_carried(variable);
    } else if (variable.defined()) {
      Array array = variable.array();
      serializer_(key(), array);
    }
  }

  // The state is replaced and not overwritten: its shape follows the batch, and the caller may hold its array as a
  // result.
  void load_carried(Variable& variable) {
    Array array;
    if (serializer_.contains(key()) && !serializer_(key(), array)) return;
    if (!array.defined()) {
      variable = Variable();
    } else if (!variable.defined() || handle_of(array) != handle_of(variable.array())) {
      if (!accepts(&variable, array.shape())) return;
      const std::optional<Dtype> cast = Residents::placement(owner()).dtype;
      variable = (cast && is_floating(array.dtype()) ? converted(array, *cast) : array).to(owner().device());
    }
  }

  void on_value(const Value& value) override {
    if (is_wanted()) value.exchange(serializer_, key(), value.address);
    if (serializer_.is_loading()) ++Residents::revision(owner());
  }

  bool is_wanted() const { return !is_transient() && !dispensable_.contains(key()); }

  // Saves or loads one array. Returns whether loading replaced `array` with another one.
  bool exchange(Array& array, const Destination& lazy) {
    if (!is_wanted()) return false;
    const Array before = array;
    if (const auto tied = loaded_.find(handle_of(before).get()); tied != loaded_.end()) {
      check_tie(array, tied->second.first);
      return false;
    }
    if (!serializer_(key(), array) || !serializer_.is_loading()) return false;
    if (!before.defined() && array.defined()) {
      const Array stored = std::exchange(array, {});
      if (!accepts(lazy.member, stored.shape())) return false;
      const bool is_cast =
          (is_floating(stored.dtype()) && !is_fixed()) || lazy.is_parameter || shapes_->has_rule(lazy.member);
      array = (is_cast ? converted(stored, lazy.dtype) : stored).to(lazy.device);
    }
    if (array.defined()) loaded_[&body_of(array)] = {key(), array};
    return handle_of(array) != handle_of(before);
  }

  Array converted(const Array& stored, Dtype dtype) const {
    Array result = stored.astype(dtype);
    warn_if_overflowed(format("load: '{}'", serializer_.path(key())), stored, result);
    return result;
  }

  // Returns whether a lazy member can take `shape`. If it cannot, only the archive knows whether that is an error or
  // the entry is skipped. To find out, this asks for the entry again with an array that cannot hold it.
  bool accepts(const void* member, const Shape& shape) {
    const std::optional<std::string> needed = shapes_->try_shape(member, shape);
    if (!needed) return true;
    try {
      if (Array misfit = empty(shape.empty() ? Shape{0} : Shape()); !serializer_(key(), misfit)) return false;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its message would describe the stand-in
    }
    if (refusal_.empty())
      refusal_ = format("'{}' has shape {} in the file but the link needs {}", serializer_.path(key()), shape, *needed);
    return false;
  }

  void check_tie(const Array& loaded, const std::string& first_key) const {
    Array other;
    const auto is_same = [&](const Array& x) {
      return have_same_bits(x.astype(loaded.dtype()), other.astype(loaded.dtype()));
    };
    if (!serializer_(key(), other) || !other.defined() || is_same(loaded)) return;
    // The rehearsal of a load leaves large parameters as they are, so the first entry is read again.
    if (Array first; !serializer_(first_key, first) || !first.defined() || !is_same(first)) {
      fail<FileError>("'{}' and '{}' differ, but are one tied array in the model", serializer_.path(first_key),
                      serializer_.path(key()));
    }
  }

  const Serializer& serializer_;
  std::set<std::string> dispensable_;
  std::optional<LazyShapes> shapes_;  // when loading
  std::string refusal_;               // about the first entry that a lazy member could not take
  std::unordered_map<const ArrayBody*, std::pair<std::string, Array>> loaded_;
};

}  // namespace

void DeviceResident::serialize(Serializer& serializer) {
  TwinLayout twin(serializer.naming(), serializer.path(""));
  twin.on_resident(*this);
  serializer.expect_model(twin.layout);
  TiedKeys ties(serializer.naming());
  if (serializer.is_loading()) {
    ties.on_resident(*this);
    ++revision_;
  }
  Exchange(serializer, *this, ties.dispensable(serializer)).run(*this);
}

}  // namespace catena
