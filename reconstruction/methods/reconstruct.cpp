#include "reconstruction/methods/reconstruct.hpp"

#include "reconstruction/methods/request.hpp"
#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {

/// Filtered back-projection, slab by slab. Processes take the slabs in turn.
std::unique_ptr<Reconstructor> make_fbp(const GridRequest& grid, const Settings& settings);
/// A solver, pass by pass. Processes share each pass, through files in the context's folder.
std::unique_ptr<Reconstructor> make_iterative(SolverTraits traits, const GridRequest& grid, const Settings& settings);
/// The same method, which also cures metal in a scan whose corrections ask for that.
std::unique_ptr<Reconstructor> with_metal(std::unique_ptr<Reconstructor> method, const GridRequest& grid,
                                          const Settings& settings);

namespace {

std::unique_ptr<Reconstructor> make_method(const GridRequest& grid, const Settings& settings) {
  switch (settings.method) {
    case Method::fbp: return make_fbp(grid, settings);
    case Method::iterative: return make_iterative(regularised_traits(), grid, settings);
    case Method::cgls: return make_iterative(cgls_traits(), grid, settings);
    case Method::sirt: return make_iterative(sirt_traits(), grid, settings);
  }
  throw InputError("reconstruction.method", "there is no such method");
}

}  // namespace

std::unique_ptr<Reconstructor> make_reconstructor(const GridRequest& grid, const Settings& settings) {
  if (!(settings.cutoff > 0 && settings.cutoff <= 1))
    throw InputError("reconstruction.cutoff", "cutoff is a share of the Nyquist frequency: above 0 and at most 1");
  return with_metal(make_method(grid, settings), grid, settings);
}

Grid resolve_grid(const Request& request) {
  return resolve_grid(request.scan, request.corrections, request.grid,
                      redundancy_for(request.scan, request.corrections, request.settings));
}

Solution reconstruct(const PreparedScan& scan, Reconstructor& method, VolumeSink& sink, const RunContext& context) {
  method.set_up(scan, context);
  return method.run(sink, context);
}

}  // namespace tomonest
