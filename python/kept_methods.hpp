#pragma once

#include "io/config/config.hpp"
#include "reconstruction/methods/reconstruct.hpp"
#include "reconstruction/methods/request.hpp"

namespace tomonest::python {

/// Pinned memory for a copy of projections that lie on a GPU.
struct HostCopy {
  std::shared_ptr<void> pixels;
  Index bytes = 0;
};

/// The methods of the last few small calls, with their plans and buffers. The GIL guards it.
class KeptMethods {
 public:
  struct Entry {
    /// What the method was made for, and the grid that follows from that.
    Scan binned;
    GridRequest wanted;
    Settings settings;
    Grid grid;
    std::unique_ptr<Reconstructor> method;
    /// It has run before, and was small.
    bool was_kept = false;
    HostCopy copy;
  };

  KeptMethods() = default;
  KeptMethods(const KeptMethods&) = delete;
  KeptMethods& operator=(const KeptMethods&) = delete;

  /// `keywords` is a JSON object of config keys. Those of the last call are not parsed again.
  io::Config config_of(const std::string& keywords);
  /// A kept entry for the request, or else a new one. No other call gets it meanwhile.
  Entry take(const Request& request);
  /// After a run that has succeeded. It is kept if it is small.
  void give_back(Entry entry);
  void clear() { entries_.clear(); }

 private:
  /// The one that was used last comes last.
  std::vector<Entry> entries_;
  std::string keywords_;
  io::Config config_;
};

}  // namespace tomonest::python
