#include <algorithm>
#include <catena/core/creation.hpp>
#include <cmath>

#include "array/checks.hpp"
#include "base/text.hpp"
#include "data/images/codecs.hpp"
#include "platform/whole_file.hpp"

namespace catena {

using namespace detail;

namespace {

// Returns the images on the CPU, with the shape (images, channels, height, width).
Array checked_images(std::string_view operation, const Array& given, bool is_batch) {
  check_floating(operation, "the image", given);
  Array batch = is_batch ? given : given[NewAxis{}];
  if (batch.ndim() == 3) batch = batch[{Slice{}, NewAxis{}}];
  if (batch.ndim() != 4 || batch.size() == 0 || batch.shape()[1] == 2 || batch.shape()[1] > 4) {
    fail<ShapeError>("{}: the shape is {} but must be ({}channels, height, width), with 1, 3 or 4 channels", operation,
                     given.shape(), is_batch ? "images, " : "");
  }
  return batch.to(Device());
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - at);
    std::size_t group = 0;
    for (std::size_t i = 0; i < 3; ++i)
      group = group * 256 + (i < count ? static_cast<unsigned char>(bytes[at + i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i) text += i <= count ? letters[(group >> (18 - 6 * i)) % 64] : '=';
  }
  return text;
}

std::string png_sheet(const Array& batch, std::int64_t columns) {
  constexpr std::int64_t gap = 2;
  const Shape& shape = batch.shape();
  const std::int64_t rows = (shape[0] + columns - 1) / columns;
  const Array sheet = ones({shape[1], rows * (shape[2] + gap) + gap, columns * (shape[3] + gap) + gap});
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const std::int64_t top = gap + i / columns * (shape[2] + gap);
    const std::int64_t left = gap + i % columns * (shape[3] + gap);
    sheet[{Slice{}, Slice{top, top + shape[2]}, Slice{left, left + shape[3]}}] = batch[i];
  }
  return images::encode_png(sheet);
}

std::string svg_sheet(const Array& batch, std::int64_t columns, const ImageSheetOptions& options) {
  constexpr std::int64_t gap = 10;
  constexpr std::int64_t line_height = 15;
  constexpr std::int64_t letter_width = 7;
  const Shape& shape = batch.shape();
  std::int64_t width = shape[3] * ((96 + shape[3] - 1) / shape[3]);  // small images grow by a whole factor
  const std::int64_t height = shape[2] * width / shape[3];
  const std::int64_t image_width = width;
  std::int64_t text_height = 0;
  for (const std::string& caption : options.captions) {
    const std::vector<std::string_view> lines = lines_of(caption);
    text_height = std::max(text_height, line_height * std::ssize(lines));
    for (const std::string_view line : lines)
      width = std::max(width, letter_width * static_cast<std::int64_t>(character_count(displayable(line))));
  }
  const std::int64_t row_height = height + text_height + gap;
  std::string svg = format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='12' "
      "text-anchor='middle'>\n<rect width='100%' height='100%' fill='white'/>\n",
      columns * (width + gap) + gap, (shape[0] + columns - 1) / columns * row_height + gap);
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const bool is_marked = std::ranges::find(options.marked, i) != options.marked.end();
    const std::int64_t middle = gap + i % columns * (width + gap) + width / 2;
    std::int64_t y = gap + i / columns * row_height;
    const std::string box =
        format("x='{}' y='{}' width='{}' height='{}'", middle - image_width / 2, y, image_width, height);
    svg += format("<image {} style='image-rendering:pixelated' href='data:image/png;base64,{}'/>\n", box,
                  base64(images::encode_png(batch[i])));
    if (is_marked) svg += format("<rect {} fill='none' stroke='#d62728' stroke-width='3'/>\n", box);
    if (options.captions.empty()) continue;
    y += height;
    for (const std::string_view line : lines_of(options.captions[static_cast<std::size_t>(i)])) {
      y += line_height;
      svg += format("<text x='{}' y='{}' fill='{}'>{}</text>\n", middle, y, is_marked ? "#d62728" : "#222",
                    xml_text(line));
    }
  }
  return svg + "</svg>\n";
}

}  // namespace

std::string detail::png_of(std::string_view operation, const Array& image) {
  return images::encode_png(checked_images(operation, image, false)[0]);
}

void write_image(const std::string& path, const Array& image) {
  if (!lower_ascii(path).ends_with(".png")) fail<ValueError>("write_image: '{}' does not end in .png", path);
  write_whole_file(path, png_of("write_image", image));
}

void write_image_sheet(const std::string& path, const Array& images, const ImageSheetOptions& options) {
  const Array batch = checked_images("write_image_sheet", images, true);
  const std::int64_t count = batch.shape()[0];
  const std::int64_t columns = options.columns.value_or(std::lround(std::ceil(std::sqrt(count))));
  if (columns < 1) fail<ValueError>("write_image_sheet: columns is {} but must be positive", columns);
  if (!options.captions.empty() && std::ssize(options.captions) != count)
    fail<ValueError>("write_image_sheet: there are {} captions for {} images", options.captions.size(), count);
  const bool is_svg = lower_ascii(path).ends_with(".svg");
  if (!is_svg && (!lower_ascii(path).ends_with(".png") || !options.captions.empty() || !options.marked.empty()))
    fail<ValueError>("write_image_sheet: '{}' must end in .svg, or without captions and marks in .png", path);
  write_whole_file(path, is_svg ? svg_sheet(batch, columns, options) : png_sheet(batch, columns));
}

}  // namespace catena
