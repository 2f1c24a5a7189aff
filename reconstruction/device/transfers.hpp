#pragma once

#include <utility>

#include "reconstruction/core/sink.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/core/views.hpp"
#include "reconstruction/device/part.hpp"

namespace tomonest {

/// Brings batches of views to one device.
class ViewLoader : public Part {
 public:
  /// Null if the views come from a Store.
  virtual const ProjectionSource* source() const { return nullptr; }
  /// It loads a batch while the device still works on the one before.
  virtual bool loads_ahead() const { return false; }

  /// The result holds at least the parts of these windows that exist, until the next call.
  virtual Views load(Windows windows) = 0;
  /// Both must follow each `load`: the batch has been queued for the stages, and then for all else that reads it.
  virtual void mark_prepared() {}
  virtual void mark_used() {}
};

/// Loads raw views in their stored type.
class SourceLoader : public ViewLoader {
 public:
  explicit SourceLoader(const ProjectionSource& source) : source_(&source), shape_(source.shape()) {}

  const ProjectionSource* source() const override { return source_; }
  /// From now on, it reads another source of the same shape, which lies where the first did.
  virtual void read_from(const ProjectionSource& source) { source_ = &source; }

 protected:
  const ProjectionSource* source_;
  StackShape shape_;
};

/// Holds the slabs on one device while they are summed, and then puts them where they belong.
///
/// `wait` and `write` may run on a second thread, while the first goes on with the next slab in the other buffer.
/// Its `seconds` is the time to write a slab.
class SlabWriter : public Part {
 public:
  struct Limits {
    /// Slabs start at multiples of this.
    Index slice_step = 1;
    int most_buffers = 2;
    /// The volume is summed where it lies, so nothing is gained by cutting it up.
    bool in_place = false;
  };
  virtual Limits limits() const = 0;

  /// The slab's voxels, which the views are to be added to.
  virtual float* begin(const Slab& slab) = 0;
  /// Those of `begin` are undefined, and stand for zeros.
  virtual bool begins_blank() const { return false; }
  virtual void end(const Slab& /*slab*/) {}
  /// Returns once the device has done the slab, if `write` needs that.
  virtual void wait(const Slab& /*slab*/) {}
  virtual void write(const Slab& slab) = 0;
  /// The slab has been written. Calls for one volume come one at a time.
  virtual void commit(const Slab& /*slab*/) {}
};

/// Its slabs start from zero.
class SinkWriter : public SlabWriter {
 public:
  SinkWriter(VolumeSink& sink, const Grid& grid) : sink_(&sink), grid_(grid) {}

  Limits limits() const override { return {.slice_step = sink_->piece().z, .in_place = sink_->on_device() != nullptr}; }
  void commit(const Slab& slab) override { sink_->commit(slab.slices); }
  void report(Tally& tally) override { tally.write_seconds += std::exchange(write_seconds_, 0); }
  /// From now on, it writes to another sink with the same pieces, which lies where the first did.
  void write_to(VolumeSink& sink) { sink_ = &sink; }

 protected:
  Index piece_bytes() const { return sink_->piece().count() * kFloatBytes; }

  VolumeSink* sink_;
  Grid grid_;
  double write_seconds_ = 0;
};

}  // namespace tomonest
