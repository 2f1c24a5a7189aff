#include "io/formats/ole.hpp"

#include <fmt/format.h>
#include <libolecf.h>

#include <array>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

void free_file(libolecf_file_t* file) { libolecf_file_free(&file, nullptr); }
void free_item(libolecf_item_t* item) { libolecf_item_free(&item, nullptr); }

}  // namespace

template <class Call>
void OleFile::call(const Call& function) const {
  libolecf_error_t* error = nullptr;
  if (function(&error) >= 0) return;
  // The trace's first line is the cause, after the name of the function that found it.
  std::array<char, 4096> trace{};
  libolecf_error_backtrace_sprint(error, trace.data(), trace.size());
  libolecf_error_free(&error);
  std::string cause = trace.data();
  cause = cause.substr(0, cause.find('\n'));
  fail("it is damaged, cut short or no OLE file: " + cause.substr(std::min(cause.find(": "), cause.size() - 2) + 2));
}

OleFile::OleFile(const fs::path& path, int depth) : path_(path), file_(nullptr, free_file) {
  File::open(path);
  libolecf_file_t* file = nullptr;
  call([&](auto** error) { return libolecf_file_initialize(&file, error); });
  file_.reset(file);
  call([&](auto** error) { return libolecf_file_open(file, path.c_str(), LIBOLECF_OPEN_READ, error); });
  libolecf_item_t* root = nullptr;
  call([&](auto** error) { return libolecf_file_get_root_item(file, &root, error); });
  list(Handle(root, free_item), "", depth);
}

void OleFile::list(const Handle& folder, const std::string& prefix, int depth) {
  int count = 0;
  call([&](auto** error) { return libolecf_item_get_number_of_sub_items(folder.get(), &count, error); });
  for (int i = 0; i < count; ++i) {
    libolecf_item_t* found = nullptr;
    call([&](auto** error) { return libolecf_item_get_sub_item(folder.get(), i, &found, error); });
    Handle item(found, free_item);
    std::array<std::uint8_t, 256> name{};
    call([&](auto** error) { return libolecf_item_get_utf8_name(found, name.data(), name.size(), error); });
    const std::string whole = prefix + lower_case(reinterpret_cast<const char*>(name.data()));
    if (depth > 1) list(item, whole + "/", depth - 1);
    streams_.emplace(whole, std::move(item));
  }
}

const OleFile::Handle& OleFile::find(const std::string& stream) const {
  if (!has(stream)) fail("it has no stream " + stream);
  return streams_.at(stream);
}

Index OleFile::size(const std::string& stream) const {
  std::uint32_t bytes = 0;
  call([&](auto** error) { return libolecf_item_get_size(find(stream).get(), &bytes, error); });
  return bytes;
}

void OleFile::read(const std::string& stream, Index offset, void* out, Index bytes) const {
  const std::scoped_lock lock(mutex_);
  Index got = 0;
  if (offset + bytes <= size(stream)) {
    call([&](auto** error) {
      return got = libolecf_stream_read_buffer_at_offset(find(stream).get(), static_cast<std::uint8_t*>(out), bytes,
                                                         offset, error);
    });
  }
  if (got != bytes)
    fail(fmt::format("its stream {} has fewer than the {} bytes that are needed", stream, offset + bytes));
}

void OleFile::fail(const std::string& message) const { throw InputError(path_.string() + ": " + message); }

}  // namespace tomonest::io
