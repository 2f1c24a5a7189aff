#include "app/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <utility>

namespace tomonest::app {
namespace {

/// A signal handler can reach nothing but a static.
std::atomic<int>& caught_signal() {
  static std::atomic<int> number = 0;
  return number;
}

extern "C" void ask_to_stop(int number) {
  if (caught_signal().exchange(number) != 0) _exit(128 + number);
}

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup has set SIGHUP to be ignored, and means it.
    if (std::signal(number, ask_to_stop) == SIG_IGN && number == SIGHUP)
      static_cast<void>(std::signal(number, SIG_IGN));
  }
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // so that a limit on file size is a write error
}

/// Unlike fmt::print, it does not throw when the stream is closed.
void print(std::FILE* stream, const std::string& text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
  static_cast<void>(std::fflush(stream));
}

std::string format_duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

int Console::stop_signal() { return caught_signal(); }

Observer Console::observer() {
  catch_signals();
  if (!enforcer_.joinable()) enforcer_ = std::jthread([this](const std::stop_token& ended) { enforce_stop(ended); });
  watch_ = {};
  last_shown_ = 0;
  return {.on_warning = [this](const std::string& message) { warn(message); },
          .on_progress = [this](double share) { progress(share); },
          .should_stop = [] { return stop_signal() != 0; },
          .on_status = [this](const std::string& words) { set_status(words); }};
}

/// A job may be deep in a library, or wait for a disk or for other ranks. Its files are made to survive a kill.
void Console::enforce_stop(const std::stop_token& ended) {
  using namespace std::chrono_literals;
  std::mutex unused;
  std::unique_lock lock(unused);
  std::condition_variable_any sleeper;
  const auto ends_within = [&](auto time) {
    return sleeper.wait_for(lock, ended, time, [&] { return ended.stop_requested(); });
  };
  while (stop_signal() == 0) {
    if (ends_within(50ms)) return;
  }
  if (ends_within(450ms)) return;
  error(kInterrupted, 128 + stop_signal());
  _exit(128 + stop_signal());
}

void Console::set_status(const std::string& words) {
  const std::scoped_lock lock(mutex_);
  status_ = "; " + words;
}

void Console::progress(double share) {
  const std::scoped_lock lock(mutex_);
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const double now = watch_.seconds();
  if (options.quiet || muted_ || share <= 0 || now - last_shown_ < (terminal ? 0.1 : 10)) return;
  last_shown_ = now;
  const std::string left = format_duration(now * (1 - share) / share);
  if (!terminal) return print(stderr, fmt::format("{:.0f}% done, {} left{}\n", 100 * share, left, status_));
  const int width = status_.empty() ? 40 : 16;  // a line has 80 columns
  print(stderr,
        fmt::format("\r[{:<{}}] {:3.0f}%  {} left{}\033[K", std::string(static_cast<std::size_t>(share * width), '#'),
                    width, 100 * share, left, status_));
  bar_visible_ = true;
}

void Console::erase_bar() {
  if (bar_visible_) print(stderr, "\r\033[K");
  bar_visible_ = false;
}

void Console::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (muted_ || std::find(warnings_.begin(), warnings_.end(), message) != warnings_.end()) return;
  warnings_.push_back(message);
  erase_bar();
  print(stderr, "warning: " + message + "\n");
}

void Console::result(Json json, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  concluded_ = true;
  if (muted_) return;
  json["warnings"] = warnings_;
  if (options.json) {
    print(stdout, to_text(json) + "\n");
  } else if (!options.quiet) {
    print(stdout, text);
  }
}

void Console::error(const std::string& message, int exit_code, const Json& details) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(concluded_, true)) return;
  erase_bar();
  print(stderr, "error: " + message + "\n");
  Json json{{"error", message}, {"exit_code", exit_code}};
  json.update(details);
  if (options.json && !muted_) print(stdout, to_text(json) + "\n");
}

}  // namespace tomonest::app
