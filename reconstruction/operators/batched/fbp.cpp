#include <opencv2/core.hpp>

#include "reconstruction/operators/batched/operators.hpp"
#include "reconstruction/operators/batched/runner.hpp"
#include "reconstruction/operators/fbp_setup.hpp"

namespace tomonest::batched {
namespace {

class ZeroViews : public ProjectionSource {
 public:
  explicit ZeroViews(const Scan& scan) : shape_{scan.columns, scan.rows, scan.view_count()} {}

  StackShape shape() const override { return shape_; }
  void read(Index /*view*/, Range rows, void* out) const override {
    std::fill_n(static_cast<float*>(out), rows.size() * shape_.columns, 0.0F);
  }

 private:
  StackShape shape_;
};

/// The filter in space: its tap for each lag, from 0 on and around the FFT's circle.
std::vector<float> taps_of(const RowFilter& filter) {
  const int length = filter.sizes.length;
  const bool is_even = std::ssize(filter.response) == length;
  cv::Mat2d spectrum(1, length);
  for (Index i = 0; i < length; ++i) {
    spectrum(static_cast<int>(i)) =
        is_even ? cv::Vec2d(filter.response[i], 0) : cv::Vec2d(filter.response[2 * i], filter.response[2 * i + 1]);
  }
  cv::dft(spectrum, spectrum, cv::DFT_INVERSE);
  std::vector<float> taps(length);
  for (int i = 0; i < length; ++i) taps[i] = static_cast<float>(spectrum(i)[0]);
  return taps;
}

/// For each of `read` places, those of `made` that need it.
std::vector<Span> users_of(Index read, Index made, const std::function<Range(Index)>& needed) {
  std::vector<Span> users(read, {static_cast<int>(made), -1});
  for (int user = 0; user < made; ++user) {
    const Range places = needed(user) & Range{0, read};
    for (Index i = places.begin; i < places.end; ++i) users[i] = {std::min(users[i].first, user), user};
  }
  return users;
}

std::vector<Span> unmasked_voxels(const SystemGeometry& geometry) {
  const auto [width, height, slices] = geometry.grid.size;
  std::vector<Span> kept;
  for (Index z = 0; z < slices; ++z) {
    const VoxelMask mask = geometry.mask_of(z);
    for (Index y = 0; y < height; ++y) {
      const Range run = mask.within({0, width}, y);
      kept.push_back({static_cast<int>(run.begin), static_cast<int>(run.end - 1)});
    }
  }
  return kept;
}

std::vector<HelixColumn> helix_columns(const SystemGeometry& geometry) {
  const Sizes sizes = Sizes::of(geometry);
  std::vector<HelixColumn> columns;
  for (int y = 0; geometry.is_helical() && y < sizes.grid[1]; ++y) {
    for (int x = 0; x < sizes.grid[0]; ++x) {
      const Triple voxel = sizes.from_center(x, y, 0);
      columns.push_back(geometry.helix.column_of(voxel[0], voxel[1]));
    }
  }
  return columns;
}

class LinearFbp : public Operator {
 public:
  LinearFbp(const Scan& scan, const FbpSetup& setup, const Observer& observer)
      : runner_(setup.settings, observer),
        measured_{static_cast<int>(scan.columns), static_cast<int>(scan.rows), static_cast<int>(scan.view_count())} {
    const Preparation& steps = setup.steps;
    const SystemGeometry& geometry = setup.geometry;
    if (steps.rebinning) add_step(*steps.rebinning, steps.rebinning->rows());
    if (steps.derivative) add_step(*steps.derivative, last_size().rows);
    if (steps.voxel_mean) add_step(*steps.voxel_mean, geometry.rows);
    if (!setup.filter.response.empty()) add_filter(setup.filter);
    samples_ = {.maps = runner_(view_maps(geometry)),
                .kept = runner_(unmasked_voxels(geometry)),
                .sizes = Sizes::of(geometry),
                .distance_weighted = geometry.distance_weighted,
                .helix = geometry.helix,
                .helix_views = runner_(geometry.helix_views),
                .helix_columns = runner_(helix_columns(geometry))};
  }

  void to_volumes(float* views, float* volumes, Call call) override {
    const auto work = [&](const std::vector<Output>& own, float* scratch) {
      const Index count = own[0].count;
      const float* in = own[0].first;
      for (Index i = 0; i < std::ssize(stages_); ++i) {
        float* out = buffer(scratch, i, count);
        stages_[i].forward(std::exchange(in, out), out, count);
      }
      sample({in, samples_.sizes.pixels(), count}, own[1], reinterpret_cast<Members*>(scratch));
    };
    runner_.call({{views, measured_.floats()}, {volumes, samples_.sizes.voxels(), Access::write}}, call.count,
                 scratch_needed(), call.stream, work);
  }

  void to_views(float* volumes, float* views, Call call) override {
    const auto work = [&](const std::vector<Output>& own, float* scratch) {
      const Index count = own[0].count;
      const auto before = [&](Index stage) { return stage == 0 ? own[1].first : buffer(scratch, stage, count); };
      gather(as_input(own[0]), {before(std::ssize(stages_)), samples_.sizes.pixels(), count},
             reinterpret_cast<Members*>(scratch));
      for (Index i = std::ssize(stages_) - 1; i >= 0; --i) stages_[i].transposed(before(i + 1), before(i), count);
    };
    runner_.call({{volumes, samples_.sizes.voxels()}, {views, measured_.floats(), Access::write}}, call.count,
                 scratch_needed(), call.stream, work);
  }

 private:
  /// From the views of so many members to others.
  struct Stage {
    ViewSize made;
    std::function<void(const float*in, float*out, Index count)> forward, transposed;
  };

