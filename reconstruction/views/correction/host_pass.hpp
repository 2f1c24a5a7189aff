#pragma once

#include <algorithm>
#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

/// What the passes that look at the data before a job may hold at one time.
inline constexpr Index kPassBytes = 64 * kMiB;

/// Raw rows of one view, in host memory.
class RawRows {
 public:
  void read(const ProjectionSource& source, Index view, Range rows) {
    const StackShape shape = source.shape();
    bytes_.resize(rows.size() * shape.row_bytes());
    source.read(view, rows, bytes_.data());
    type_ = shape.type;
    view_ = view;
    first_row_ = rows.begin;
  }

  CorrectedView through(const PixelRules& rules) const { return {rules, {bytes_.data(), type_}, first_row_, view_}; }

 private:
  std::vector<std::byte> bytes_;
  PixelType type_ = PixelType::float32;
  Index view_ = 0;
  Index first_row_ = 0;
};

/// How many threads can each hold `rows` raw rows within kPassBytes.
inline int pass_lanes(const ProjectionSource& source, Index rows) {
  const Index each = rows * source.shape().row_bytes() + source.scratch_bytes();
  return static_cast<int>(std::clamp<Index>(kPassBytes / each, 1, thread_count()));
}

/// Reads `rows` of each of `views` in parallel, and calls use(position in `views`, RawRows).
template <class Use>
void for_each_view(const ProjectionSource& source, const std::vector<Index>& views, Range rows, const Use& use) {
  std::vector<RawRows> lanes(pass_lanes(source, rows.size()));
  parallel_lanes(std::ssize(views), static_cast<int>(lanes.size()), [&](Index i, int lane) {
    lanes[lane].read(source, views[i], rows);
    use(i, lanes[lane]);
  });
}

/// Calls use(position in `views`, RawRows, row) for each of `rows`. Each row sees the views in order, so sums over
/// views do not depend on the number of threads. raw_rows(some rows) is what must be read for those.
template <class RowsToRead, class Use>
void accumulate_views(const ProjectionSource& source, const std::vector<Index>& views, Range rows,
                      const RowsToRead& raw_rows, const Use& use, const Observer& observer) {
  if (source.scratch_bytes() == 0) {
    // Rows can be read alone, so a thread takes a band through all views, and its sums stay in the cache.
    const Index bands =
        std::clamp<Index>(rows.size() / 32, std::min<Index>(thread_count(), ceil_div(rows.size(), 4)), 1024);
    parallel_for(bands, [&](Index number) {
      const Range band = share_of(rows, number, bands);
      RawRows raw;
      for (Index i = 0; i < std::ssize(views); ++i) {
        observer.check_stop();
        raw.read(source, views[i], raw_rows(band));
        for (Index row = band.begin; row < band.end; ++row) use(i, raw, row);
      }
    });
    return;
  }
  std::vector<RawRows> batch(pass_lanes(source, raw_rows(rows).size()));
  for (Index first = 0; first < std::ssize(views); first += std::ssize(batch)) {
    observer.check_stop();
    const Index count = std::min(std::ssize(batch), std::ssize(views) - first);
    parallel_for(count, [&](Index i) { batch[i].read(source, views[first + i], raw_rows(rows)); });
    parallel_for(rows.size(), [&](Index row) {
      for (Index i = 0; i < count; ++i) use(first + i, batch[i], rows.begin + row);
    });
  }
}

/// At most `most` of `count` views, spread evenly.
inline std::vector<Index> spread_views(Index count, Index most) {
  std::vector<Index> views(std::min(count, most));
  for (Index i = 0; i < std::ssize(views); ++i) views[i] = i * count / std::ssize(views);
  return views;
}

}  // namespace tomonest
