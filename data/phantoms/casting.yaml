# A block of aluminium with three bores and some pores. Under a tube, it shows beam hardening.
extent_mm: 50
shapes:
  - {solid: box, radii_mm: [17, 11, 20], material: aluminium}
  - {solid: cylinder, radii_mm: [3.5, 3.5, 20], center_mm: [-10, 2, 0], material: air, inside: aluminium}
  - {solid: cylinder, radii_mm: [2, 2, 20], center_mm: [1, -6, 0], material: air, inside: aluminium}
  - {solid: cylinder, radii_mm: [2.5, 2.5, 20], center_mm: [10, 4, 0], material: air, inside: aluminium}
  - {radii_mm: 0.8, center_mm: [0, 3, 0], material: air, inside: aluminium}
  - {radii_mm: 0.5, center_mm: [12, -6, 0], material: air, inside: aluminium}
  - {radii_mm: 1.5, center_mm: [-4, -2, 9], material: air, inside: aluminium}
