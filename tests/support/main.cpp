#include <gtest/gtest.h>

#include <catena/core/random.hpp>
#include <catena/core/warning.hpp>
#include <cstdlib>

namespace {

// Every test starts from one seed, and fails on a warning that it does not expect.
class CleanStart : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    catena::random::seed(1);
    catena::set_warning_handler([](std::string_view message) { ADD_FAILURE() << "warning: " << message; });
  }
};

}  // namespace

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=150", 0);
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new CleanStart);
  return RUN_ALL_TESTS();
}
