#include <catena/training/plot_report.hpp>
#include <catena/training/trainer.hpp>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "platform/whole_file.hpp"
#include "serializers/foreign/quirks.hpp"
#include "training/extensions/svg_chart.hpp"

namespace catena::extensions {

PlotReport::PlotReport(std::initializer_list<std::string> keys, PlotReportOptions options)
    : PlotReport(std::vector<std::string>(keys), std::move(options)) {}

PlotReport::PlotReport(std::vector<std::string> keys, PlotReportOptions options)
    : keys_(std::move(keys)), options_(std::move(options)), means_{options_.trigger}, curves_(keys_.size()) {
  if (keys_.empty()) detail::fail<ValueError>("PlotReport: there is no key to plot");
  if (!detail::lower_ascii(options_.filename).ends_with(".svg"))
    detail::fail<ValueError>("PlotReport: it writes SVG, so '{}' must end in .svg", options_.filename);
  keys_.push_back(options_.x_key);
}

// The plot is redrawn even without new points, so that an earlier run's file is not mistaken for this run's.
void PlotReport::initialize(Trainer& /*trainer*/) { is_outdated_ = true; }

void PlotReport::operator()(Trainer& trainer) {
  if (std::optional<Metrics> means = means_(trainer, keys_)) {
    (*means)["epoch"] = trainer.epoch_detail();
    (*means)["iteration"] = static_cast<double>(trainer.iteration());
    (*means)["elapsed_time"] = trainer.elapsed_time();
    const auto x = means->find(options_.x_key);
    if (x == means->end()) detail::fail<ValueError>("PlotReport: nothing was reported as '{}'", options_.x_key);
    for (std::size_t i = 0; i < curves_.size(); ++i) {
      if (const auto y = means->find(keys_[i]); y != means->end())
        curves_[i].insert(curves_[i].end(), {x->second, y->second});
    }
    is_outdated_ = true;
  }
  if (is_outdated_ && (!drawn_at_ || trainer.elapsed_time() - *drawn_at_ >= 1)) draw(trainer);
}

void PlotReport::finalize(Trainer& trainer) {
  if (is_outdated_) draw(trainer);
}

void PlotReport::draw(const Trainer& trainer) {
  detail::Chart chart{options_.title, options_.x_key, options_.log_scale};
  for (std::size_t i = 0; i < curves_.size(); ++i) chart.curves.push_back({keys_[i], curves_[i]});
  is_outdated_ = false;
  drawn_at_ = trainer.elapsed_time();
  detail::write_whole_file(detail::joined_path(trainer.out(), options_.filename), to_svg(chart));
}

void PlotReport::serialize(Serializer& serializer) {
  if (detail::foreign::skip_plot(serializer)) return;
  means_.exchange(serializer);
  for (std::size_t i = 0; i < curves_.size(); ++i) {
    Array points = serializer.is_loading() ? Array() : make_array(curves_[i], {curves_[i].size() / 2, 2});
    if (serializer["_curves"](std::to_string(i), points) && serializer.is_loading())
      curves_[i] = points.reshape({points.size() / 2, 2}).to_vector<double>();
  }
}

}  // namespace catena::extensions
