#pragma once

#include "reconstruction/estimation/inspection/evidence.hpp"

// Each adds what it finds. Those that may change the evidence set the spoilt views aside. Those that return true have
// found a fault of the whole scan, under which the later ones would see nonsense.
namespace tomonest {

class Motion;

void find_radians(const Evidence& evidence, Findings& findings);
void find_reversed_helix(const Evidence& evidence, Findings& findings);
void find_folded_hardening(const Evidence& evidence, Findings& findings);

bool find_wrapped_counts(const Evidence& evidence, Findings& findings);
/// Views that are dark, or that show nothing.
void find_empty_views(Evidence& evidence, Findings& findings);
void find_saturation(const Evidence& evidence, Findings& findings);
/// Flats and darks that disagree with their fellows.
void find_odd_references(const Evidence& evidence, Findings& findings);

/// All that the edges of the views and their mean tell: slits, the kind of values, the air and a sample in the flats.
bool find_faults_of_lighting(const Evidence& evidence, Findings& findings);

bool find_sinograms(const Evidence& evidence, Findings& findings);
bool find_transposed(const Evidence& evidence, Findings& findings);

void find_repeats(Evidence& evidence, const Motion& motion, Findings& findings);
/// Jumps from one view to the next, from the last to the first, and from turn to turn.
void find_jumps(const Evidence& evidence, const Motion& motion, Findings& findings);

}  // namespace tomonest
