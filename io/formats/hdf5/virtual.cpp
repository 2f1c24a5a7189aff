#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "io/formats/hdf5/datasets.hpp"
#include "io/image/image_pool.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io::hdf {
namespace {

constexpr int kMostDepth = 8;

/// Runs of `block` indices, `stride` apart.
struct Pattern {
  Index start = 0, stride = 1, count = 1, block = 1;

  Index size() const { return count * block; }
  Index at(Index i) const { return start + i / block * stride + i % block; }
  Range span() const { return {start, at(size() - 1) + 1}; }
  bool is_dense() const { return span().size() == size(); }
};

/// Columns, rows and frames.
using Selection = std::array<Pattern, 3>;

/// `sides` are those of the dataset that it selects from. Only the last three axes count.
std::optional<Selection> selection_of(const Id& space, const std::vector<Index>& sides) {
  const auto rank = static_cast<int>(sides.size());
  const bool all = H5Sget_select_type(*space) == H5S_SEL_ALL;
  if (!all && (H5Sget_simple_extent_ndims(*space) != rank || H5Sis_regular_hyperslab(*space) <= 0)) return std::nullopt;
  std::array<std::array<hsize_t, H5S_MAX_RANK>, 4> terms{};
  if (!all) H5Sget_regular_hyperslab(*space, terms[0].data(), terms[1].data(), terms[2].data(), terms[3].data());
  Selection selection;
  for (int axis = 0; axis < std::min(rank, 3); ++axis) {
    const auto term = [&](int which) { return static_cast<Index>(terms[which][rank - 1 - axis]); };
    selection[axis] = all ? Pattern{.block = sides[rank - 1 - axis]} : Pattern{term(0), term(1), term(2), term(3)};
    const Pattern& pattern = selection[axis];
    if (pattern.count < 1 || pattern.block < 1 || std::max(pattern.count, pattern.block) > kMaxViews)
      return std::nullopt;
  }
  return selection[0].is_dense() && selection[1].is_dense() ? std::optional(selection) : std::nullopt;
}

/// Of a selection that has four axes, and one place along the first.
std::optional<Index> time_point_of(const Id& space) {
  std::array<hsize_t, 4> first{};
  std::array<hsize_t, 4> last{};
  const bool has_four = H5Sget_simple_extent_ndims(*space) == 4 && H5Sget_select_type(*space) == H5S_SEL_HYPERSLABS;
  if (!has_four || H5Sget_select_bounds(*space, first.data(), last.data()) < 0 || first[0] != last[0])
    return std::nullopt;
  return static_cast<Index>(first[0]);
}

/// One mapping's source. `as_named` is false if it was found only beside the virtual dataset, after a move.
struct Source {
  HdfPath path;
  bool as_named = true;
};

Source source_of(const Id& properties, std::size_t mapping, const fs::path& home) {
  std::array<char, 4096> file{};
  std::array<char, 4096> dataset{};
  H5Pget_virtual_filename(*properties, mapping, file.data(), file.size());
  H5Pget_virtual_dsetname(*properties, mapping, dataset.data(), dataset.size());
  const fs::path name = std::string_view(file.data()) == "." ? home.filename() : file.data();
  if (const std::optional<fs::path> named = find_from(home, name)) return {.path = {*named, dataset.data()}};
  const std::optional<fs::path> moved = find_from(home, name.filename());
  return {.path = {moved.value_or(home.parent_path() / name), dataset.data()}, .as_named = !moved};
}

/// A name with %b stands for a numbered series of sources.
bool is_series(const Source& source) { return source.path.text().find("%b") != std::string::npos; }

std::size_t mappings_in(const Id& properties) {
  std::size_t count = 0;
  if (H5Pget_layout(*properties) == H5D_VIRTUAL) H5Pget_virtual_count(*properties, &count);
  return count;
}

/// Some frames of a source, and where they go.
struct Piece {
  std::size_t source = 0;
  Selection from, to;
};

struct Assembly {
  std::vector<HdfPath> sources;
  std::vector<Piece> pieces;
  std::vector<fs::path> files;
  Index scratch_bytes = 0;
  Index coded_rows = 0;
  std::vector<std::byte> fill;
};

class VirtualImage : public Image {
 public:
  VirtualImage(ImageInfo about, Assembly assembly, const fs::path& path, int depth)
      : Image(std::move(about), path),
        assembly_(std::move(assembly)),
        frames_(info().size[2]),
        pool_([this, depth](std::size_t i) { return open_frames(assembly_.sources[i], depth + 1); }) {
    for (const Piece& piece : assembly_.pieces) {
      for (Index i = 0; i < piece.to[2].size() && piece.to[2].at(i) < info().size[2]; ++i)
        frames_[piece.to[2].at(i)].emplace_back(&piece, piece.from[2].at(i));
    }
  }

