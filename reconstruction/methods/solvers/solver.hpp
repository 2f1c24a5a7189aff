#pragma once

#include <memory>
#include <span>

#include "reconstruction/methods/solvers/iteration.hpp"
#include "reconstruction/methods/solvers/problem.hpp"

namespace tomonest {

/// One method, a pass at a time. Every process makes the same calls.
class Solver {
 public:
  struct Kept {
    Store store;
    StoreKind kind = StoreKind::volume;
  };

  virtual ~Solver() = default;

  /// One of these two comes first. `resume` takes what `numbers` gave, and then the `kept` Stores must be filled.
  virtual void start() = 0;
  virtual void resume(std::span<const double> numbers) = 0;
  /// It leaves `pass` and `change` to the caller. A result that is not finite makes the cost NaN.
  virtual Iteration pass() = 0;

  /// All that the next pass depends on, but the problem.
  virtual std::vector<double> numbers() const = 0;
  virtual std::vector<Kept> kept() const = 0;

  virtual Penalty penalty() const { return {}; }
  /// Positive where some ray has met a voxel. Null if the other voxels stay zero anyway.
  virtual const Store* support() const { return nullptr; }
};

/// What a method needs beside its Problem.
struct SolverTraits {
  /// Stores like the volume, and like all views.
  int volumes = 0;
  int views = 0;
  /// The most that `kept` holds of each.
  int kept_volumes = 0;
  int kept_views = 0;
  /// For `passes: auto`: it stops once a pass changes the volume by less than this share, or after so many.
  double settled = 0;
  Index most_passes = 0;
  /// Its two projectors need not be exact transposes.
  bool bears_strips = false;
  /// `stores` has the volumes first. The problem must outlive the solver.
  std::unique_ptr<Solver> (*make)(const Problem& problem, std::vector<Store> stores) = nullptr;
};

SolverTraits regularised_traits();
SolverTraits sirt_traits();
SolverTraits cgls_traits();

inline SolverTraits traits_of(Method method) {
  if (method == Method::cgls) return cgls_traits();
  return method == Method::sirt ? sirt_traits() : regularised_traits();
}

/// The square root of `part` over `whole`, or 0 if both are 0.
inline double rms_ratio(double part, double whole) { return part == 0 ? 0 : std::sqrt(part / whole); }

}  // namespace tomonest
