#pragma once

#include <mutex>
#include <vector>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/source.hpp"

namespace tomonest {

/// Keeps `rows` of a source's first `views` in host memory once they are read, so that they are decoded only once.
class KeptSource : public ProjectionSource {
 public:
  /// `source` must outlive it.
  KeptSource(const ProjectionSource& source, Index views, Range rows);

  StackShape shape() const override { return source_.shape(); }
  void read(Index view, Range rows, void* out) const override;
  Index scratch_bytes() const override { return source_.scratch_bytes(); }
  Index number_of(Index view) const override { return source_.number_of(view); }
  Index coded_rows() const override;
  Index held_bytes() const override { return source_.held_bytes() + pixels_.bytes(); }

 private:
  struct View {
    std::mutex mutex;
    bool kept = false;
  };

  const ProjectionSource& source_;
  Range rows_;
  HostBuffer pixels_;
  mutable std::vector<View> views_;
};

}  // namespace tomonest
