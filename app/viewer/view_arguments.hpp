#pragma once

#include "app/arguments.hpp"
#include "app/viewer/canvas.hpp"
#include "reconstruction/core/observer.hpp"

namespace tomonest::app {

/// The arguments of `view`. The window's own program reads the same ones.
struct ViewArguments {
  std::string path, other, png, size, axis;
  std::vector<std::string> assignments;
  std::vector<double> at;
  Index slice = -1;
  std::optional<GreyRange> range;
  bool no_crosshair = false;
  bool no_labels = false;
  bool force = false;

  void declare(Arguments& arguments);
  Style style() const;
  Scene open(const Observer& observer) const;
};

}  // namespace tomonest::app