  void read(const Box& box, void* out) const override {
    const Index pixel = bytes_of(info().type);
    std::vector<std::byte> part;
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const Box frame{box.x, box.y, {z, z + 1}};
      std::byte* start = static_cast<std::byte*>(out) + box.offset(box.x.begin, box.y.begin, z) * pixel;
      const bool covered = frames_[z].size() == 1 && place_of(*frames_[z][0].first, frame) == frame;
      for (Index i = 0; !covered && i < frame.count(); ++i)
        std::memcpy(start + i * pixel, assembly_.fill.data(), pixel);
      for (const auto& [piece, stored] : frames_[z]) {
        const Box place = place_of(*piece, frame);
        if (place.empty()) continue;
        const auto moved = [&, &own = *piece](int axis) {
          return place[axis].shifted(own.from[axis].start - own.to[axis].start);
        };
        part.resize(place.count() * pixel);
        pool_.get(piece->source)->read({moved(0), moved(1), {stored, stored + 1}}, part.data());
        copy_overlap(place, part.data(), box, out, pixel);
      }
    }
  }

  Index coded_rows() const override { return assembly_.coded_rows; }
  Index scratch_bytes() const override { return assembly_.scratch_bytes + info().frame_bytes(); }
  std::vector<fs::path> files() const override { return assembly_.files; }

 private:
  static Box place_of(const Piece& piece, const Box& frame) {
    return frame & Box{piece.to[0].span(), piece.to[1].span(), frame.z};
  }

  Assembly assembly_;
  /// For each frame, its pieces and their frames in their sources.
  std::vector<std::vector<std::pair<const Piece*, Index>>> frames_;
  ImagePool pool_;
};

/// What is known of a source once it has been opened.
struct Opened {
  std::size_t number = 0;
  ImageInfo info;
  std::vector<Index> sides;
  /// Empty if it could be opened.
  std::string fault;
  /// It is not a stack of frames.
  bool needs_library = false;

  /// Why it does not hold a frame; empty if it does.
  std::string lack_of(Index frame, const HdfPath& path) const {
    if (frame >= info.size[2]) return fmt::format("their source {} ends after {} frames", path.text(), info.size[2]);
    for (const Absence& absence : info.absences) {
      if (absence.frames.contains(frame)) return fmt::format("in their source {}, {}", path.text(), absence.cause);
    }
    return "";
  }
};

Opened open_source(const HdfPath& path, int depth, Assembly& assembly) {
  try {
    std::vector<Index> sides = sides_of(Id(H5Dget_space(*open_dataset(path))));
    if (sides.size() < 2 || sides.size() > (path.time_point ? 4 : 3)) return {.needs_library = true};
    const std::unique_ptr<Image> image = open_frames(path, depth + 1);
    std::ranges::copy(image->files(), std::back_inserter(assembly.files));
    assembly.scratch_bytes = std::max(assembly.scratch_bytes, image->scratch_bytes());
    assembly.coded_rows = std::max(assembly.coded_rows, image->coded_rows());
    assembly.sources.push_back(path);
    return {.number = assembly.sources.size() - 1, .info = image->info(), .sides = std::move(sides)};
  } catch (const InputError& error) {
    std::error_code fault;
    if (!fs::exists(path.file, fault))
      return {.fault = fmt::format("they are in {}, which is missing", path.file.string())};
    return {.fault = error.what()};
  }
}

/// Each frame's cause of absence is an entry of `causes`, of which the first is empty.
class Absences {
 public:
  explicit Absences(Index frames) : cause_of_(frames, 1) {}

  /// A frame is absent if any of its pieces is.
  void note(Index frame, const std::string& cause) {
    if (frame >= std::ssize(cause_of_) || cause_of_[frame] > 1) return;
    if (!cause.empty() && cause != causes_.back()) causes_.push_back(cause);
    cause_of_[frame] = cause.empty() ? 0 : causes_.size() - 1;
  }

