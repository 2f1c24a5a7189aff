#pragma once

#include <string>

namespace tomonest::io {

/// Whose volume it is, as DICOM records that. Each is UTF-8 in DICOM's own form, and empty if it is not known.
struct Study {
  std::string patient_name, patient_id, patient_birth_date, patient_sex;
  std::string study_uid, study_id, study_date, study_time, study_description, accession_number, referring_physician;
  std::string series_number, series_description;
};

}  // namespace tomonest::io
