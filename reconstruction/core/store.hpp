#pragma once

#include <array>
#include <memory>
#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// In the place of a GPU's number.
inline constexpr int kHost = -1;

/// Floats in one place: a GPU's memory, the host's memory or a file. Many threads may read and write at once.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Null for a file.
  virtual float* data() const { return nullptr; }
  /// Whose memory `data` points into.
  virtual int gpu() const { return kHost; }
  /// It lies in host memory that a GPU can copy by itself.
  virtual bool is_pinned() const { return false; }
  /// To and from the host's memory. They return once the copy is done.
  virtual void read(Index first, Index count, float* out) const = 0;
  virtual void write(Index first, Index count, const float* in) = 0;
  /// Host memory for which those two are fastest. Its floats are undefined.
  virtual std::shared_ptr<float> buffer(Index floats) const;
  /// Returns once what was written to a file is on the disk.
  virtual void sync() {}
};

/// The caller's floats, which must outlive it.
std::shared_ptr<Storage> host_storage(float* floats);
std::shared_ptr<Storage> new_host_storage(Index floats);

/// Layers of dense rows in one device's memory. It owns none of them.
struct Layers {
  float* first = nullptr;
  /// From one layer to the next, in floats.
  Index step = 0;
};

/// A float array: a volume, or views with one layer each. It is all that a solver knows of size.
///
/// A copy shares the floats. Every box that is passed to it holds whole rows.
class Store {
 public:
  /// A dense part of the array.
  struct Shard {
    Box box;
    std::shared_ptr<Storage> storage;
  };

  /// Floats that are consecutive both in a shard and in the dense array of a box.
  struct Stretch {
    Storage* storage = nullptr;
    Index in_storage = 0;
    Index in_box = 0;
    Index count = 0;
  };

  Store() = default;
  /// `size` is along x, y and z, or columns, rows and views. No two shards hold the same float, and floats that
  /// none holds cannot be used.
  Store(std::array<Index, 3> size, std::vector<Shard> shards);
  Store(std::array<Index, 3> size, std::shared_ptr<Storage> whole);

  const Box& box() const { return box_; }
  /// The same floats, with their layers numbered from `first`.
  Store numbered_from(Index first) const;
  Store first_layers(Index count) const {
    Store some = *this;
    some.box_.z.end = box_.z.begin + count;
    return some;
  }

  /// Where `box` lies, if one shard holds all of it in the memory of `gpu`. Otherwise `first` is null.
  Layers find(const Box& box, int gpu) const;
  /// All of `box`.
  std::vector<Stretch> stretches(const Box& box) const;

  /// To and from a dense array in the host's memory.
  void read(const Box& box, float* out) const;
  void write(const Box& box, const float* in) const;
  std::shared_ptr<float> buffer(Index floats) const { return shards_.at(0).storage->buffer(floats); }

 private:
  Box box_;
  std::vector<Shard> shards_;
};

/// A thread moves this much at a time from one place to another.
inline constexpr Index kStretchFloats = kMiB / 2;

/// Through the host's memory, on `lanes` threads.
void copy(const Store& from, const Store& to, const Box& box, int lanes);

}  // namespace tomonest
