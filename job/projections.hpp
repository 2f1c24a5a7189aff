#pragma once

#include <optional>

#include "io/config/config.hpp"
#include "io/guard/guard.hpp"
#include "io/scanner/hdf_scan.hpp"
#include "reconstruction/correction/reference_frames.hpp"

namespace tomonest {

/// Chosen frames of an image, transposed and flipped as a config says.
class ImageSource : public ProjectionSource {
 public:
  /// `numbers` are the user's for the frames, if not 0, 1, 2...
  ImageSource(std::shared_ptr<const io::Image> image, std::vector<Index> frames, const io::ProjectionsConfig& config,
              std::vector<Index> numbers = {});

  StackShape shape() const override { return shape_; }
  void read(Index view, Range rows, void* out) const override;
  Index scratch_bytes() const override;
  Index coded_rows() const override {
    return transpose_ && image_->coded_rows() > 0 ? shape_.rows : image_->coded_rows();
  }
  Index number_of(Index view) const override { return numbers_.empty() ? view : numbers_[view]; }

  const io::Image& image() const { return *image_; }
  /// Of the image, for each view.
  const std::vector<Index>& frames() const { return frames_; }

 private:
  std::shared_ptr<const io::Image> image_;
  std::vector<Index> frames_, numbers_;
  bool transpose_, flip_columns_, flip_rows_;
  StackShape shape_;
};

/// The images of a scan.
struct Projections {
  std::shared_ptr<ImageSource> source;
  /// Oriented like the projections, or empty.
  ReferenceFrames flats, darks;
  /// Only if the flats are to be interpolated.
  std::vector<FlatGroup> flat_groups;
  /// The stack's frames that are projections, and the places among those that `views` keeps.
  std::vector<Index> frames, kept;
  /// Set when they come from one pattern, with one view in each file.
  std::vector<fs::path> series;
  /// Set when the projections are in one HDF5 file.
  std::optional<io::HdfScan> datasets;
  fs::path hdf_file;
  /// Set when they are in one Zeiss file.
  std::optional<fs::path> txrm_file;
  /// Of the dataset, if they are one of its time points.
  Index time_points = 0;
};

/// `guard` is told of each file.
Projections open_projections(const io::Config& config, io::Guard& guard);

/// 0 unless the projections are one HDF5 dataset with four axes.
Index count_time_points(const io::ProjectionsConfig& config);

/// Stands in for images that need not exist: a stack of zeros with `size` columns, rows and frames.
Projections blank_projections(const io::Config& config, std::array<Index, 3> size);

}  // namespace tomonest