  static Extent extent_of(ViewSize size, Index count) { return {size.columns, size.rows, size.views, count}; }
  ViewSize last_size() const { return stages_.empty() ? measured_ : stages_.back().made; }

  bool is_plane() const { return samples_.sizes.rows == 1 && samples_.sizes.grid[2] == 1; }
  Lines lines_in(Members* copy) const { return {copy, samples_.sizes.grid[0], samples_.sizes.grid[1]}; }

  // The scratch holds a plane's copy, and then two buffers that the stages write by turns.
  Index copy_floats() const {
    return is_plane() ? std::max(samples_.sizes.pixels(), lines_in(nullptr).group_size()) : 0;
  }
  Runner::Scratch scratch_needed() const {
    return {copy_floats() + 2 * largest_, is_plane() ? EightMembers::kCount : 1};
  }
  float* buffer(float* scratch, Index stage, Index count) const {
    return scratch + round_up(count, EightMembers::kCount) * copy_floats() + stage % 2 * count * largest_;
  }

  void sample(const Input& views, const Output& volumes, Members* copy) const {
    const Sizes& sizes = samples_.sizes;
    const auto [x, y, z] = sizes.grid;
    if (!is_plane()) return runner_.run(SampleViews<OneMember>{samples_, {views}, volumes}, {x, y, z, views.count});
    const Index eights = ceil_div(views.count, EightMembers::kCount);
    runner_.run(CopySinograms{views, nullptr, sizes.columns, copy}, {sizes.columns, sizes.views, 1, 2 * eights});
    runner_.run(SampleViews<EightMembers>{samples_, {copy, sizes.pixels()}, volumes}, {x, y, 1, eights});
  }

  void gather(const Input& volumes, const Output& views, Members* copy) const {
    const Sizes& sizes = samples_.sizes;
    if (!is_plane()) {
      return runner_.run(
          GatherVoxels<OneMember>{samples_, {volumes}, views},
          {sizes.columns, ceil_div(sizes.rows, GatherVoxels<OneMember>::kRows), sizes.views, views.count});
    }
    const Index eights = ceil_div(views.count, EightMembers::kCount);
    const Lines lines = lines_in(copy);
    runner_.run(CopyToLines{volumes, lines}, {lines.longest() + 2, lines.longest(), 2, 2 * eights});
    runner_.run(GatherVoxels<EightMembers>{samples_, {copy, lines.group_size()}, views},
                {sizes.columns, 1, sizes.views, eights});
  }

  void add(Stage stage) {
    largest_ = std::max(largest_, stage.made.floats());
    stages_.push_back(std::move(stage));
  }

  template <class Step>
  void add_step(const Step& step, Index rows_made) {
    using Rule = Step::Rule;
    const ViewSize read = last_size();
    const ViewSize made{static_cast<int>(step.columns()), static_cast<int>(rows_made), read.views};
    const Rule rule = step.rule([&](const auto& table) { return runner_(table); });
    const Span* columns =
        runner_(users_of(read.columns, made.columns, [&](Index column) { return step.columns_needed(column); }));
    const Span* rows = runner_(users_of(read.rows, made.rows, [&](Index row) {
      return step.rows_needed({row, row + 1});
    }));
    const auto neighbours = static_cast<int>(Step::neighbours());
    add({.made = made,
         .forward =
             [=, this](const float* in, float* out, Index count) {
               runner_.run(ApplyStep<Rule>{rule, read, made, in, out}, extent_of(made, count));
             },
         .transposed =
             [=, this](const float* in, float* out, Index count) {
               runner_.run(TransposeStep<Rule>{rule, read, made, columns, rows, neighbours, in, out},
                           extent_of(read, count));
             }});
  }

  void add_filter(const RowFilter& filter) {
    const ViewSize read = last_size();
    RayWeights weights = filter.sizes.weights;
    weights.views = runner_(filter.rays);
    weights.redundancy = runner_(filter.redundancy);
    const auto weigh = [=, this](const float* in, float* out, Index count) {
      runner_.run(WeighRays{weights, read, in, out}, extent_of(read, count));
    };
    add({.made = read, .forward = weigh, .transposed = weigh});

    const int made = filter.sizes.filtered_columns;
    const int length = filter.sizes.length;
    const std::vector<float> circle = taps_of(filter);
    const auto convolution = [&](int from, int to, int sense) {
      std::vector<float> taps;
      for (int lag = 1 - from; lag < to; ++lag)
        taps.push_back(circle[(sense * lag - filter.sizes.left_margin + 2 * length) % length]);
      return [=, this, at_zero = runner_(taps) + from - 1](const float* in, float* out, Index count) {
        const Index rows = count * read.views * read.rows;
        runner_.run(Convolve{at_zero, from, to, rows, in, out}, {to, ceil_div(rows, Convolve::kRows)});
      };
    };
    add({.made = {made, read.rows, read.views},
         .forward = convolution(read.columns, made, 1),
         .transposed = convolution(made, read.columns, -1)});
  }

  Runner runner_;
  ViewSize measured_;
  std::vector<Stage> stages_;
  /// The most floats that a stage makes of one member.
  Index largest_ = 0;
  Samples samples_;
};

}  // namespace

std::unique_ptr<Operator> make_fbp(const Scan& scan, const Grid& grid, const Settings& settings,
                                   const Observer& observer) {
  const ZeroViews zeros(scan);
  const Corrections none{.values = Values::line_integrals, .truncation = Truncation::none};
  const GridRequest wanted{grid.size, grid.voxel_mm, grid.center_mm, true};
  return std::make_unique<LinearFbp>(scan, set_up_fbp({zeros, scan, none}, wanted, settings, observer), observer);
}

}  // namespace tomonest::batched
