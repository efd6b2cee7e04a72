// `catena-tests --device NAME` runs the tests that suit any device on that one.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "support/support.hpp"

namespace {

constexpr const char* device_suites = "Table/*:Peers/*:Kernels.*:Move.*:Clone.*:OnDevice*";
constexpr int skipped_status = 77;

std::string device_name = "native:1";

// Every test starts from one seed, and fails on a warning that it does not expect.
class CleanStart : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    catena::random::seed(1);
    catena::set_warning_handler([](std::string_view message) {
      // Which convolutions cuDNN declines depends on its version and on the GPU.
      if (!message.starts_with("cuDNN has declined")) ADD_FAILURE() << "warning: " << message;
    });
  }
};

}  // namespace

catena::Device catena::tests::tested_device() { return get_device(device_name); }

bool catena::tests::is_required(std::string_view part) {
  const char* required = std::getenv("CATENA_TEST_REQUIRE");
  return required != nullptr &&
         (' ' + std::string(required) + ' ').find(' ' + std::string(part) + ' ') != std::string::npos;
}

int main(int argc, char** argv) {
  const auto by_default = [](const char* name, const std::string& value) {
    if (std::getenv(name) == nullptr) catena::tests::set_environment(name, value.c_str());
  };
  by_default("RC_PARAMS", "seed=1 max_success=150");
  // Compiled kernels stay in the build folder, and PoCL compiles each once instead of twice.
  const std::filesystem::path caches =
      std::filesystem::weakly_canonical(std::filesystem::absolute(argv[0])).parent_path().parent_path() / "kernels";
  by_default("CATENA_CACHE_DIR", (caches / "catena").string());
  by_default("POCL_CACHE_DIR", (caches / "pocl").string());
  by_default("POCL_WORK_GROUP_SPECIALIZATION", "0");
  testing::InitGoogleTest(&argc, argv);
  if (argc == 3 && std::string_view(argv[1]) == "--device") {
    device_name = argv[2];
    if (GTEST_FLAG_GET(filter) == "*") GTEST_FLAG_SET(filter, device_suites);
  } else if (argc != 1) {
    std::cerr << "Besides GoogleTest's flags there is only --device NAME.\n";
    return 2;
  }
  try {
    catena::tests::tested_device();
  } catch (const catena::DeviceError& error) {
    const bool fails = catena::tests::is_required(device_name);
    std::cerr << (fails ? "FAILED: " : "SKIPPED: ") << error.what() << '\n';
    return fails ? 1 : skipped_status;
  }
  testing::UnitTest::GetInstance()->listeners().Append(new CleanStart);
  return RUN_ALL_TESTS();
}
