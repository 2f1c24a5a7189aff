#include "reconstruction/methods/reconstruct.hpp"

#include "reconstruction/methods/fbp.hpp"
#include "reconstruction/methods/iterative/method.hpp"

namespace tomonest {

std::unique_ptr<Reconstructor> make_reconstructor(const GridRequest& grid, const Settings& settings) {
  if (!(settings.cutoff > 0 && settings.cutoff <= 1))
    throw InputError("reconstruction.cutoff", "cutoff is a share of the Nyquist frequency: above 0 and at most 1");
  switch (settings.method) {
    case Method::fbp: return make_fbp(grid, settings);
    case Method::iterative: return make_iterative(regularised_traits(), grid, settings);
    case Method::cgls: return make_iterative(cgls_traits(), grid, settings);
    case Method::sirt: return make_iterative(sirt_traits(), grid, settings);
  }
  throw InputError("reconstruction.method", "there is no such method");
}

Solution reconstruct(const PreparedScan& scan, Reconstructor& method, VolumeSink& sink, const RunContext& context) {
  method.set_up(scan, context);
  return method.run(sink, context);
}

}  // namespace tomonest
