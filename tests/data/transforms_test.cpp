#include <set>

#include "support/support.hpp"

namespace catena::tests {
namespace {

Array counted_pixels(std::int64_t height, std::int64_t width) {
  return arange(height * width).reshape({1, height, width}).astype(Dtype::float32);
}

TEST(Transforms, CropsFlipsAndNormalizing) {
  const Array image = counted_pixels(3, 4);
  EXPECT_EQ(values(transforms::center_crop(image, {1, 2})), (Values{5, 6}));
  EXPECT_EQ(values(transforms::flip(image)[{0, 0}]), (Values{3, 2, 1, 0}));
  EXPECT_EQ(values(transforms::flip(image, {.horizontal = false, .vertical = true})[{0, 0}]), (Values{8, 9, 10, 11}));
  EXPECT_EQ(transforms::scale(image, 6).shape(), Shape(1, 6, 8));
  EXPECT_EQ(values(transforms::normalize(floats({3, 5, 7, 9}, {2, 1, 2}), {1, 5}, {2, 4})), (Values{1, 2, 0.5, 1}));
  EXPECT_EQ(values(image), values(arange(12)));

  EXPECT_ERROR(ShapeError, transforms::center_crop(image, 4), "(1, 3, 4)", "scale it first");
  EXPECT_ERROR(ValueError, transforms::resize(image, {0, 2}), "positive");
  EXPECT_ERROR(ShapeError, transforms::normalize(image, {1, 2, 3}, {1}), "3 numbers");
  EXPECT_ERROR(ValueError, transforms::normalize(image, {1}, {0}), "positive");
  EXPECT_ERROR(DtypeError, transforms::resize(image.astype(Dtype::uint8), 2), "floating");
}

TEST(Transforms, RandomOnesReachEveryOutcomeAndNoOther) {
  random::seed(1);
  std::set<Values> crops;
  std::set<Values> flips;
  for (int i = 0; i < 200; ++i) {
    crops.insert(values(transforms::random_crop(counted_pixels(1, 2), {3, 2}, {.pad = 1, .fill = -1})[{0, 1}]));
    flips.insert(values(transforms::random_flip(counted_pixels(2, 2), {.vertical = true})));
  }
  EXPECT_EQ(crops, (std::set<Values>{{-1, 0}, {0, 1}, {1, -1}}));
  EXPECT_EQ(flips, (std::set<Values>{{0, 1, 2, 3}, {1, 0, 3, 2}, {2, 3, 0, 1}, {3, 2, 1, 0}}));
}

TEST(Transforms, ARandomResizedCropKeepsItsAreaAndAspect) {
  random::seed(2);
  const Array image = counted_pixels(100, 100);
  std::set<double> areas;
  for (int i = 0; i < 100; ++i) {
    const Array part = transforms::random_resized_crop(image, 100, {.min_area = 0.25})[0];
    const double width = (part[{0, -1}] - part[{0, 0}]).item<double>() + 1;
    const double height = (part[{-1, 0}] - part[{0, 0}]).item<double>() / 100 + 1;
    EXPECT_LT(std::max(width / height, height / width), 1.37);
    areas.insert(width * height / 1e4);
  }
  EXPECT_NEAR(*areas.begin(), 0.27, 0.03);
  EXPECT_GT(*areas.rbegin(), 0.85);
  EXPECT_EQ(transforms::random_resized_crop(counted_pixels(1, 50), 3).shape(), Shape(1, 3, 3));
}

}  // namespace
}  // namespace catena::tests
