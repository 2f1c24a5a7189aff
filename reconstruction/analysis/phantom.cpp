#include "reconstruction/analysis/phantom.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <opencv2/core.hpp>
#include <random>
#include <span>

#include "reconstruction/geometry/cylinder.hpp"

namespace tomonest {
namespace {

/// A shape in the frame where it is the unit ball, the unit cylinder from z = -1 to 1, or the cube that holds those.
class UnitSolid {
 public:
  explicit UnitSolid(const Shape& shape)
      : center_(shape.center_mm),
        round_z_(shape.solid == Solid::ellipsoid ? 1 : 0),
        is_box_(shape.solid == Solid::box) {
    for (int axis = 0; axis < 3; ++axis) {
      Vec3 direction;
      direction[axis] = 1 / shape.radii_mm[axis];
      for (int turn = 0; turn < 3; ++turn) direction = rotated(direction, turn, radians(shape.rotation_deg[turn]));
      axes_[axis] = direction;
    }
  }

  Vec3 direction(Vec3 world) const { return {dot(axes_[0], world), dot(axes_[1], world), dot(axes_[2], world)}; }
  Vec3 point(Vec3 world) const { return direction(world - center_); }

  /// The t for which p + t d is inside, as (first, last); first >= last if there is none.
  std::pair<double, double> crossing(Vec3 p, Vec3 d) const {
    if (is_box_) return within_sides(0, p, d, within_sides(1, p, d, within_sides(2, p, d, {-kFar, kFar})));
    const double a = d.x * d.x + d.y * d.y + round_z_ * d.z * d.z;
    const double b = p.x * d.x + p.y * d.y + round_z_ * p.z * d.z;
    const double c = p.x * p.x + p.y * p.y + round_z_ * p.z * p.z - 1;
    const bool along_axis = a < 1e-24 * d.z * d.z;
    if (along_axis ? c > 0 : b * b <= a * c) return {0, 0};
    const double half = along_axis ? kFar : std::sqrt(b * b - a * c) / a;
    const double middle = along_axis ? 0 : -b / a;
    if (round_z_ > 0) return {middle - half, middle + half};
    return within_sides(2, p, d, {middle - half, middle + half});
  }

  /// False if the plane through p that is spanned by `first` and `second` passes the solid by.
  bool meets_plane(Vec3 p, Vec3 first, Vec3 second) const {
    const Vec3 normal = cross(first, second);
    if (is_box_) return std::abs(dot(normal, p)) <= std::abs(normal.x) + std::abs(normal.y) + std::abs(normal.z);
    return std::abs(dot(normal, p)) <= (round_z_ > 0 ? norm(normal) : norm(horizontal(normal)) + std::abs(normal.z));
  }

 private:
  static constexpr double kFar = 1e300;

  /// The part of a crossing that lies between -1 and 1 along an axis.
  static std::pair<double, double> within_sides(int axis, Vec3 p, Vec3 d, std::pair<double, double> crossing) {
    if (d[axis] == 0) return std::abs(p[axis]) < 1 ? crossing : std::pair{0.0, 0.0};
    return {std::max(crossing.first, -p[axis] / d[axis] - 1 / std::abs(d[axis])),
            std::min(crossing.second, -p[axis] / d[axis] + 1 / std::abs(d[axis]))};
  }

