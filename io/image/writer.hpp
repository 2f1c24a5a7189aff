#pragma once

#include "io/image/image.hpp"
#include "reconstruction/core/observer.hpp"

namespace tomonest::io {

/// Puts stored pixels into one format's files. Constructing it touches no file.
/// Pieces may be written in any order, by many threads and by many processes.
class Writer {
 public:
  virtual ~Writer() = default;

  /// As for VolumeSink.
  virtual CellShape piece() const = 0;
  virtual Index scratch_bytes() const { return 0; }
  /// An upper bound, while it is at work.
  virtual Index disk_bytes() const = 0;
  /// True for each name, in the output's folder, that this output owns.
  virtual bool owns(const std::string& name) const = 0;

  /// The files that `create` made and that `slices` were written to are still there, and whole.
  virtual bool holds(Range slices) const = 0;

  /// Before any piece. It may be repeated for as long as `holds` finds something missing.
  virtual void create() = 0;
  virtual void write(const Box& box, const void* pixels) = 0;
  /// What has been written is on the disk when this returns.
  virtual void sync() = 0;
  /// Once, after all pieces, on at most `lanes` threads. It may be repeated if it was cut off.
  virtual void finish(int /*lanes*/, const Observer& /*observer*/) {}
};

}  // namespace tomonest::io