  std::vector<Absence> list() const {
    std::vector<Absence> found;
    for (Index frame = 0; frame < std::ssize(cause_of_); ++frame) {
      if (cause_of_[frame] == 0) continue;
      if (frame == 0 || cause_of_[frame - 1] != cause_of_[frame])
        found.push_back({.frames = {frame, frame}, .cause = causes_[cause_of_[frame]]});
      ++found.back().frames.end;
    }
    return found;
  }

 private:
  std::vector<std::string> causes_{"", "the virtual dataset has no source for them"};
  std::vector<std::size_t> cause_of_;
};

}  // namespace

std::unique_ptr<Image> open_virtual(const Id& dataset, const ImageInfo& info, const HdfPath& path, int depth) {
  if (depth > kMostDepth) throw InputError(path.text() + ": its virtual datasets lead to one another without end");
  const Id properties(H5Dget_create_plist(*dataset));
  const fs::path home = home_of(dataset);
  Assembly assembly{.files = {path.file, home}, .fill = std::vector<std::byte>(bytes_of(info.type))};
  H5Pget_fill_value(*properties, *Id(H5Tget_native_type(*Id(H5Dget_type(*dataset)), H5T_DIR_ASCEND)),
                    assembly.fill.data());
  const std::vector<Index> sides = sides_of(Id(H5Dget_space(*dataset)));
  std::map<std::pair<std::string, std::optional<Index>>, Opened> opened;
  Absences absences(info.size[2]);

  for (std::size_t i = 0, count = mappings_in(properties); i < count; ++i) {
    const Id from_space(H5Pget_virtual_srcspace(*properties, i));
    Source source = source_of(properties, i, home);
    source.path.time_point = time_point_of(from_space);
    const std::optional<Selection> to = selection_of(Id(H5Pget_virtual_vspace(*properties, i)), sides);
    if (!to || is_series(source)) return nullptr;
    const std::pair key{source.path.text(), source.path.time_point};
    if (!opened.contains(key)) opened[key] = open_source(source.path, depth, assembly);
    const Opened& found = opened[key];
    if (found.needs_library) return nullptr;
    const Pattern& frames = (*to)[2];
    if (!found.fault.empty()) {
      for (Index k = 0; k < frames.size(); ++k) absences.note(frames.at(k), found.fault);
      continue;
    }
    std::optional<Selection> from = selection_of(from_space, found.sides);
    // All of a source means as many frames as it was to have.
    if (from && H5Sget_select_type(*from_space) == H5S_SEL_ALL) (*from)[2].block = frames.size();
    const auto fits = [&](int axis) {
      return (*from)[axis].size() == (*to)[axis].size() &&
             (axis == 2 || (*from)[axis].span().end <= found.info.size[axis]);
    };
    if (!from || found.info.type != info.type || !fits(0) || !fits(1) || !fits(2)) return nullptr;
    for (Index k = 0; k < frames.size(); ++k) absences.note(frames.at(k), found.lack_of((*from)[2].at(k), source.path));
    assembly.pieces.push_back({.source = found.number, .from = *from, .to = *to});
  }
  ImageInfo about = info;
  about.absences = absences.list();
  return std::make_unique<VirtualImage>(std::move(about), std::move(assembly), path.file, depth);
}

std::vector<fs::path> require_sources(const Id& dataset, int depth) {
  const Id properties(H5Dget_create_plist(*dataset));
  const fs::path home = home_of(dataset);
  if (depth > kMostDepth) throw InputError(home.string() + ": its virtual datasets lead to one another without end");
  std::vector<fs::path> files{home};
  for (std::size_t i = 0, count = mappings_in(properties); i < count; ++i) {
    const Source source = source_of(properties, i, home);
    if (is_series(source)) continue;
    if (!source.as_named)
      throw InputError(fmt::format("{}: its source {} has been moved", home.string(), source.path.file.string()));
    const Id inner = open_dataset(source.path);
    const hssize_t wanted = H5Sget_select_npoints(*Id(H5Pget_virtual_vspace(*properties, i)));
    if (H5Sget_simple_extent_npoints(*Id(H5Dget_space(*inner))) < wanted)
      throw InputError(fmt::format("{}: its source {} is cut short", home.string(), source.path.text()));
    std::ranges::copy(require_sources(inner, depth + 1), std::back_inserter(files));
  }
  return files;
}

}  // namespace tomonest::io::hdf
