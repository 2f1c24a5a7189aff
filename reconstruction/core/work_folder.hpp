#pragma once

#include <string>
#include <vector>

#include "reconstruction/core/store.hpp"

namespace tomonest {

/// Files for what no memory holds, and for what must outlast a kill. The engine opens none itself.
class WorkFolder {
 public:
  /// The names of files that no later run needs start with this.
  static constexpr const char* kScratchPrefix = "store-";

  virtual ~WorkFolder() = default;

  /// The file keeps what it holds. Except for scratch, a name means the same file to all processes.
  virtual std::shared_ptr<Storage> open(const std::string& name, Index floats) = 0;

  /// A later run can open the files again.
  virtual bool lasts() const { return false; }
  /// The file of this name is gone, or holds fewer floats.
  virtual bool is_cut_short(const std::string& /*name*/, Index /*floats*/) const { return false; }
  /// Replaces the saved numbers in one step.
  virtual void save_numbers(const std::vector<double>& /*numbers*/) {}
  /// Empty if none were saved.
  virtual std::vector<double> saved_numbers() const { return {}; }
};

}  // namespace tomonest
