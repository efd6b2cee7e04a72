#include "distributed/meeting.hpp"

#include <catena/core/creation.hpp>

#include "array/storage.hpp"
#include "base/fail.hpp"
#include "kernels/launch.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

Array own_card(const std::string& purpose, double number, bool flag) {
  refuse_recording("it talks to other processes");
  if (thread_context.kernel_observer != nullptr) thread_context.kernel_observer->settle();  // NCCL bypasses `launch`
  Array bytes = zeros({sizeof(Card)}, Dtype::uint8);
  Card& card = *reinterpret_cast<Card*>(host_bytes(bytes));
  purpose.copy(card.purpose.data(), card.purpose.size() - 1);
  card.hash = std::hash<std::string>()(purpose);  // the same on all ranks, which share a standard library
  card.number = number;
  card.flag = flag;
  return bytes;
}

}  // namespace

Meeting::Meeting(const Channel& channel, int size, std::string purpose, double number, bool flag)
    : purpose_(std::move(purpose)),
      cards_(empty({size, sizeof(Card)}, Dtype::uint8)),
      request_(channel.allgather(own_card(purpose_, number, flag), cards_)) {}

std::span<const Card> Meeting::cards() {
  request_.wait(purpose_, true);
  const std::span all(reinterpret_cast<const Card*>(host_bytes(cards_)), static_cast<std::size_t>(cards_.shape()[0]));
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank].hash == all[0].hash) continue;
    fail<CommunicationError>("rank 0 is at {} but rank {} at {}; all ranks must make the same calls",
                             all[0].purpose.data(), rank, all[rank].purpose.data());
  }
  return all;
}

}  // namespace catena::distributed
