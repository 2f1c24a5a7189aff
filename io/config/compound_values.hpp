#pragma once

#include "io/config/binding.hpp"
#include "io/config/config.hpp"
#include "io/config/value_type.hpp"

namespace tomonest::io {

// How the keys that fill more than one plain member are read and written. Each field has been checked against its type.

void read_white_level(const Field& field, Config& config);
void read_air(const Field& field, Config& config);
void read_offset(const Field& field, Config& config);
void read_raw(const Field& field, Config& config);
void read_flip(const Field& field, Config& config);
void read_crop(const Field& field, Config& config);
void read_views(const Field& field, Config& config);
void read_pixel(const Field& field, Config& config);
void read_angles(const Field& field, Config& config);
void read_axis(const Field& field, Config& config);
void read_roll(const Field& field, Config& config);
void read_slant(const Field& field, Config& config);
void read_shifts(const Field& field, Config& config);
void read_bad_pixels(const Field& field, Config& config);
void read_outliers(const Field& field, Config& config);
void read_paganin(const Field& field, Config& config);
void read_beam_hardening(const Field& field, Config& config);
void read_metal(const Field& field, Config& config);
void read_method(const Field& field, Config& config);
void read_support(const Field& field, Config& config);
void read_accept(const Field& field, Config& config);
void read_device(const Field& field, Config& config);
void read_range(const Field& field, Config& config);

/// `auto` is 0.
template <Index Settings::*kBudget>
void read_budget(const Field& field, Config& config) {
  config.settings.*kBudget = field.is("auto") ? 0 : field.bytes();
}

Node write_views(const Config& config);
Node write_pixel(const Config& config);
Node write_roll(const Config& config);
Node write_device(const Config& config);

/// The value of `geometry.shifts` that lists `rows`.
Node node_of(const ShiftRows& rows);

/// The members of `output.dicom`.
ValueType study_type();
/// Throws for a value that DICOM cannot hold as it is.
void read_study(const Field& field, Config& config);

}  // namespace tomonest::io
