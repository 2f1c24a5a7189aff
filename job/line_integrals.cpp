#include "job/job.hpp"
#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {
namespace {

class LineIntegrals : public io::Image {
 public:
  LineIntegrals(std::shared_ptr<const Job> job, const Scan& binned, const Observer& observer)
      : Image({.format = "line integrals", .size = {binned.columns, binned.rows, binned.view_count()}}, "the scan"),
        job_(std::move(job)),
        scan_(*job_->source, job_->request.scan, job_->request.corrections, observer),
        steps_(scan_.steps_to(binned)) {
    scan_.find_pattern(steps_, info().box().y, observer);
  }

  void read(const Box& box, void* out) const override {
    const std::unique_ptr<ComputeDevice> cpu = make_device({});
    const auto copy_view = [&](const Views& made) {
      io::copy_overlap({info().box().x, box.y, made.windows.views}, made.pixels, box, out, kFloatBytes);
    };
    job_->traced([&] { scan_.reader(*cpu, steps_).read_all(box.z, box.y, {.views = 1}, copy_view); });
  }

  std::vector<fs::path> files() const override {
    std::vector<fs::path> all{job_->config.document.path()};
    for (const auto& [path, stamp] : job_->guard.stamps()) all.emplace_back(path);
    return all;
  }

 private:
  std::shared_ptr<const Job> job_;
  PreparedScan scan_;
  /// A curved detector keeps its own pixels.
  Preparation steps_;
};

}  // namespace

std::unique_ptr<io::Image> line_integrals_of(const std::shared_ptr<const Job>& job, const Observer& observer) {
  const Request& request = job->request;
  return job->traced(
      [&] { return std::make_unique<LineIntegrals>(job, binned_scan(request.scan, request.corrections), observer); });
}

CircularGeometry binned_geometry(CircularGeometry whole, const Request& request) {
  const PixelRegion crop = crop_of(request.corrections, {.columns = request.scan.columns, .rows = request.scan.rows});
  const auto binning = static_cast<double>(request.corrections.binning);
  const auto in_bins = [&](double pixel, Range kept) {
    return (pixel - static_cast<double>(kept.begin) - (binning - 1) / 2) / binning;
  };
  whole.axis_column = in_bins(whole.axis_column_in(request.scan.columns), crop.columns);
  whole.central_row = in_bins(whole.central_row_in(request.scan.rows), crop.rows);
  whole.pixel_width_mm *= binning;
  whole.pixel_height_mm *= binning;
  for (auto& shift : whole.shifts) shift = {shift[0] / binning, shift[1] / binning};
  return whole;
}

}  // namespace tomonest
