#pragma once

#include <vector>

#include "reconstruction/core/source.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

/// How the images move along their columns.
enum class Rise { as_given, reversed, none, unknown };

/// Whether a helical scan rises the way that `rises` say: in binned rows, for each view from `first` on. As the source
/// rises, what the rows hold in all moves toward row 0, whatever the angle. It reads a few pairs of views.
Rise rise_in_images(const ProjectionSource& source, const PixelRules& rules, const std::vector<double>& rises,
                    Index first = 0);

}  // namespace tomonest
