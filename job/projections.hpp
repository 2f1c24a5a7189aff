#pragma once

#include <optional>

#include "io/config/config.hpp"
#include "io/guard/guard.hpp"
#include "io/scanner/hdf_scan.hpp"
#include "job/image_source.hpp"
#include "reconstruction/estimation/configured_scan.hpp"
#include "reconstruction/views/correction/reference_frames.hpp"

namespace tomonest {

/// The images of a scan.
struct Projections {
  std::shared_ptr<ImageSource> source;
  /// Oriented like the projections, or empty.
  ReferenceFrames flats, darks;
  /// Only if the flats are to be interpolated.
  std::vector<FlatGroup> flat_groups;
  FlatTimes flat_times = FlatTimes::once;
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
Projections blank_projections(const io::Config& config, std::array<Index, 3> size, io::Guard& guard);

}  // namespace tomonest
