#pragma once

#include <cmath>
#include <numbers>

namespace tomonest {

inline constexpr double kPi = std::numbers::pi;

constexpr double radians(double degrees) { return degrees * kPi / 180; }
constexpr double degrees(double radians) { return radians * 180 / kPi; }

/// `value` brought into [0, period).
inline double wrap(double value, double period) {
  const double wrapped = value - std::floor(value / period) * period;
  return wrapped < period && wrapped > 0 ? wrapped : 0;
}

struct Vec3 {
  double x = 0, y = 0, z = 0;

  constexpr double& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr double operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr bool operator==(const Vec3&) const = default;
};

constexpr Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vec3 operator*(double s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
constexpr Vec3 operator/(Vec3 a, double s) { return {a.x / s, a.y / s, a.z / s}; }
constexpr double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vec3 cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
constexpr Vec3 horizontal(Vec3 a) { return {a.x, a.y, 0}; }
inline double norm(Vec3 a) { return std::sqrt(dot(a, a)); }
inline Vec3 unit(Vec3 a) { return a / norm(a); }

/// An anticlockwise turn about coordinate axis `axis`.
class Rotation {
 public:
  Rotation(int axis, double angle_rad)
      : first_((axis + 1) % 3), second_((axis + 2) % 3), cosine_(std::cos(angle_rad)), sine_(std::sin(angle_rad)) {}

  Vec3 operator()(Vec3 a) const {
    Vec3 turned = a;
    turned[first_] = cosine_ * a[first_] - sine_ * a[second_];
    turned[second_] = sine_ * a[first_] + cosine_ * a[second_];
    return turned;
  }

 private:
  int first_, second_;
  double cosine_, sine_;
};

inline Vec3 rotated(Vec3 a, int axis, double angle_rad) { return Rotation(axis, angle_rad)(a); }

/// The share of a wave of `cycles` a step that the mean over one step keeps.
inline double sinc(double cycles) { return cycles == 0 ? 1 : std::sin(kPi * cycles) / (kPi * cycles); }

}  // namespace tomonest
