#pragma once

#include <vector>

#include "reconstruction/core/sink.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/device/target.hpp"
#include "reconstruction/views/prepared_scan.hpp"

// FBP as one step of something else. It neither inspects the scan, nor warns, nor shows progress.
namespace tomonest {

/// The settings' budgets hold, shared out as the assignment says.
void quiet_fbp(const PreparedScan& scan, const Grid& grid, Settings settings, const Target& target, VolumeSink& sink,
               const Assignment& assignment, const Observer& observer);

/// Of a small volume, on the CPU. It samples exactly, unless the settings name another way.
std::vector<float> small_fbp(const PreparedScan& scan, const Grid& grid, Settings settings, const Observer& observer);

}  // namespace tomonest
