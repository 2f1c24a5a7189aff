#include "reconstruction/device/cuda/pinned_storage.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cuda/handles.hpp"

namespace tomonest::cuda {
namespace {

class PinnedStorage : public Storage {
 public:
  explicit PinnedStorage(Index floats) : host_(new_host_storage(floats)) {
    // Pages that are resident already are pinned much faster.
    constexpr Index kPageFloats = 1024;
    float* first = host_->data();
    parallel_for(ceil_div(floats, kStretchFloats), [&](Index part) {
      for (Index i = part * kStretchFloats; i < std::min((part + 1) * kStretchFloats, floats); i += kPageFloats)
        first[i] = 0;
    });
    if (cudaHostRegister(first, floats * kFloatBytes, cudaHostRegisterPortable) == cudaSuccess) pinned_.reset(first);
    cudaGetLastError();  // or the next launch would be blamed for a refusal
  }

  float* data() const override { return host_->data(); }
  bool is_pinned() const override { return pinned_ != nullptr; }
  void read(Index first, Index count, float* out) const override { host_->read(first, count, out); }
  void write(Index first, Index count, const float* in) override { host_->write(first, count, in); }

 private:
  std::shared_ptr<Storage> host_;
  std::unique_ptr<void, Releaser<cudaHostUnregister>> pinned_;
};

}  // namespace

std::shared_ptr<Storage> pinned_storage(Index floats) { return std::make_shared<PinnedStorage>(floats); }

}  // namespace tomonest::cuda
