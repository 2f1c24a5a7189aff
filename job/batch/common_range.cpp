#include "io/output/extremes.hpp"
#include "job/batch/scans.hpp"
#include "job/cure.hpp"
#include "job/job.hpp"
#include "job/reconstruct_to.hpp"

namespace tomonest {
namespace {

class RangeSink : public VolumeSink {
 public:
  RangeSink(const Grid& grid, PixelType type) : piece_(band_of_rows(grid)), extremes_(grid.voxels(), type) {}

  CellShape piece() const override { return piece_; }
  void write(const Box& box, const float* voxels) override { extremes_.add({voxels, voxels + box.count()}); }
  VoxelRange range() const { return extremes_.range(); }

 private:
  CellShape piece_;
  io::Extremes extremes_;
};

}  // namespace

std::optional<GreyRange> common_range(const std::vector<BatchScan>& scans, const Observer& observer) {
  const Observer quiet{.should_stop = observer.should_stop};
  VoxelRange sound;
  VoxelRange all;
  io::Output output;
  for (std::size_t i = 0; i < scans.size(); ++i) {
    observer.progress(i, scans.size());
    if (scans[i].failure) continue;
    try {
      Job job(io::Config(scans[i].config), quiet);
      const Diagnosis diagnosis = cure(job, {}, quiet);
      RangeSink sink(resolve_grid(job.request), job.config.output.type);
      const Solution solution = reconstruct_to(sink, job.request, *job.source, diagnosis.inspection.has_value(), quiet);
      if ((diagnosis.inspection ? diagnosis.inspection->findings : solution.findings).empty())
        sound.merge(sink.range());
      all.merge(sink.range());
      output = job.config.output;
    } catch (...) {
      current_failure();  // its own run meets the same failure, and reports it
    }
  }
  const VoxelRange found = sound.low <= sound.high ? sound : all;
  if (found.low > found.high) return std::nullopt;
  const auto [low, high] = output.range_for(found);
  return spanning(low, high);
}

}  // namespace tomonest
