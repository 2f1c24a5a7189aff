#include "job/line_integrals.hpp"

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/methods/iterative/prepared_source.hpp"
#include "reconstruction/operators/fdk_setup.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

class LineIntegrals : public io::Image {
 public:
  LineIntegrals(std::shared_ptr<const Job> job, const Scan& binned, const Observer& observer)
      : Image({.format = "line integrals", .size = {binned.columns, binned.rows, binned.view_count()}}, "the scan"),
        job_(std::move(job)),
        calibration_(lay_out(job_->request.corrections, job_->source->shape())),
        preparation_(preparation_for(job_->request.corrections, binned, flattened(binned))) {
    // A curved detector keeps its own pixels.
    preparation_.rebinning.reset();
    const Corrections& corrections = job_->request.corrections;
    measure(calibration_, corrections, *job_->source, observer);
    find_pattern(calibration_, preparation_, corrections, *job_->source, info().box().y, observer);
  }

  void read(const Box& box, void* out) const override {
    job_->traced([&] {
      const PreparedSource source(*job_->source, calibration_, preparation_);
      for (Index view = box.z.begin; view < box.z.end; ++view) {
        const Box rows{info().box().x, box.y, {view, view + 1}};
        std::vector<float> values(rows.count());
        source.read(view, box.y, values.data());
        io::copy_overlap(rows, values.data(), box, out, kFloatBytes);
      }
    });
  }

  std::vector<fs::path> files() const override {
    std::vector<fs::path> all{job_->config.document.path()};
    for (const auto& [path, stamp] : job_->guard.stamps()) all.emplace_back(path);
    return all;
  }

 private:
  std::shared_ptr<const Job> job_;
  Calibration calibration_;
  Preparation preparation_;
};

}  // namespace

std::unique_ptr<io::Image> line_integrals_of(const std::shared_ptr<const Job>& job, const Observer& observer) {
  return job->traced([&] { return std::make_unique<LineIntegrals>(job, binned_scan(job->request), observer); });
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
