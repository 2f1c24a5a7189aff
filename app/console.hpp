#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "io/json.hpp"
#include "reconstruction/core/observer.hpp"

namespace tomonest::app {

struct ConsoleOptions {
  bool quiet = false;
  bool json = false;
  /// The whole command line, after the program's name.
  std::vector<std::string> words;
};

/// Results go to standard output; progress, warnings and errors to standard error.
class Console {
 public:
  ConsoleOptions options;

  /// From here on, SIGINT, SIGTERM and SIGHUP ask the observed job to stop. A second one ends the process, and so does
  /// the first if the job has not stopped within half a second.
  Observer observer();
  /// The signal that asked, or 0.
  static int stop_signal();
  static constexpr const char* kInterrupted =
      "interrupted; reconstruct --resume, or the same batch, continues an unfinished volume";

  /// Each different warning is printed once.
  void warn(const std::string& message);
  /// Prints `json` or `text`, as the options say.
  void result(Json json, const std::string& text);
  void error(const std::string& message, int exit_code, const Json& details = Json::object());
  /// For all processes of a cluster but the first: only errors are printed.
  void mute() { muted_ = true; }

 private:
  void set_status(const std::string& words);
  void progress(double share);
  void erase_bar();
  void enforce_stop(const std::stop_token& ended);

  std::mutex mutex_;
  std::vector<std::string> warnings_;
  /// It follows the time left.
  std::string status_;
  Stopwatch watch_;
  double last_shown_ = 0;
  bool bar_visible_ = false;
  bool muted_ = false;
  /// A result or an error has been printed.
  bool concluded_ = false;
  std::jthread enforcer_;
};

}  // namespace tomonest::app
