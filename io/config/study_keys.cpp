#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "io/config/compound_values.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {
namespace {

bool is_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

/// A backslash would part two values.
template <std::size_t kMostBytes>
std::string line_of_text(const Field& field) {
  std::string text = as_utf8(field.text());
  if (std::ranges::any_of(text, [](unsigned char c) { return c == '\\' || std::iscntrl(c) != 0; }))
    field.fail("DICOM allows no backslash and no control character here");
  if (text.size() > kMostBytes)
    field.fail(fmt::format("it has {} bytes, and DICOM allows {}", text.size(), kMostBytes));
  return text;
}

std::string date(const Field& field) {
  std::string digits = field.text();
  if (digits.size() == 10 && digits[4] == '-' && digits[7] == '-') std::erase(digits, '-');
  const int number = digits.size() == 8 && is_digits(digits) ? std::stoi(digits) : 0;
  if (!(std::chrono::year(number / 10000) / (number / 100 % 100) / (number % 100)).ok())
    field.fail("expected a date, as in 2024-05-31");
  return digits;
}

std::string time_of_day(const Field& field) {
  std::string digits = field.text();
  if (digits.find(':') == 2) std::erase(digits, ':');
  if (digits.size() == 4) digits += "00";
  if (digits.size() != 6 || !is_digits(digits) || digits >= "24" || digits[2] > '5' || digits[4] > '5')
    field.fail("expected a time, as in 14:05:30");
  return digits;
}

std::string uid(const Field& field) {
  std::string text = line_of_text<64>(field);
  for (const std::string_view number : split(text, '.')) {
    if (!is_digits(number) || (number.size() > 1 && number[0] == '0'))
      field.fail("expected numbers with points between them, as in 2.25.1234");
  }
  return text;
}

std::string sex(const Field& field) { return {"FMO"[field.one_of({"f", "m", "o"})]}; }
std::string whole_number(const Field& field) { return std::to_string(field.integer(0, INT32_MAX)); }

struct StudyKey {
  const char* name;
  std::string Study::*member;
  std::string (*read)(const Field& field);
};

constexpr std::array kStudyKeys{StudyKey{"patient_name", &Study::patient_name, line_of_text<64>},
                                StudyKey{"patient_id", &Study::patient_id, line_of_text<64>},
                                StudyKey{"patient_birth_date", &Study::patient_birth_date, date},
                                StudyKey{"patient_sex", &Study::patient_sex, sex},
                                StudyKey{"study_uid", &Study::study_uid, uid},
                                StudyKey{"study_id", &Study::study_id, line_of_text<16>},
                                StudyKey{"study_date", &Study::study_date, date},
                                StudyKey{"study_time", &Study::study_time, time_of_day},
                                StudyKey{"study_description", &Study::study_description, line_of_text<64>},
                                StudyKey{"accession_number", &Study::accession_number, line_of_text<16>},
                                StudyKey{"referring_physician", &Study::referring_physician, line_of_text<64>},
                                StudyKey{"series_number", &Study::series_number, whole_number},
                                StudyKey{"series_description", &Study::series_description, line_of_text<64>}};

}  // namespace

ValueType study_type() {
  std::vector<ValueType> members;
  for (const StudyKey& key : kStudyKeys) members.push_back(types::member(key.name, types::text()));
  return types::map(std::move(members));
}

void read_study(const Field& field, Config& config) {
  for (const StudyKey& key : kStudyKeys) {
    if (field[key.name]) config.output.study.*key.member = key.read(field[key.name]);
  }
}

}  // namespace tomonest::io
