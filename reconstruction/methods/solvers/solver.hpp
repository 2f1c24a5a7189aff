#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <string>

#include "reconstruction/methods/solution.hpp"
#include "reconstruction/methods/solvers/problem.hpp"

namespace tomonest {

/// All that a solver carries from one pass to the next, by name. A checkpoint saves it, and brings it back.
struct SolverState {
  std::map<std::string, Store> stores;
  std::map<std::string, double> numbers;

  /// A solver keeps the reference.
  double& number(const std::string& name, double first_value = 0) { return numbers[name] = first_value; }
};

/// One method, a pass at a time. Every process makes the same calls.
class Solver {
 public:
  virtual ~Solver() = default;

  /// Before the first pass, unless the state comes from a checkpoint.
  virtual void start() = 0;
  /// It leaves `pass`, `change` and `settled` to the caller. A result that is not finite makes the cost NaN.
  virtual Iteration pass() = 0;

  /// After each pass, which may have left the volume `still`. Returns true if more passes are needed all the same.
  virtual bool reconsider(bool /*still*/) { return false; }

  virtual Penalty penalty() const { return {}; }
  /// Sets the voxels that no ray has met to zero, if they are not.
  virtual void clear_unmet() {}
};

/// What a solver needs beside its Problem, and how it is to be run.
struct SolverTraits {
  /// A Store like the volume, or like all views.
  struct Array {
    const char* name;
    StoreKind kind = StoreKind::volume;
    /// The next pass depends on it, so a checkpoint keeps it.
    bool kept = false;
    /// It is projected.
    bool has_margins = false;
    /// So many voxels of a row share one float.
    Index packing = 1;
    /// It only saves time, so the state lacks it unless a GPU has room to spare.
    bool is_optional = false;
  };
  std::vector<Array> arrays;
  /// For `passes: auto`: it stops once a pass changes the voxels by less than the first share, and the means of a few
  /// neighbours by less than the second; or after so many.
  double settled = 0, settled_means = 0;
  Index most_passes = 0;
  /// Nothing keeps it from fitting the noise, so `passes: auto` also stops once the residual has fallen to the noise's.
  bool fits_noise = false;
  /// It heeds `nonnegative` and `upper_per_mm`.
  bool bounded = true;
  /// It has a penalty, which fills the gaps between rays and is measured on a start from FBP. It keeps no
  /// gradient, but updates the volume slab by slab.
  bool regularised = false;
  /// Both must outlive the solver.
  std::unique_ptr<Solver> (*make)(const Problem& problem, SolverState& state) = nullptr;
};

template <class Kind>
std::unique_ptr<Solver> make_solver(const Problem& problem, SolverState& state) {
  return std::make_unique<Kind>(problem, state);
}

SolverTraits regularised_traits();
SolverTraits sirt_traits();
SolverTraits cgls_traits();

/// Of the largest curvature: the least that a voxel's step is divided by. Where rays only graze a voxel, the strips'
/// taps may add up to nearly nothing.
inline constexpr float kLeastCurvature = 1e-3F;

/// The square root of `part` over `whole`, or 0 if both are 0.
inline double rms_ratio(double part, double whole) { return part == 0 ? 0 : std::sqrt(part / whole); }

}  // namespace tomonest
