#pragma once

#include <memory>

#include "reconstruction/core/cluster.hpp"

namespace tomonest::app {

/// Under an MPI launcher with several ranks, loads the MPI module and joins them. Otherwise MPI is never loaded.
std::unique_ptr<Cluster> join_cluster();

/// The module is there, whether or not the machine has MPI.
bool has_mpi_module();

}  // namespace tomonest::app

/// The module's one export.
extern "C" void tomonest_join_mpi(std::unique_ptr<tomonest::Cluster>& cluster);
