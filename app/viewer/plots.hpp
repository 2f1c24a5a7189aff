#pragma once

#include "app/viewer/drawing.hpp"
#include "volume/distribution.hpp"
#include "volume/profile.hpp"

// Each fills its area: a line of text above the plot, and one below.
namespace tomonest::app {

/// The heights are logarithms, because air outnumbers all else. The ends of `greys` are marked.
void draw_histogram(cv::Mat3b area, const Histogram& histogram, const std::string& unit, std::optional<GreyRange> greys,
                    int scale = 1);

void draw_profile(cv::Mat3b area, const Profile& profile, const std::string& unit, const std::string& length_unit,
                  int scale = 1);

/// One value for each view, as dots.
void draw_by_view(cv::Mat3b area, const std::vector<double>& values, const std::string& name);

}  // namespace tomonest::app
