// The names of devices.
#include "support/support.hpp"

namespace catena::tests {
namespace {

std::vector<std::string> names_of(bool only_gpus) {
  std::vector<std::string> names;
  for (const DeviceInfo& info : available_devices()) {
    if (info.is_gpu || !only_gpus) names.push_back(info.name);
  }
  return names;
}

TEST(DeviceNames, OfTheCpu) {
  for (const char* name : {"cpu", "native", "native:0", "@numpy", "-1", "-7"}) EXPECT_EQ(get_device(name), Device());
  EXPECT_EQ(get_device(-1), Device());
  EXPECT_NE(get_device("native:1"), get_device("native:2"));
  EXPECT_EQ(get_device("native:012").name(), "native:12");
}

TEST(DeviceNames, ThatMeanNothing) {
  for (const char* name : {"gpu", "native:-1", "native:1x", "native:", "", "CPU", " cpu", "cuda:", "cuda:-1", "@cupy",
                           "@numpy:0", "@intel64:0", "1.5", "opencl:99999999999999999999"}) {
    EXPECT_ERROR(DeviceError, get_device(name), "there is no device", "a name is cpu, native:N",
                 "This machine has cpu");
  }
}

TEST(OnDeviceNames, EachListedOneOpensByAllOfItsSpellings) {
  const std::multimap<std::string, std::string> spellings{
      {"cuda:0", "cuda"}, {"cuda:0", "@cupy:0"}, {"cuda:0", "0"}, {"opencl:0", "opencl"}, {"intel64", "@intel64"}};
  for (const std::string& name : names_of(false)) {
    EXPECT_EQ(get_device(name).name(), name);
    EXPECT_EQ(get_device(name).fallback_device(), Device());
    for (auto [spelling, last] = spellings.equal_range(name); spelling != last; ++spelling) {
      EXPECT_EQ(get_device(spelling->second), get_device(name));
    }
  }
}

TEST(OnDeviceNames, AutoTakesOnlyARealGpu) {
  const std::vector<std::string> gpus = names_of(true);
  EXPECT_EQ(get_device("auto").name(), gpus.empty() ? "cpu" : gpus.front());
  if (gpus.empty()) {
    EXPECT_ERROR(DeviceError, get_device(0), "no device '0'");
  }
}

TEST(OnDeviceNames, AnAbsentIndexSaysWhatIsThere) {
  for (const std::string& name : names_of(false)) {
    EXPECT_ERROR(DeviceError, get_device("cuda:99"), "no device 'cuda:99'", name + " (");
    if (!name.ends_with(":0")) continue;
    const std::string family = name.substr(0, name.find(':'));
    EXPECT_ERROR(DeviceError, get_device(family + ":99"), family + " has ");
  }
}

}  // namespace
}  // namespace catena::tests