  Vec3 center_;
  double round_z_;
  bool is_box_;
  std::array<Vec3, 3> axes_;
};

/// Where sample `i` of `samples` lies in a pixel or a voxel, from its centre.
double sample_offset(int i, int samples) { return (i + 0.5) / samples - 0.5; }

/// `project` for a detector whose rows are not straight.
void project_on_cylinder(const Phantom& phantom, const Scan& scan, const View& view, int samples, float* out) {
  const std::vector<UnitSolid> solids(phantom.begin(), phantom.end());
  const Vec3 step = view.row_step / samples;
  for (Index i = 0; i < scan.columns * samples; ++i) {
    const Index column = i / samples;
    const double across = static_cast<double>(column) + sample_offset(static_cast<int>(i % samples), samples);
    const Vec3 first = bent_pixel(scan, view, across, sample_offset(0, samples)) - view.source;
    for (std::size_t s = 0; s < solids.size(); ++s) {
      const Vec3 source = solids[s].point(view.source);
      if (!solids[s].meets_plane(source, solids[s].direction(first), solids[s].direction(step))) continue;
      for (Index k = 0; k < scan.rows * samples; ++k) {
        const Vec3 ray = first + static_cast<double>(k) * step;
        const auto [enters, leaves] = solids[s].crossing(source, solids[s].direction(ray));
        const double chord = std::max(leaves - enters, 0.0) * norm(ray);
        out[k / samples * scan.columns + column] += static_cast<float>(phantom[s].per_mm * chord / (samples * samples));
      }
    }
  }
}

}  // namespace

void project(const Phantom& phantom, const Scan& scan, Index view, int samples, float* out) {
  const View& v = scan.views[view];
  const bool cone = scan.beam == Beam::cone;
  const std::vector<UnitSolid> solids(phantom.begin(), phantom.end());
  const Vec3 step = v.column_step / samples;
  std::vector<double> line(scan.columns * samples);
  std::fill_n(out, scan.columns * scan.rows, 0.0F);
  if (scan.curve_radius_mm != 0) return project_on_cylinder(phantom, scan, v, samples, out);
  for (Index fine_row = 0; fine_row < scan.rows * samples; ++fine_row) {
    const Index row = fine_row / samples;
    const Vec3 start =
        scan.pixel(v, sample_offset(0, samples),
                   static_cast<double>(row) + sample_offset(static_cast<int>(fine_row % samples), samples));
    const Vec3 ray = cone ? start - v.source : v.source;
    std::fill(line.begin(), line.end(), 0);
    for (std::size_t s = 0; s < solids.size(); ++s) {
      const Vec3 p = solids[s].point(start);
      const Vec3 d = solids[s].direction(ray);
      const Vec3 along = solids[s].direction(step);
      if (!solids[s].meets_plane(p, d, along)) continue;
      for (std::size_t i = 0; i < line.size(); ++i) {
        const Vec3 shift = static_cast<double>(i) * along;
        const auto [first, last] = solids[s].crossing(p + shift, cone ? d + shift : d);
        if (last > first) line[i] += phantom[s].per_mm * (last - first);
      }
    }
    for (Index i = 0; i < std::ssize(line); ++i) {
      const double length = norm(cone ? ray + static_cast<double>(i) * step : ray);
      out[row * scan.columns + i / samples] += static_cast<float>(line[i] * length / (samples * samples));
    }
  }
}

void project(const Phantom& phantom, const Tube& tube, const Scan& scan, Index view, int samples, float* out) {
  cv::Mat1f image(static_cast<int>(scan.rows), static_cast<int>(scan.columns), out);
  std::map<Material, Phantom> parts;
  for (const Shape& shape : phantom) parts[shape.material].push_back(shape);
  parts.erase(Material::air);
  std::map<Material, cv::Mat1f> at_reference;
  for (const auto& [material, shapes] : parts) {
    at_reference[material].create(image.size());
    project(shapes, scan, view, samples, at_reference[material][0]);
  }
  const std::vector<EnergyBin> spectrum = spectrum_of(tube);
  cv::Mat1f exponent(1, image.cols);
  cv::Mat1f signal(1, image.cols);
  for (int row = 0; row < image.rows; ++row) {
    signal = std::numeric_limits<float>::min();
    for (const auto& [kev, share] : spectrum) {
      exponent = 0;
      for (const auto& [material, sums] : at_reference)
        cv::scaleAdd(sums.row(row), -attenuation_of(material, kev) / attenuation_of(material), exponent, exponent);
      cv::exp(exponent, exponent);
      cv::scaleAdd(exponent, share, signal, signal);
    }
    std::transform(signal.begin(), signal.end(), image[row], [](float left) { return -std::log(left); });
  }
}

void voxelize(const Phantom& phantom, const Grid& grid, const Box& box, int samples, float* out) {
  std::fill_n(out, box.count(), 0.0F);
  const auto width = static_cast<double>(box.x.size());
  for (const Shape& shape : phantom) {
    const UnitSolid solid(shape);
    const Vec3 step = solid.direction({grid.voxel_mm.x, 0, 0});
    for (Index line = 0; line < box.y.size() * box.z.size(); ++line) {
      const Index y = box.y.begin + line % box.y.size();
      const Index z = box.z.begin + line / box.y.size();
      for (int s = 0; s < samples * samples; ++s) {
        const Vec3 start{grid.position(0, static_cast<double>(box.x.begin) - 0.5),
                         grid.position(1, static_cast<double>(y) + sample_offset(s % samples, samples)),
                         grid.position(2, static_cast<double>(z) + sample_offset(s / samples, samples))};
        const auto [enters, leaves] = solid.crossing(solid.point(start), step);
        const double first = std::clamp(enters, 0.0, width);
        const double last = std::clamp(leaves, 0.0, width);
        for (auto x = static_cast<Index>(first); first < last && static_cast<double>(x) < last; ++x) {
          const double inside = std::min(last, static_cast<double>(x + 1)) - std::max(first, static_cast<double>(x));
          out[line * box.x.size() + x] += static_cast<float>(inside * shape.per_mm / (samples * samples));
        }
      }
    }
  }
}

void count_photons(std::span<float> view, double photons_in_air, std::uint64_t seed, Index view_number) {
  std::seed_seq sequence{seed, seed >> 32U, static_cast<std::uint64_t>(view_number)};
  std::mt19937_64 random(sequence);
  std::normal_distribution<double> normal;
  for (float& pixel : view) {
    const double mean = photons_in_air * std::exp(-double{pixel});
    // From here up, Poisson's distribution is close to a normal one, which is much faster to draw.
    constexpr double kMany = 200;
    pixel = mean > kMany ? static_cast<float>(std::round(mean + std::sqrt(mean) * normal(random)))
                         : static_cast<float>(std::poisson_distribution<int>(std::max(mean, 1e-12))(random));
  }
}

}  // namespace tomonest
