#include <catena/training/log_report.hpp>
#include <catena/training/trainer.hpp>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "platform/whole_file.hpp"

namespace catena::extensions {
namespace {

using Json = nlohmann::json;

// JSON cannot represent NaN or infinity, so those become strings.
std::string to_json(const Metrics& row) {
  Json object = Json::object();
  for (const auto& [key, value] : row) {
    if (std::isnan(value)) {
      object[key] = "NaN";
    } else if (std::isinf(value)) {
      object[key] = value > 0 ? "Infinity" : "-Infinity";
    } else if (key == "epoch" || key == "iteration") {
      object[key] = Scalar(value).to_int64();
    } else {
      object[key] = value;
    }
  }
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<Metrics> parse_log(const std::string& text, const std::string& key) {
  std::vector<Metrics> log;
  try {
    for (const auto& object : Json::parse(text).get<std::vector<std::map<std::string, Json>>>()) {
      Metrics& row = log.emplace_back();
      for (const auto& [name, value] : object) {
        row[name] = value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
      }
    }
  } catch (const std::exception&) {
    detail::fail<FileError>("'{}' is not a JSON list of rows of numbers", key);
  }
  return log;
}

}  // namespace

LogReport::LogReport(LogReportOptions options) : options_(std::move(options)), means_{options_.trigger} {}

// Rewrites the file, which after a resume drops the rows that the earlier run wrote beyond its snapshot.
void LogReport::initialize(Trainer& trainer) { write_rows(trainer, 0); }

void LogReport::operator()(Trainer& trainer) {
  std::optional<Metrics> means = means_(trainer, options_.keys);
  if (!means) return;

  Metrics& row = log_.emplace_back(*std::move(means));
  row["epoch"] = static_cast<double>(trainer.epoch());
  row["iteration"] = static_cast<double>(trainer.iteration());
  row["elapsed_time"] = trainer.elapsed_time();
  write_rows(trainer, log_.size() - 1);
}

void LogReport::write_rows(const Trainer& trainer, std::size_t first) const {
  if (options_.filename.empty() || trainer.rank() != 0) return;
  const std::string path = detail::joined_path(trainer.out(), options_.filename);
  std::string rows;
  for (std::size_t i = first; i < log_.size(); ++i) rows += to_json(log_[i]) + '\n';
  // An empty file is not replaced, so that `tail -f` keeps following it.
  std::error_code missing;
  const bool replaces = first == 0 && std::filesystem::file_size(detail::native_path(path), missing) > 0 && !missing;
  try {
    replaces ? detail::write_whole_file(path, rows) : detail::append_to_file(path, rows);
  } catch (const FileError& error) {
    detail::fail<FileError>("LogReport: {}", error.message());
  }
}

void LogReport::serialize(Serializer& serializer) {
  means_.exchange(serializer);
  std::string text = "[";
  for (const Metrics& row : log_) text.append(text.size() > 1 ? "," : "").append(to_json(row));
  text += ']';
  if (serializer("_log", text) && serializer.is_loading()) log_ = parse_log(text, serializer.path("_log"));
}

}  // namespace catena::extensions
