#include "reconstruction/methods/request.hpp"

#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {

Grid resolve_grid(const Request& request) {
  return resolve_grid(request.scan, request.corrections, request.grid, request.settings.redundancy);
}

}  // namespace tomonest
