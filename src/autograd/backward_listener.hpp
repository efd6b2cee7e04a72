#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::detail {

/// While it lives, it hears of each `backward` on the thread that made it. Listeners may end in any order.
class BackwardListener {
 public:
  BackwardListener() noexcept : next_(std::exchange(first(), this)) {}
  BackwardListener(const BackwardListener&) = delete;
  BackwardListener& operator=(const BackwardListener&) = delete;
  virtual ~BackwardListener() {
    BackwardListener** link = &first();
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  static void announce(const Variable& root) {
    for (BackwardListener* listener = first(); listener != nullptr; listener = listener->next_)
      listener->on_backward(root);
  }

 private:
  virtual void on_backward(const Variable& root) = 0;

  static BackwardListener*& first() noexcept {
    static constinit thread_local BackwardListener* listener = nullptr;
    return listener;
  }

  BackwardListener* next_;
};

}  // namespace catena::detail
