# The inside of a porous core, 100 mm across and off the axis. The field is a fifth as wide, so the source must be far
# away: simulate it with --source-distance 12.
extent_mm: 20
shapes:
  - {solid: cylinder, radii_mm: [50, 50, 100], center_mm: [18, 6, 0], per_mm: 0.03}
  - {radii_mm: 1.5, center_mm: [-4, 3, 0], per_mm: -0.03}
  - {radii_mm: 1, center_mm: [5, 5, 0], per_mm: -0.03}
  - {radii_mm: 0.6, center_mm: [1, -2, 0], per_mm: -0.03}
  - {radii_mm: 1.2, center_mm: [-2, -6, 0], per_mm: 0.015}
  - {radii_mm: 0.8, center_mm: [6, -4, 0], per_mm: -0.03}
