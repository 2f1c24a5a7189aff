#!/usr/bin/env python3
"""Prints how far the shifts that a run has found lie from those of a simulated turn, as a row of a table.

usage: benchmarks/shift_error.py FOLDER     which holds the simulation, and the run's JSON as report.json
"""

import json
import sys
from pathlib import Path

import numpy as np


def main() -> None:
    folder = Path(sys.argv[1])
    cures = json.loads((folder / "report.json").read_text())["cures"]
    found = next(cure["keys"]["geometry.shifts"] for cure in cures if cure["kind"] == "motion")
    across, up = (np.c_[found["dx"], found["dy"]] - np.loadtxt(folder / "shifts.txt")[:, :2]).T
    # No scan tells where its sample was: that adds a sine of the angle across, and a constant up.
    angles = np.linspace(0, 2 * np.pi, len(across), endpoint=False)
    sine = np.c_[np.cos(angles), np.sin(angles)]
    across = across - sine @ np.linalg.lstsq(sine, across, rcond=None)[0]
    print(f"| its error in pixels RMS | | | {np.sqrt(np.mean(across**2)):.3f} across, {up.std():.3f} up |")


if __name__ == "__main__":
    main()
