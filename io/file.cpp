#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

[[noreturn]] void fail_to_read(const fs::path& path, int code = errno) {
  const std::string message =
      fmt::format("{}: cannot read it: {}", path.string(), std::generic_category().message(code));
  if (code == EIO || code == EMFILE || code == ENFILE || code == ENOMEM) throw MachineError(message);
  throw InputError(message);
}

[[noreturn]] void fail_to_write(const fs::path& path, int code = errno) {
  const std::string message =
      fmt::format("{}: cannot write it: {}", path.string(), std::generic_category().message(code));
  const bool wrong_place = code == EACCES || code == EROFS || code == EISDIR || code == ENOTDIR || code == EEXIST ||
                           code == ENAMETOOLONG || code == EPERM;
  if (wrong_place) throw InputError(message);
  throw MachineError(message);
}

/// If a standard stream is closed, a new file gets its descriptor, and with it all that the process prints.
int above_standard_streams(int descriptor, const fs::path& path) {
  if (descriptor < 0) fail_to_write(path);
  if (descriptor > STDERR_FILENO) return descriptor;
  const int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int code = errno;
  close(descriptor);
  if (higher < 0) fail_to_write(path, code);
  return higher;
}

/// Write-only, because Linux's NFS client otherwise writes back whole pages, and with them stale copies of the bytes
/// that another machine has written.
int open_to_write(const fs::path& path, int flags) {
  return above_standard_streams(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666), path);
}

/// False if only the old file can have its owner, or its other names.
bool take_over(const fs::path& staged, const struct stat& old) {
  const bool owned = chown(staged.c_str(), old.st_uid, old.st_gid) == 0;
  chmod(staged.c_str(), old.st_mode & ALLPERMS);  // some file systems have no modes
  return owned && old.st_nlink == 1;
}

constexpr const char* kStagedEnding = "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f].tmp";

/// Those that a killed `save_file` has left beside `target`. One that is at work holds a lock on its own.
void remove_stale_copies(const fs::path& target) {
  const std::string start = target.filename().string() + ".";
  std::error_code fault;
  for (const fs::path& file : entries_of(target.parent_path())) {
    const std::string name = file.filename().string();
    const bool is_copy = name.starts_with(start) && fnmatch(kStagedEnding, &name[start.size()], 0) == 0;
    if (is_copy && access(file.c_str(), R_OK) == 0 && !File::open(file).is_locked_by_writer()) fs::remove(file, fault);
  }
}

}  // namespace

File File::open(const fs::path& path) {
  File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
  struct stat status {};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &status) != 0) fail_to_read(path);
  if (!S_ISREG(status.st_mode)) {
    throw InputError(path.string() +
                     (S_ISDIR(status.st_mode) ? " is a folder, not a file" : " is not an ordinary file"));
  }
  return file;
}

File File::create(const fs::path& path) { return {open_to_write(path, O_CREAT | O_TRUNC), path}; }
File File::touch(const fs::path& path) { return {open_to_write(path, O_CREAT), path}; }
File File::update(const fs::path& path) { return {open_to_write(path, 0), path}; }

File File::temporary() {
  std::string name = (fs::temp_directory_path() / "tomonest-XXXXXX").string();
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail_to_write(name);
  unlink(name.c_str());
  return {above_standard_streams(descriptor, name), name};
}

File::File(File&& other) noexcept { *this = std::move(other); }

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

Index File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_to_read(path_);
  return status.st_size;
}

void File::read(Index offset, void* out, Index bytes) const {
  for (Index done = 0; done < bytes;) {
    const Index got = pread(descriptor_, static_cast<char*>(out) + done, bytes - done, offset + done);
    if (got < 0 && errno != EINTR) fail_to_read(path_);
    if (got == 0) throw InputError(fmt::format("{}: the file is cut short at byte {}", path_.string(), size()));
    done += std::max<Index>(got, 0);
  }
}

std::string File::read_some(Index offset, Index bytes) const {
  std::string text(std::clamp<Index>(size() - offset, 0, bytes), '\0');
  read(offset, text.data(), std::ssize(text));
  return text;
}

void File::write(Index offset, const void* data, Index bytes) const {
  for (Index done = 0; done < bytes;) {
    const Index put = pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done, offset + done);
    if (put < 0 && errno != EINTR) fail_to_write(path_);
    done += std::max<Index>(put, 0);
  }
}

void File::resize(Index bytes) const {
  if (ftruncate(descriptor_, bytes) != 0) fail_to_write(path_);
}

void File::sync() const {
  if (fdatasync(descriptor_) != 0 && errno != EINVAL) fail_to_write(path_);
}

bool File::try_lock() const {
  // A file system without locks cannot tell us of another run, and that is no reason to refuse this one.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && status.st_nlink > 0;
}

bool File::is_locked_by_writer() const {
  if (flock(descriptor_, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(descriptor_, LOCK_UN);
  return false;
}

void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) fail_to_write(folder);
  const int code = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (code != 0 && code != EINVAL) fail_to_write(folder, code);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code fault;
  return {fs::directory_iterator(folder, fault), {}};
}

fs::path make_folders(const fs::path& folder) {
  if (folder.empty()) return {};
  fs::path topmost;
  std::error_code fault;
  for (fs::path at = fs::absolute(folder); at.has_relative_path() && !fs::exists(at, fault); at = at.parent_path())
    topmost = at;
  fs::create_directories(folder, fault);
  if (fault) fail_to_write(folder, fault.value());
  return topmost;
}

fs::path without_detours(const fs::path& path) {
  fs::path direct;
  for (const fs::path& part : fs::absolute(path)) {
    std::error_code fault;
    if (part == "..") {
      // Behind a link, ".." leads to the parent of its target.
      direct = (fs::is_symlink(direct, fault) ? fs::weakly_canonical(direct, fault) : direct).parent_path();
    } else if (part != "." && !part.empty()) {
      direct /= part;
    }
  }
  return direct;
}

void write_file(const fs::path& path, std::string_view contents) {
  make_folders(path.parent_path());
  const File file = File::create(path);
  file.write(0, contents);
  file.sync();
}

void save_file(const fs::path& path, std::string_view contents) {
  const fs::path target = without_detours(path);
  const fs::path staged = fmt::format("{}.{:08x}.tmp", target.string(), std::random_device()());
  remove_stale_copies(target);
  make_folders(target.parent_path());
  const File file = File::create(staged);
  file.try_lock();
  try {
    file.write(0, contents);
    file.sync();
    struct stat old {};
    const bool replaces = lstat(target.c_str(), &old) == 0 && S_ISREG(old.st_mode);
    if (replaces && !take_over(staged, old) && access(target.c_str(), W_OK) == 0) {
      unlink(staged.c_str());  // it has shown that the disk has room
      return write_file(target, contents);
    }
    if (rename(staged.c_str(), target.c_str()) != 0) fail_to_write(path);
  } catch (...) {
    unlink(staged.c_str());
    throw;
  }
}

bool has_ending(const fs::path& path, std::string_view ending) {
  return lower_case(path.filename().string()).ends_with(ending);
}

}  // namespace tomonest::io
