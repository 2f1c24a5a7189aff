#pragma once

#include <array>
#include <functional>
#include <opencv2/core.hpp>
#include <vector>

#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest::beam {

inline constexpr int kPowers = 4;

/// One picture for each power of the line integrals, from the first up.
using Powers = std::array<cv::Mat1f, kPowers>;

/// The picture that a polynomial of the line integrals would give. It has no constant, and starts at the first power.
using Curve = cv::Vec<double, kPowers>;
cv::Mat1f mixed(const Powers& powers, const Curve& curve);

/// One level cut through the sample.
struct Section {
  /// As a parallel beam would see it: a row for each of the even angles of half a turn, with the axis in its middle.
  Powers sinograms;
  /// Square, with a voxel for each column. They are 0 outside the field.
  Powers images;
  /// The largest line integral that went into it.
  float peak = 0;
  /// The sample is wider than the field.
  bool is_cut = false;
};

/// A few sections, at heights where the sample is. It leaves out those whose rays are not all measured: where the arc
/// is too short, or the sample is wider than the field.
std::vector<Section> cut_sections(const PreparedScan& scan, const FieldOfView& field, const Observer& observer);

/// Gives some rows of a view's line integrals. Several threads call it.
using RowReader = std::function<cv::Mat1f(Index view, Range rows)>;

/// Sections with no images, at those of the heights whose rays are all measured. The field may cut the sample.
std::vector<Section> sinograms_at(const Scan& detector, const RowReader& read_rows, const FieldOfView& field,
                                  const std::vector<double>& heights_mm, const Observer& observer);

}  // namespace tomonest::beam
