#include <random>

#include "support/support.hpp"

namespace catena::tests {
namespace {

std::string picture(const std::string& name) { return test_file("data/fixtures/" + name); }
std::map<std::string, Array> by_pillow(const std::string& path = "") {
  return load_arrays(picture("expected.npz"), {.path = path});
}

void expect_pixels(const Array& image, const Array& bytes) {
  EXPECT_EQ(image.shape(), bytes.shape());
  EXPECT_TRUE(is_close(values(image), values(bytes.astype(Dtype::float64) / 255), {1.01 / 255, 1}));
}

TEST(FromPillow, EachKindOfFileGivesItsPixelsUpright) {
  const auto expected = by_pillow("rgb");
  ASSERT_EQ(expected.size(), 17U);
  for (const auto& [name, bytes] : expected) {
    SCOPED_TRACE(name);
    expect_pixels(read_image(picture(name)), bytes);
  }
}

TEST(FromPillow, ModesDepthAndQuickDecoding) {
  const auto expected = by_pillow();
  expect_pixels(read_image(picture("alpha.png"), {.mode = ImageMode::rgba}), expected.at("rgba"));
  expect_pixels(read_image(picture("alpha.png"), {.mode = ImageMode::grey}), expected.at("grey"));
  expect_pixels(read_image(picture("plain.jpg"), {.min_side = 3}), expected.at("quarter"));
  EXPECT_TRUE(is_close(values(read_image(picture("deep.png"), {.mode = ImageMode::grey})),
                       values(expected.at("deep").astype(Dtype::float64) / 65535), 1e-7));
  EXPECT_EQ(values(read_image(picture("plain.jpg"), {.mode = ImageMode::rgba})[3]), values(ones({16, 24})));
  EXPECT_NEAR((read_image(picture("alpha.png"), {.background = 0})[{0, 0, 23}].item<double>()), 230.0 / 255 * 2 / 255,
              1e-6);
}

TEST(FromPillow, ResizingAgrees) {
  const Array noise = by_pillow().at("noise");
  for (const auto method : {transforms::Interpolation::bilinear, transforms::Interpolation::bicubic}) {
    for (const auto& [name, expected] :
         by_pillow(method == transforms::Interpolation::bilinear ? "bilinear" : "bicubic")) {
      const Array resized = transforms::resize(noise.broadcast_to({2, 13, 17}), expected.shape(), method);
      EXPECT_TRUE(sums_are_close(values(resized[1]), values(expected), 1e-5)) << name;
    }
  }
}

TEST(Images, ABrokenFileIsNamed) {
  const TemporaryFolder folder;
  const std::string path = folder / "holiday.jpg";
  for (const char* name : {"plain.jpg", "progressive.JPG", "alpha.png"}) {
    const std::string whole = read_file(picture(name));
    for (std::size_t size = 0; size < whole.size() - 16; size += 13) {
      write_file(path, whole.substr(0, size));
      EXPECT_ERROR(FileError, read_image(path), "holiday.jpg") << name << ' ' << size;
    }
    EXPECT_ERROR(FileError, read_image(picture(name), {.max_pixels = 383}), name, "24 x 16");
  }
  write_file(path, "<html>");
  EXPECT_ERROR(FileError, read_image(path), "neither a JPEG nor a PNG");
  EXPECT_ERROR(FileError, read_image(folder / "none.png"), "none.png", "No such file");
}

TEST(Images, AChangedByteGivesAnImageOrAnError) {
  const TemporaryFolder folder;
  std::mt19937 engine(1);
  int refused = 0;
  for (const char* name : {"turned_6.jpg", "progressive.JPG", "turned.png"}) {
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = read_file(picture(name));
      bytes[engine() % bytes.size()] = static_cast<char>(engine());
      write_file(folder / name, bytes);
      try {
        EXPECT_EQ(read_image(folder / name, {.max_pixels = 10'000}).shape()[0], 3);
      } catch (const FileError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 300);
}

TEST(ForImageTools, WrittenImagesAndSheetsReadBack) {
  const OutputFolder folder;
  for (const ImageMode mode : {ImageMode::grey, ImageMode::rgb, ImageMode::rgba}) {
    const int channels = static_cast<int>(mode);
    const Array image = arange(channels * 6).reshape({channels, 2, 3}).astype(Dtype::float32) * 10 / 255;
    const std::string path = folder / ("written_" + std::to_string(channels) + ".png");
    write_image(path, image);
    EXPECT_TRUE(is_close(values(read_image(path, {.mode = mode})), values(image)));
  }
  const Array batch = floats({-1, 0.2F, 7}, {3, 1, 1});
  write_image_sheet(folder / "sheet.png", batch);
  const Array sheet = read_image(folder / "sheet.png", {.mode = ImageMode::grey})[0];
  EXPECT_EQ(sheet.shape(), Shape(8, 8));
  EXPECT_TRUE(is_close(values(sheet[{Slice{2, 6, 3}, Slice{2, 6, 3}}]), {0, 0.2, 1, 1}));
  write_image_sheet(folder / "sheet.svg", batch, {.captions = {"<b>&'\"", "two\nlines", "\xff"}, .marked = {1}});
  EXPECT_EQ(read_file(folder / "sheet.svg").find("<b>"), std::string::npos);

  EXPECT_ERROR(ValueError, write_image(folder / "x.jpg", batch), ".png");
  EXPECT_ERROR(ShapeError, write_image(folder / "x.png", zeros({8, 8, 3})), "(8, 8, 3)", "channels");
  EXPECT_ERROR(ValueError, write_image_sheet(folder / "x.png", batch, {.captions = {"a", "b", "c"}}), ".svg");
  EXPECT_ERROR(ValueError, write_image_sheet(folder / "x.svg", batch, {.captions = {"a"}}), "1 captions for 3");
}

class ImageFolder : public testing::Test {
 protected:
  void add(const std::string& path, const std::string& source = "plain.jpg") const {
    std::filesystem::create_directories(std::filesystem::path(folder / path).parent_path());
    std::filesystem::copy(picture(source), folder / path);
  }

  TemporaryFolder folder;
};

TEST_F(ImageFolder, ClassesAreSubfoldersAndStrayFilesArePassedOver) {
  for (const char* path : {"dog/b.JPG", "dog/a.jpeg", "dog/more/c.png", "cat/z.PNG", "cat/._z.PNG", "cat/Thumbs.db",
                           "cat/notes.txt", ".ipynb_checkpoints/x.jpg", "__MACOSX/cat/z.png", "empty/.DS_Store"}) {
    add(path);
  }
#ifndef _WIN32
  std::filesystem::create_directory_symlink(folder.path(), folder / "dog/loop");
#endif
  const LabeledImageDataset images(folder.path());
  EXPECT_EQ(images.classes(), (std::vector<std::string>{"cat", "dog"}));
  EXPECT_EQ(images.paths(), (std::vector{folder / "cat/z.PNG", folder / "dog/a.jpeg", folder / "dog/b.JPG",
                                         folder / "dog/more/c.png"}));
  EXPECT_EQ(values(images.labels()), (Values{0, 1, 1, 1}));
  EXPECT_EQ(images[3][0].shape(), Shape(3, 16, 24));
  EXPECT_EQ(images[3][1].dtype(), Dtype::int32);
  EXPECT_EQ(values(LabeledImageDataset(folder.path(), {.classes = {"dog", "eel", "cat"}}).labels()),
            (Values{2, 0, 0, 0}));
  EXPECT_ERROR(FileError, LabeledImageDataset(folder.path(), {.classes = {"dog"}}), "'cat'", "'dog'");
  EXPECT_ERROR(FileError, LabeledImageDataset(folder / "cat"), "a subfolder for each class");
  EXPECT_EQ(ImageDataset(folder / "dog/more")[0].size(), 1);

  add("loose.jpg");
  add("cat/phone.HEIC");
  const Warnings warnings;
  EXPECT_EQ(LabeledImageDataset(folder.path()).size(), 4);
  ASSERT_EQ(warnings.messages.size(), 2U);
  EXPECT_NE(warnings.messages[0].find("phone.HEIC"), std::string::npos);
  EXPECT_NE(warnings.messages[1].find("loose.jpg"), std::string::npos);
}

TEST_F(ImageFolder, NumberedClassesAreInTheOrderOfTheirNumbers) {
  for (const char* path : {"10/a.jpg", "9/a.jpg"}) add(path);
  EXPECT_EQ(LabeledImageDataset(folder.path()).classes(), (std::vector<std::string>{"9", "10"}));
}

TEST_F(ImageFolder, AListGivesNumbersOrNames) {
  add("my photos/a 1.jpg");
  add("b.png", "alpha.png");
  const std::string list = folder / "list.txt";
  write_file(list, "my photos/a 1.jpg 7\r\n\r\n# a note\r\nb.png\t2\r\n");
  EXPECT_EQ(values(LabeledImageDataset(list).labels()), (Values{7, 2}));
  write_file(list, "\ufeffpath,label\n\"my photos\\a 1.jpg\",sea lion\nb.png; ant\n");
  EXPECT_EQ(LabeledImageDataset(list).classes(), (std::vector<std::string>{"ant", "sea lion"}));
  write_file(list, "a 1.jpg\n");
  EXPECT_EQ(ImageDataset(list, {.root = folder / "my photos"}).paths(), std::vector{folder / "my photos/a 1.jpg"});
  EXPECT_ERROR(FileError, ImageDataset{list}, "list.txt", "line 1", "a 1.jpg");
  write_file(list, "b.png 1\nb.png\n");
  EXPECT_ERROR(FileError, LabeledImageDataset{list}, "line 2", "label is missing");
  EXPECT_ERROR(FileError, ImageDataset{folder / "nothing"}, "nothing");
}

TEST_F(ImageFolder, AListIsNotAlteredInSilence) {
  add("b.png", "alpha.png");
  const std::string list = folder / "list.txt";
  write_file(list, "b.png,7,\n,,\nb.png;3;;\n");
  EXPECT_EQ(values(LabeledImageDataset(list).labels()), (Values{7, 3}));
  write_file(list, "b.png,\"a, b\"\nb.png c, d\n");
  EXPECT_EQ(LabeledImageDataset(list).classes(), (std::vector<std::string>{"a, b", "c, d"}));
  write_file(list, "b.png \xc0\n");
  EXPECT_EQ(LabeledImageDataset(list, {.encoding = "windows-1251"}).classes(), std::vector<std::string>{"А"});
  for (const char* text : {"lost 3\nb.png 7\n", "lost cat\nb.png cat\n", "b.png,cat,train\n"}) {
    write_file(list, text);
    const Warnings warnings;
    EXPECT_EQ(LabeledImageDataset(list).size(), 1);
    EXPECT_EQ(warnings.messages.size(), 1U);
  }
}

}  // namespace
}  // namespace catena::tests
