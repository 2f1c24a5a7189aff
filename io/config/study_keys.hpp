#pragma once

#include "io/config/config.hpp"
#include "io/config/value_type.hpp"

// The members of `output.dicom`.
namespace tomonest::io {

ValueType study_type();
/// Throws for a value that DICOM cannot hold as it is.
void read_study(const Field& field, Config& config);

}  // namespace tomonest::io
