# A plastic connector with six pins, and voids beside them. Under a tube, the pins leave streaks.
extent_mm: 50
shapes:
  - {solid: box, radii_mm: [16, 10, 20], material: acrylic}
  - {solid: cylinder, radii_mm: [1, 1, 20], center_mm: [-8, -4.5, 0], material: copper, inside: acrylic}
  - {solid: cylinder, radii_mm: [1, 1, 20], center_mm: [0, -4.5, 0], material: copper, inside: acrylic}
  - {solid: cylinder, radii_mm: [1, 1, 20], center_mm: [8, -4.5, 0], material: copper, inside: acrylic}
  - {solid: cylinder, radii_mm: [1, 1, 20], center_mm: [-8, 4.5, 0], material: iron, inside: acrylic}
  - {solid: cylinder, radii_mm: [1, 1, 20], center_mm: [0, 4.5, 0], material: iron, inside: acrylic}
  - {solid: cylinder, radii_mm: [1, 1, 20], center_mm: [8, 4.5, 0], material: iron, inside: acrylic}
  - {radii_mm: 0.8, center_mm: [-4, -4.5, 0], material: air, inside: acrylic}
  - {radii_mm: 0.8, center_mm: [2.5, 4.5, 0], material: air, inside: acrylic}
  - {radii_mm: 0.8, center_mm: [8, 0, 0], material: air, inside: acrylic}
  - {radii_mm: 0.8, center_mm: [-4, 0, 8], material: air, inside: acrylic}
