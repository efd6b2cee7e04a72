// A TensorBoard event file is a sequence of records: a 64-bit length, its checksum, an Event message and its checksum.
#include <algorithm>
#include <bit>
#include <catena/training/tensor_board.hpp>
#include <catena/training/trainer.hpp>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <protozero/pbf_writer.hpp>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "platform/whole_file.hpp"

namespace catena::extensions {
namespace {

// The numbers of the fields in TensorFlow's event.proto and summary.proto.
namespace field {
constexpr protozero::pbf_tag_type wall_time = 1, step = 2, file_version = 3, summary = 5, session_log = 7;
constexpr protozero::pbf_tag_type status = 1, value = 1, tag = 1, simple_value = 2, image = 4, histo = 5;
constexpr protozero::pbf_tag_type height = 1, width = 2, colorspace = 3, encoded_image_string = 4;
constexpr protozero::pbf_tag_type min = 1, max = 2, num = 3, sum = 4, sum_squares = 5, bucket_limit = 6, bucket = 7;
}  // namespace field
constexpr std::int32_t session_start = 1;

static_assert(std::endian::native == std::endian::little, "an event file gets the bytes of its numbers as they are");
std::string bytes_of(auto number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }

// Appends the masked CRC-32C that TensorFlow's records use. zlib has only the other polynomial, CRC-32.
std::string with_checksum(const std::string& bytes) {
  std::uint32_t crc = 0xffffffff;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82f63b78U);
  }
  return bytes + bytes_of(std::rotr(~crc, 15) + 0xa282ead8U);
}

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <class Fill>
std::string event_at(std::int64_t step, const Fill& fill) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(field::wall_time, wall_time());
  event.add_int64(field::step, step);
  fill(event);
  return bytes;
}

// A bucket holds the values up to its limit. The buckets have equal widths, and span the values.
std::string histogram_of(std::vector<double> values) {
  constexpr std::size_t most_buckets = 30;
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  const auto [least, most] = values.empty() ? std::ranges::minmax_result{0.0, 0.0} : std::ranges::minmax(values);
  std::vector<double> limits(least < most ? most_buckets : 1);
  for (std::size_t i = 0; i < limits.size(); ++i)
    limits[i] = std::lerp(least, most, static_cast<double>(i + 1) / static_cast<double>(limits.size()));
  std::vector<double> counts(limits.size());
  for (const double value : values)
    ++counts[static_cast<std::size_t>(std::ranges::lower_bound(limits, value) - limits.begin())];

  std::string bytes;
  protozero::pbf_writer histogram(bytes);
  histogram.add_double(field::min, least);
  histogram.add_double(field::max, most);
  histogram.add_double(field::num, static_cast<double>(values.size()));
  histogram.add_double(field::sum, std::accumulate(values.begin(), values.end(), 0.0));
  histogram.add_double(field::sum_squares, std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  histogram.add_packed_double(field::bucket_limit, limits.begin(), limits.end());
  histogram.add_packed_double(field::bucket, counts.begin(), counts.end());
  return bytes;
}

}  // namespace

TensorBoard::TensorBoard(TensorBoardOptions options) : options_(std::move(options)), means_{options_.trigger} {}

void TensorBoard::add_histogram(const Trainer& trainer, const std::string& tag, const Array& values) const {
  add_message(trainer, tag, field::histo, histogram_of(values.to_vector<double>()));
}

void TensorBoard::add_png(const Trainer& trainer, const std::string& tag, const std::string& png,
                          const Shape& shape) const {
  std::string bytes;
  protozero::pbf_writer image(bytes);
  image.add_int64(field::height, shape[shape.ndim() - 2]);
  image.add_int64(field::width, shape[shape.ndim() - 1]);
  image.add_int64(field::colorspace, shape.ndim() == 2 ? 1 : shape[0]);
  image.add_bytes(field::encoded_image_string, png);
  add_message(trainer, tag, field::image, bytes);
}

void TensorBoard::add_message(const Trainer& trainer, const std::string& tag, std::uint32_t kind,
                              const std::string& message) const {
  if (trainer.rank() != 0) return;
  if (path_.empty()) detail::fail<ValueError>("TensorBoard: '{}' came before the trainer started this extension", tag);
  append(event_at(trainer.iteration(), [&](protozero::pbf_writer& event) {
    protozero::pbf_writer summary(event, field::summary);
    protozero::pbf_writer value(summary, field::value);
    value.add_string(field::tag, detail::displayable(tag));
    value.add_message(kind, message);
  }));
}

void TensorBoard::add_parameters(Trainer& trainer) const {
  for (const std::string& name : trainer.updater().optimizer_names()) {
    for (const auto& [path, param] :
         trainer.updater().optimizer(name).target().namedparams({.include_uninit = false})) {
      add_histogram(trainer, name + path + "/data", param.array());
      if (param.has_grad()) add_histogram(trainer, name + path + "/grad", param.grad());
    }
  }
}

void TensorBoard::initialize(Trainer& trainer) {
  const std::string folder = detail::joined_path(trainer.out(), options_.folder);
  std::error_code reported_by_append;
  std::filesystem::create_directories(detail::native_path(folder), reported_by_append);
  // TensorBoard reads the files in the order of their names.
  path_ = detail::joined_path(folder, detail::format("events.out.tfevents.{:.6f}.catena", wall_time()));
  append(event_at(0, [](protozero::pbf_writer& event) { event.add_string(field::file_version, "brain.Event:2"); }));
  append(event_at(trainer.iteration() + 1, [](protozero::pbf_writer& event) {
    protozero::pbf_writer(event, field::session_log).add_enum(field::status, session_start);
  }));
}

void TensorBoard::operator()(Trainer& trainer) {
  const std::optional<Metrics> means = means_(trainer, options_.keys);
  if (means && options_.histograms) add_parameters(trainer);
  if (!means || means->empty()) return;
  append(event_at(trainer.iteration(), [&](protozero::pbf_writer& event) {
    protozero::pbf_writer summary(event, field::summary);
    for (const auto& [key, mean] : *means) {
      protozero::pbf_writer value(summary, field::value);
      value.add_string(field::tag, detail::displayable(key));
      value.add_float(field::simple_value, static_cast<float>(mean));
    }
  }));
}

void TensorBoard::append(const std::string& event) const {
  try {
    detail::append_to_file(path_, with_checksum(bytes_of(std::uint64_t{event.size()})) + with_checksum(event));
  } catch (const FileError& error) {
    detail::fail<FileError>("TensorBoard: {}", error.message());
  }
}

}  // namespace catena::extensions
