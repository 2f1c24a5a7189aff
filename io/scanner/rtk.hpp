#pragma once

#include <string>
#include <vector>

#include "reconstruction/geometry/scan.hpp"

namespace tomonest::io {

/// One view of RTK's XML, in mm and degrees.
struct RtkView {
  double source_to_axis = 0, source_to_detector = 0;
  double gantry = 0, out_of_plane = 0, in_plane = 0;
  double source_x = 0, source_y = 0, projection_x = 0, projection_y = 0;
  /// 0 for a flat detector.
  double detector_radius = 0;
};

/// `xml` is the file's bytes. `name` is for messages.
std::vector<RtkView> parse_rtk(const std::string& xml, const std::string& name);

/// The pixels in RTK's detector coordinates.
struct RtkDetector {
  Index columns = 0;
  Index rows = 0;
  Vec3 first_pixel, column_step, row_step;
};

/// RTK turns about y. Our frame is (x, -z, y) of its.
Scan rtk_scan(const std::vector<RtkView>& views, const RtkDetector& detector);

}  // namespace tomonest::io
