#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "support/support.hpp"

namespace catena::tests {
namespace {

using transforms::Annotated;
using transforms::Interpolation;

TEST(Augmenting, NearestResizingMakesNoNewValues) {
  // Pillow's NEAREST gives these.
  const Array mask = make_array<std::int64_t>({7, -1, 1LL << 60, 4, 5}, {1, 5});
  EXPECT_EQ(transforms::resize(mask, {1, 3}, Interpolation::nearest).to_vector<std::int64_t>(),
            (std::vector<std::int64_t>{7, 1LL << 60, 5}));
  EXPECT_EQ(values(transforms::resize(labels({1, 2, 3}).reshape({3, 1}), {7, 1}, Interpolation::nearest)),
            (Values{1, 1, 2, 2, 2, 3, 3}));
}

TEST(Augmenting, RotationIsCounterclockwise) {
  const Array image = arange(9, Dtype::float32).reshape({3, 3});
  for (const auto filter : {Interpolation::nearest, Interpolation::bilinear, Interpolation::bicubic})
    EXPECT_EQ(values(transforms::rotate(image, 450, {filter})), (Values{2, 5, 8, 1, 4, 7, 0, 3, 6}));
  // Both filters reproduce a ramp, whose direction turns with the image.
  const Array ramp = arange(11, Dtype::float32).broadcast_to({11, 11});
  for (const auto filter : {Interpolation::bilinear, Interpolation::bicubic}) {
    const Array turned = transforms::rotate(ramp, 30, {filter, -4});
    EXPECT_NEAR((turned[{3, 6}].item<double>()), 5 + std::sqrt(0.75) + 2 * 0.5, 1e-5);
  }
  EXPECT_EQ((transforms::rotate(ramp, 45, {.fill = -4})[{0, 0}].item<double>()), -4);
  EXPECT_ERROR(ValueError, transforms::rotate(image, NAN), "finite");
  EXPECT_ERROR(DtypeError, transforms::rotate(image.astype(Dtype::int32), 1), "floating");
}

// The image, the mask and the box all describe one rectangle, and must still do so afterwards.
TEST(Augmenting, TheMaskAndTheBoxesFollowTheImage) {
  random::seed(4);
  const Array image = zeros({1, 40, 60}).copy();
  image[{Slice{}, Slice{14, 24}, Slice{22, 40}}] = 1;
  const Annotated given{image, image[0].astype(Dtype::int32), floats({14, 22, 24, 40}, {1, 4}), -1};
  for (int trial = 0; trial < 30; ++trial) {
    const Annotated moved = trial % 2 == 0 ? given.random_rotation(180)
                                           : given.random_crop({40, 56}, {.pad = 3})
                                                 .random_flip({.vertical = true})
                                                 .random_resized_crop({50, 70}, {.min_area = 0.9})
                                                 .scale(60)
                                                 .center_crop(59);
    ASSERT_EQ(moved.mask.dtype(), Dtype::int32);
    const Variable marked = Variable(moved.mask) == 1;
    EXPECT_LT(F::mean(F::cast(marked ^ (Variable(moved.image[0]) > 0.5), Dtype::float32)).item<double>(), 0.03);
    const Variable places = F::nonzero(marked);
    const Values around = values(F::concat({F::min(places, {0}), F::max(places, {0}) + 1}, 0));
    for (std::size_t side = 0; side < 4; ++side) EXPECT_NEAR(values(moved.boxes)[side], around[side], 1.5) << trial;
  }
  EXPECT_EQ((given.rotate(45).mask[{0, 0}].item<int>()), -1);
  EXPECT_EQ(values(given.flip().boxes), (Values{14, 20, 24, 38}));
  const Annotated outside = Annotated{image, {}, floats({0, 0, 30, 4}, {1, 4})}.center_crop(20);
  EXPECT_EQ(values(outside.boxes), (Values{0, 0, 20, 0}));
  EXPECT_EQ(values(outside.rotate(30).boxes[{0, 0}]), values(outside.rotate(30).boxes[{0, 2}]));
  EXPECT_ERROR(ShapeError, (Annotated{image, zeros({40, 59})}.flip()), "mask", "(40, 59)");
  EXPECT_ERROR(ValueError, (Annotated{image, {}, floats({5, 0, 4, 1}, {1, 4})}.flip()), "box 0");
}

TEST(Augmenting, Colours) {
  const Array pixels = floats({0.8F, 0.1F, 0.4F, 0.6F, 0.2F, 0.9F}, {3, 1, 2});
  const auto adjusted = [&](const transforms::AdjustColorOptions& how) {
    return values(transforms::adjust_color(pixels, how));
  };
  EXPECT_EQ(adjusted({}), values(pixels));
  EXPECT_TRUE(is_close(adjusted({.brightness = 1.5}), {1, 0.15, 0.6, 0.9, 0.3, 1}));
  EXPECT_TRUE(is_close(adjusted({.saturation = 0}), {0.4968, 0.4847, 0.4968, 0.4847, 0.4968, 0.4847}));
  EXPECT_TRUE(is_close(adjusted({.contrast = 0}), Values(6, 0.49075)));
  EXPECT_TRUE(is_close(adjusted({.hue = -0.2}), {0.8, 0.1, 0.2, 0.9, 0.72, 0.24}, 1e-5));  // by Python's colorsys
  random::seed(1);
  Values factors(200);
  for (double& factor : factors)
    factor = transforms::color_jitter(full({1, 1, 1}, 0.5), {0.25, 0, 0}).item<double>() * 2;
  EXPECT_NEAR(std::ranges::min(factors), 0.76, 0.01);
  EXPECT_NEAR(std::ranges::max(factors), 1.24, 0.01);
  EXPECT_ERROR(ShapeError, transforms::color_jitter(zeros({4, 2, 2})), "1 or 3 channels");
  EXPECT_ERROR(ValueError, transforms::color_jitter(pixels, {.hue = 0.6}), "hue");
}

TEST(Augmenting, MixupBlendsInputsAndTargetsByOneBetaWeight) {
  random::seed(2);
  const Array x = arange(8, Dtype::float32).reshape({8, 1});
  for (const double alpha : {0.2, 3.0}) {
    double squares = 0;
    constexpr int trials = 1500;
    for (int trial = 0; trial < trials; ++trial) {
      const auto [blend, targets] = transforms::mixup(x, F::eye(8), alpha);
      ASSERT_TRUE(sums_are_close(values(F::matmul(targets, x)), values(blend), 1e-5));
      squares += std::pow(F::min(F::diag(targets)).item<double>() - 0.5, 2);
    }
    EXPECT_NEAR(squares / trials * (8 * alpha + 4), 1, 0.1);  // the variance of Beta(alpha, alpha)
  }
  EXPECT_ERROR(DtypeError, transforms::mixup(x, arange(8)), "targets");
}

// A ZIP archive whose members are stored without compression.
std::string zip_of(const std::vector<std::pair<std::string, std::string>>& members) {
  const auto little = [](std::uint64_t number, int bytes) {
    std::string text;
    for (; bytes > 0; --bytes, number >>= 8U) text += static_cast<char>(number & 0xffU);
    return text;
  };
  std::string body;
  std::string directory;
  for (const auto& [name, bytes] : members) {
    const std::string header = little(20, 2) + little(0, 8) +
                               little(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4) +
                               little(bytes.size(), 4) + little(bytes.size(), 4) + little(name.size(), 4);
    directory.append("PK\1\2")
        .append(little(20, 2))
        .append(header)
        .append(little(0, 10))
        .append(little(body.size(), 4))
        .append(name);
    body.append("PK\3\4").append(header).append(name).append(bytes);
  }
  return body + directory + "PK\5\6" + little(0, 4) + little(members.size(), 2) + little(members.size(), 2) +
         little(directory.size(), 4) + little(body.size(), 4) + little(0, 2);
}

TEST(ZippedImageDataset, ReadsTheImagesOfAnArchive) {
  const TemporaryFolder folder;
  const std::string jpeg = test_file("data/fixtures/turned_6.jpg");
  const std::string png = test_file("data/fixtures/alpha.png");
  std::string zip = zip_of({{"b/", ""},
                            {"b/2.JPG", read_file(jpeg)},
                            {"__MACOSX/b/._2.JPG", "x"},
                            {"notes.txt", "x"},
                            {"a.png", read_file(png)}});
  write_file(folder / "images.zip", zip);
  const datasets::ZippedImageDataset images(folder / "images.zip");
  EXPECT_EQ(images.names(), (std::vector<std::string>{"a.png", "b/2.JPG"}));
  const auto expect_image = [&](int index, const std::string& path) {
    for (int i = 0; i < 50; ++i) EXPECT_EQ(values(images[index][0]), values(read_image(path)));
  };
  std::thread other(expect_image, 0, png);
  expect_image(1, jpeg);
  other.join();

  zip[zip.find("IDAT") + 6] ^= 1;
  write_file(folder / "damaged.zip", zip);
  EXPECT_ERROR(FileError, datasets::ZippedImageDataset(folder / "damaged.zip")[0], "damaged.zip/a.png", "damaged:");
  write_file(folder / "text.zip", zip_of({{"notes.txt", "x"}}));
  EXPECT_ERROR(FileError, datasets::ZippedImageDataset(folder / "text.zip"), "no JPEG or PNG");
  EXPECT_ERROR(FileError, datasets::ZippedImageDataset{png}, "alpha.png", "no ZIP directory");
}

}  // namespace
}  // namespace catena::tests
