#pragma once

#include "reconstruction/estimation/beads/shadows.hpp"
#include "reconstruction/geometry/circular.hpp"

namespace tomonest::beads {

/// The shadows of one bead, and where they put it.
struct Track {
  struct Sighting {
    Index view = 0;
    cv::Point2d centre;
  };

  std::vector<Sighting> sightings;
  Vec3 place;
};

using Tracks = std::vector<Track>;

/// The column and the row on which a place falls in one view.
cv::Point2d shadow_of(const Scan& scan, Index view, Vec3 place);

/// Follows shadows from view to view, for as long as that is plain. So a bead may have several tracks. They have no
/// places.
Tracks follow(const Shadows& shadows, const Scan& scan);

/// One track for each bead, from the lowest up, with each shadow that no other bead's comes near. `pieces` have their
/// places.
Tracks gather(Tracks pieces, const Shadows& shadows, const Scan& scan);

/// The point that is nearest to the rays of a track's sightings.
Vec3 triangulate(const Track& track, const Scan& scan);

}  // namespace tomonest::beads
