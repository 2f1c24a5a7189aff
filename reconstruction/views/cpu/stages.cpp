
#include "reconstruction/views/stages.hpp"

#include <atomic>

#include "reconstruction/core/parallel.hpp"

namespace tomonest::cpu {
namespace {

/// About one core's time for a pixel, of a logarithm or of an interpolation.
constexpr double kPixelSeconds = 1e-8;

double seconds_for(const Capacity& capacity, Index columns) {
  return kPixelSeconds * static_cast<double>(capacity.views * capacity.rows * columns) / thread_count();
}

/// Calls make(view, row, its pixels) for each row of `out`, on all threads.
template <class Make>
void for_each_row(const Views& out, const Make& make) {
  parallel_for(out.windows.views.size(), [&](Index i) {
    const Index view = out.windows.views.begin + i;
    const Range rows = out.windows.of(view);
    parallel_for(rows.size(), [&](Index k) {
      make(view, static_cast<int>(rows.begin + k), out.start_of<float>(view) + k * out.row_step);
    });
  });
}

class CpuCorrection : public CorrectionStage {
 public:
  using CorrectionStage::CorrectionStage;

  Memory memory(const Capacity& /*capacity*/) const override { return {}; }
  double seconds(const Capacity& capacity) const override { return seconds_for(capacity, columns()); }
  void allocate(const Capacity& /*capacity*/, DeviceStream /*stream*/) override {}

  void apply(const Slab& /*slab*/, const Views& in, const Views& out) override {
    const PixelRules pixels = rules(HostAddress{});
    Windows counted{.views = out.windows.views};
    for (Index view = counted.views.begin; view < counted.views.end; ++view)
      counted.rows.push_back(counted_before(view, out.windows.of(view)));
    for_each_row(out, [&](Index view, int row, float* values) {
      const CorrectedView image(pixels, {in.start_of(view), in.type}, in.windows.of(view).begin, view);
      int repairs = 0;
      image.line_integrals(row, values, repairs);
      if (repairs > 0 && !counted.of(view).contains(row)) repaired_ += repairs;
      for (int column = 0; marks_unusable_ && repairs > 0 && column < pixels.columns; ++column) {
        int own = 0;
        image.binned(column, row, own);
        if (own == pixels.binning * pixels.binning) values[column] = NAN;
      }
    });
  }

  void report(Tally& tally) override {
    tally.repaired_pixels += repaired_.exchange(0);
    counted_.clear();
  }

 private:
  std::atomic<Index> repaired_ = 0;
};

template <class Step>
class CpuStep : public StepStage<Step> {
 public:
  using StepStage<Step>::StepStage;

  Memory memory(const Capacity& /*capacity*/) const override { return {}; }
  double seconds(const Capacity& capacity) const override { return seconds_for(capacity, this->columns()); }
  void allocate(const Capacity& /*capacity*/, DeviceStream /*stream*/) override {}

  void apply(const Slab& /*slab*/, const Views& in, const Views& out) override {
    const auto rule = this->step_.rule(HostAddress{});
    const FloatViews views{.pixels = in.pixels,
                           .view_bytes = in.view_bytes,
                           .first_view = in.windows.views.begin,
                           .windows = in.windows.rows.data(),
                           .columns = static_cast<int>(in.row_step)};
    for_each_row(out, [&](Index view, int row, float* values) {
      for (int column = 0; column < out.row_step; ++column) values[column] = rule.at(views, view, column, row);
    });
  }
};

template <class Step>
std::unique_ptr<ViewStage> make_stage(const Step& step) {
  return std::make_unique<CpuStep<Step>>(step);
}

std::unique_ptr<ViewStage> make_stage(const PhaseRetrieval& step) { return make_phase_retrieval(step); }

}  // namespace

ViewStages make_stages(const Calibration& calibration, const Preparation& preparation) {
  ViewStages stages;
  stages.push_back(std::make_unique<CpuCorrection>(calibration, preparation));
  preparation.for_each_step(calibration, [&](const auto& step) { stages.push_back(make_stage(step)); });
  return stages;
}

}  // namespace tomonest::cpu
