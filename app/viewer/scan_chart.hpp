#pragma once

#include <opencv2/core.hpp>

#include "reconstruction/estimation/inspection/inspection.hpp"

namespace tomonest::app {

/// A sinogram, and beside it each view's level. Views run down both, and those of a finding are marked.
cv::Mat3b draw_scan_chart(const Inspection& inspection, const ProjectionSource& source, Values values);

}  // namespace tomonest::app
