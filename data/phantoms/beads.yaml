# A rod of water with three unequal beads, so that scale, mirroring and shifts all show.
extent_mm: 50
shapes:
  - {solid: cylinder, radii_mm: [18, 18, 20], per_mm: 0.02}
  - {radii_mm: 3, center_mm: [9, 4, 5], per_mm: 0.02}
  - {radii_mm: 2.2, center_mm: [-7, 8, -6], per_mm: 0.04}
  - {radii_mm: 1.5, center_mm: [-2, -10, 0], per_mm: 0.06}
