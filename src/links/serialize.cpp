// Saving and loading name a tied object under each of its paths, so that a file also fits an untied model.
#include <cstring>
#include <unordered_map>
#include <vector>

#include "core/fail.hpp"
#include "core/storage.hpp"
#include "links/parameter_body.hpp"
#include "links/walk.hpp"

namespace catena {
namespace {

using namespace detail;

bool same_bits(const Array& a, const Array& b) {
  const Array left = a.to(Device()).contiguous();
  const Array right = b.to(Device()).contiguous();
  return std::memcmp(host_bytes(left), host_bytes(right), static_cast<std::size_t>(left.nbytes())) == 0;
}

class Exchange final : public Visitor {
 public:
  explicit Exchange(const Serializer& serializer) : serializer_(serializer) {}

  void on_resident(DeviceResident& resident) override {
    if (is_transient() || std::ranges::find(owners_, &resident) != owners_.end()) return;
    owners_.push_back(&resident);
    Residents::visit(resident, *this);
    owners_.pop_back();
  }

 private:
  void on_parameter(Parameter& parameter) override {
    Array array = parameter.handle()->data;
    if (!exchange(array, parameter.device(), parameter.dtype())) return;
    parameter.cleargrad();
    if (array.defined()) {
      parameter.set_array(array);
    } else {  // a failed load is being undone
      parameter.handle()->data = Array();
    }
  }

  void on_array(Array& array) override { exchange(array, owners_.back()->device(), owners_.back()->dtype()); }

  void on_variable(Variable& variable) override {
    Array array = variable.defined() ? variable.array() : Array();
    if (exchange(array, owners_.back()->device(), owners_.back()->dtype())) variable = array;
  }

  void on_value(const Value& value) override {
    if (!is_transient()) value.exchange(serializer_, key(), value.address);
  }

  std::string key() const { return path().substr(1); }

  // Returns whether `array` is now another handle. One that was lazy gets the given device and dtype.
  bool exchange(Array& array, const Device& device, Dtype dtype) {
    if (is_transient()) return false;
    const Array before = array;
    if (const auto tied = loaded_.find(before.handle().get()); tied != loaded_.end()) {
      check_tie(array, tied->second.first);
      return false;
    }
    if (!serializer_(key(), array) || !serializer_.is_loading()) return false;
    if (!before.defined() && array.defined()) {
      array = (is_floating(array.dtype()) ? array.astype(dtype) : array).to(device);
    }
    if (array.defined()) loaded_[&array.body()] = {key(), array};
    return array.handle() != before.handle();
  }

  void check_tie(const Array& loaded, const std::string& first_key) const {
    Array other = loaded.copy();
    if (serializer_(key(), other) && other.defined() && !same_bits(loaded, other)) {
      fail<FileError>("'{}' and '{}' differ, but are one tied array in the model", serializer_.path(first_key),
                      serializer_.path(key()));
    }
  }

  const Serializer& serializer_;
  std::vector<DeviceResident*> owners_;
  std::unordered_map<const ArrayBody*, std::pair<std::string, Array>> loaded_;
};

}  // namespace

void DeviceResident::serialize(Serializer& serializer) { Exchange(serializer).on_resident(*this); }

}  // namespace catena
