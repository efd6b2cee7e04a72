#include "distributed/transfers/handover.hpp"

#include <catena/core/creation.hpp>

#include "array/layout.hpp"
#include "array/storage.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

// A Handover as it travels ahead of its array.
struct Envelope {
  static Array of(const std::string& purpose, const Handover& side) {
    Array bytes = zeros({sizeof(Envelope)}, Dtype::uint8);
    Envelope& envelope = in(bytes);
    purpose.copy(envelope.purpose.data(), envelope.purpose.size() - 1);
    envelope.sends = side.sends;
    envelope.receives = side.receives;
    envelope.wants_gradient = side.wants_gradient;
    envelope.is_recording = side.is_recording;
    envelope.loss_scale = side.loss_scale;
    envelope.ndim = side.array.defined() ? side.array.ndim() : -1;
    if (!side.array.defined()) return bytes;
    envelope.dtype = side.array.dtype();
    std::ranges::copy(side.array.shape(), envelope.sizes.begin());
    return bytes;
  }
  static Envelope& in(const Array& bytes) { return *reinterpret_cast<Envelope*>(host_bytes(bytes)); }

  bool fits(const Envelope& other) const {
    return purpose == other.purpose && sends == other.receives && receives == other.sends;
  }
  std::string description() const {
    return format("{}{}{} in {}", sends ? "sends" : "", sends && receives ? " and " : "", receives ? "receives" : "",
                  purpose.data());
  }
  Handover unpacked() const {
    const Array room = ndim < 0 ? Array() : empty(Shape(std::vector(sizes.begin(), sizes.begin() + ndim)), dtype);
    return {sends, receives, room, wants_gradient, is_recording, loss_scale};
  }

  std::array<char, 64> purpose;
  std::array<std::int64_t, max_ndim> sizes;
  double loss_scale;
  int ndim;  // -1 without an array
  Dtype dtype;
  bool sends, receives, wants_gradient, is_recording;
};

}  // namespace

std::map<int, Handover> hand_over(const Job& job, const std::string& purpose, const std::map<int, Handover>& own) {
  const Channel& channel = job.pair_channel();
  std::vector<Request> requests;
  const auto wait_for_all = [&] {
    for (Request& request : requests) request.wait(purpose, true);
    requests.clear();
  };

  std::map<int, std::pair<Array, Array>> envelopes;
  for (const auto& [peer, side] : own) {
    const auto& [mine, theirs] =
        envelopes[peer] = {Envelope::of(purpose, side), empty({sizeof(Envelope)}, Dtype::uint8)};
    requests.push_back(channel.receive(theirs, peer));
    requests.push_back(channel.send(mine, peer));
  }
  wait_for_all();

  std::map<int, Handover> others;
  for (const auto& [peer, both] : envelopes) {
    const Envelope& mine = Envelope::in(both.first);
    const Envelope& theirs = Envelope::in(both.second);
    if (!mine.fits(theirs)) {
      if (own.size() > 1) wire().is_broken = true;  // the other peers already wait for their arrays
      fail<CommunicationError>("rank {} {}, but rank {} {}; the transfers of two ranks must match", job.rank(),
                               mine.description(), peer, theirs.description());
    }
    others[peer] = theirs.unpacked();
  }
  for (const auto& [peer, side] : own) {
    if (others[peer].array.defined()) requests.push_back(channel.receive(others[peer].array, peer));
    if (side.array.defined()) requests.push_back(channel.send(side.array.to(Device()).contiguous(), peer));
  }
  wait_for_all();
  return others;
}

}  // namespace catena::distributed
