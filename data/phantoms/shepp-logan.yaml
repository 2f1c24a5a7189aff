# The three-dimensional Shepp-Logan head, with the raised contrast that is usual for display.
# The brain has 0.01/mm and the skull 0.05/mm. Where shapes overlap, they add.
extent_mm: 100
shapes:
  - {radii_mm: [34.5, 46, 40.5], per_mm: 0.05}
  - {radii_mm: [33.12, 43.7, 39], center_mm: [0, -0.92, 0], per_mm: -0.04}
  - {radii_mm: [5.5, 15.5, 11], center_mm: [11, 0, 0], rotation_deg: [0, 0, -18], per_mm: -0.01}
  - {radii_mm: [8, 20.5, 14], center_mm: [-11, 0, 0], rotation_deg: [0, 0, 18], per_mm: -0.01}
  - {radii_mm: [10.5, 12.5, 20.5], center_mm: [0, 17.5, -7.5], per_mm: 0.005}
  - {radii_mm: [2.3, 2.3, 2.5], center_mm: [0, 5, 12.5], per_mm: 0.005}
  - {radii_mm: [2.3, 2.3, 2.5], center_mm: [0, -5, 12.5], per_mm: 0.005}
  - {radii_mm: [2.3, 1.15, 2.5], center_mm: [-4, -30.25, 0], per_mm: 0.005}
  - {radii_mm: [1.15, 1.15, 1], center_mm: [0, -30.3, 0], per_mm: 0.005}
  - {radii_mm: [1.15, 2.3, 1], center_mm: [3, -30.25, 0], per_mm: 0.005}
