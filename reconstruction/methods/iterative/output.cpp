#include <algorithm>
#include <cmath>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/methods/iterative/lattices.hpp"
#include "reconstruction/methods/iterative/steps.hpp"

namespace tomonest {
namespace {

/// The most that a piece needs of one solved slice, whose voxels are no smaller than the wanted ones.
Index floats_to_read(const Grid& solved, const VolumeSink& sink) {
  return solved.size[0] * std::min(sink.piece().y + 2, solved.size[1]);
}

/// The wanted slices that a process writes between two exchanges.
Index round_slices(const VolumeSink& sink) { return round_up(8, sink.piece().z); }

class Output {
 public:
  Output(const Store& volume, const Grid& solved, const SystemGeometry& wanted) : volume_(volume), wanted_(wanted) {
    for (int axis = 0; axis < 3; ++axis) places_[axis] = places_along(axis, solved, wanted.grid);
  }

  /// Adds one solved slice, times `weight`, to some rows of a wanted slice. It reads the slice into `voxels`.
  void add_slice(Index z, float weight, Range rows, const VoxelMask& mask, float* voxels, float* out) const {
    Box held{volume_.box().x, {kMaxSide, 0}, {z, z + 1}};
    for (Index y = rows.begin; y < rows.end; ++y) {
      const LatticePlace place = places_[1][y];
      if (place.first >= 0) held.y = {std::min(held.y.begin, place.first), place.first + (place.share > 0 ? 2 : 1)};
    }
    if (z < 0 || weight == 0 || held.empty()) return;
    volume_.read(held, voxels);
    for (Index y = rows.begin; y < rows.end; ++y, out += places_[0].size()) {
      const auto [first, share] = places_[1][y];
      if (first < 0) continue;
      add_row(&voxels[held.offset(0, first, z)], weight * (1 - share), y, mask, out);
      if (share > 0) add_row(&voxels[held.offset(0, first + 1, z)], weight * share, y, mask, out);
    }
  }

  void fill(const Box& box, float* voxels, float* out) const {
    std::fill_n(out, box.count(), 0.0F);
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const auto [first, share] = places_[2][z];
      add_slice(first, 1 - share, box.y, wanted_.mask_of(z), voxels, out + box.offset(0, box.y.begin, z));
      add_slice(first + 1, share, box.y, wanted_.mask_of(z), voxels, out + box.offset(0, box.y.begin, z));
    }
  }

 private:
  void add_row(const float* row, float weight, Index y, const VoxelMask& mask, float* out) const {
    Range run{0, std::ssize(places_[0])};
    const auto is_out = [&](Index x) { return places_[0][x].first < 0 || !mask.contains(x, y); };
    while (!run.empty() && is_out(run.begin)) ++run.begin;
    while (!run.empty() && is_out(run.end - 1)) --run.end;
    for (Index x = run.begin; x < run.end; ++x) {
      const auto [first, share] = places_[0][x];
      out[x] += weight * (share > 0 ? row[first] + share * (row[first + 1] - row[first]) : row[first]);
    }
  }

  const Store& volume_;
  const SystemGeometry& wanted_;
  /// `first` is negative outside the solved grid.
  std::array<std::vector<LatticePlace>, 3> places_;
};

}  // namespace

void write_output(const Store& volume, const Grid& solved, const SystemGeometry& wanted, Range slices, VolumeSink& sink,
                  int lanes, const Observer& observer) {
  const Output output(volume, solved, wanted);
  const Tiling pieces(wanted.grid.box_of(slices), sink.piece());
  struct Lane {
    std::shared_ptr<float> read;
    std::vector<float> piece;
  };
  std::vector<Lane> buffers(lanes);
  parallel_lanes(pieces.count(), lanes, [&](Index i, int number) {
    observer.check_stop();
    Lane& lane = buffers[number];
    if (!lane.read) lane.read = volume.buffer(floats_to_read(solved, sink));
    lane.piece.resize(pieces[i].count());
    output.fill(pieces[i], lane.read.get(), lane.piece.data());
    sink.write(pieces[i], lane.piece.data());
  });
}

void write_share(const IterativeSetup& setup, DeviceGroup& devices, const Store& volume, VolumeSink& sink,
                 const Observer& observer) {
  const Grid& solved = setup.domain.grid;
  const Grid& wanted = setup.wanted.grid;
  const Cluster& cluster = devices.cluster();
  const Shares processes{.devices = cluster.size(), .slice_step = sink.piece().z};
  const Range own = processes.of(wanted.box(), StoreKind::volume, cluster.rank()).z;
  const auto write = [&](const Store& from, Range slices) {
    if (!slices.empty()) write_output(from, solved, setup.wanted, slices, sink, devices.plan().writers, observer);
  };
  if (cluster.size() == 1) {
    write(volume, own);
  } else {
    const std::vector<LatticePlace> places = places_along(2, solved, wanted);
    const Index longest = ceil_div(ceil_div(wanted.size[2], sink.piece().z), cluster.size()) * sink.piece().z;
    for (const Range round : slabs_of({0, longest}, round_slices(sink))) {
      const Range slices = round.shifted(own.begin) & own;
      Range read{kMaxSide, 0};
      for (Index z = slices.begin; z < slices.end; ++z) {
        if (places[z].first >= 0) read = read | Range{places[z].first, places[z].first + (places[z].share > 0 ? 2 : 1)};
      }
      write(devices.gather(volume, StoreKind::volume, solved.box_of(read)), slices);
    }
  }
  if (!own.empty()) sink.commit(own);
}

Index gathered_bytes(const Grid& solved, const VolumeSink& sink) {
  return std::min(round_slices(sink) + 1, solved.size[2]) * solved.slice_voxels() * kFloatBytes;
}

Index output_bytes(const Grid& solved, const Grid& wanted, const VolumeSink& sink) {
  const Index piece = Tiling(wanted.box(), sink.piece())[0].count();
  return (piece + floats_to_read(solved, sink)) * kFloatBytes + sink.scratch_bytes();
}

}  // namespace tomonest
