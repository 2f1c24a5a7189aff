#pragma once

#include <memory>

#include "io/json.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest {

inline constexpr int kBadInput = 2;
inline constexpr int kMachineFailed = 3;

/// A volume is finished, and is not published because of the scan's findings.
class Withheld : public InputError {
 public:
  Withheld(const std::string& message, const Json& report)
      : InputError(message),
        details_(std::make_shared<Json>(Json{{"findings", report.at("findings")}, {"cures", report.at("cures")}})) {}

  const Json& details() const { return *details_; }

 private:
  std::shared_ptr<const Json> details_;
};

struct Failure {
  int exit_code = 0;
  std::string message;
  /// More keys for the JSON.
  Json details = Json::object();
};

/// Of the exception that is being handled. An Interrupted is no failure, and is thrown again.
inline Failure current_failure() {
  try {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const Withheld& error) {
    return {.exit_code = kBadInput, .message = error.what(), .details = error.details()};
  } catch (const InputError& error) {
    return {.exit_code = kBadInput, .message = error.what()};
  } catch (const std::bad_alloc&) {
    return {.exit_code = kMachineFailed, .message = "out of host memory"};
  } catch (const std::exception& error) {
    return {.exit_code = kMachineFailed, .message = error.what()};
  }
}

}  // namespace tomonest
