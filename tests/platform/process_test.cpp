#ifndef _WIN32
#include "platform/process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "support/support.hpp"

namespace catena::tests {
namespace {

int exit_status_of_child(const std::function<int()>& run) {
  const pid_t child = fork();
  if (child == 0) std::_Exit(run());
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool blocks_interrupts() {
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  return sigismember(&blocked, SIGINT) == 1;
}

TEST(Process, AMarkIsInheritedOnlyByLaterChildren) {
  const detail::ProcessMark parent;
  EXPECT_EQ(exit_status_of_child([&] {
              const detail::ProcessMark child;
              if (!parent.is_inherited() || child.is_inherited()) return 1;
              return exit_status_of_child([&] { return parent.is_inherited() && child.is_inherited() ? 0 : 2; });
            }),
            0);
  EXPECT_FALSE(parent.is_inherited());
}

#ifdef __GLIBC__
TEST(Process, AnExitActionRunsAfterSuccess) {
  EXPECT_EQ(exit_status_of_child([]() -> int {
              detail::at_successful_exit([] { std::_Exit(7); });
              std::exit(0);
            }),
            7);
}
#endif

TEST(Process, OnlyTheNewThreadsBlockSignals) {
  std::array<bool, 3> blocks{};
  for (std::thread& thread : detail::start_threads(3, [&](std::size_t i) { blocks.at(i) = blocks_interrupts(); }))
    thread.join();
  EXPECT_EQ(blocks, (std::array{true, true, true}));
  EXPECT_FALSE(blocks_interrupts());
}

}  // namespace
}  // namespace catena::tests
#endif
