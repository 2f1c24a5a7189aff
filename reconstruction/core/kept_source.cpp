#include "reconstruction/core/kept_source.hpp"

#include <cstring>

namespace tomonest {

KeptSource::KeptSource(const ProjectionSource& source, Index views, Range rows)
    : source_(source), rows_(rows), pixels_(views * rows.size() * source.shape().row_bytes()), views_(views) {}

void KeptSource::read(Index view, Range rows, void* out) const {
  if (view >= std::ssize(views_) || (rows & rows_) != rows) return source_.read(view, rows, out);
  const Index row_bytes = shape().row_bytes();
  std::byte* pixels = pixels_.data() + view * rows_.size() * row_bytes;
  {
    const std::scoped_lock lock(views_[view].mutex);
    if (!views_[view].kept) source_.read(view, rows_, pixels);
    views_[view].kept = true;
  }
  std::memcpy(out, pixels + (rows.begin - rows_.begin) * row_bytes, rows.size() * row_bytes);
}

Index KeptSource::coded_rows() const {
  const bool keeps_all = std::ssize(views_) == shape().views && rows_.size() == shape().rows;
  return keeps_all ? 0 : source_.coded_rows();
}

}  // namespace tomonest
