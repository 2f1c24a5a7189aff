#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cpu/back_end.hpp"

namespace tomonest::cpu {
namespace {

class CpuDevice : public ComputeDevice {
 public:
  CpuDevice() : ComputeDevice({}) {}

  std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source) const override {
    return cpu::make_loader(source);
  }
  std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid) const override {
    return cpu::make_writer(sink, grid);
  }

  std::shared_ptr<Storage> allocate(Index floats) override { return new_host_storage(floats); }

  void fetch(const Stretches& from, float* to, int /*lanes*/) override {
    const Stretches parts = shortened(from);
    parallel_for(std::ssize(parts),
                 [&](Index i) { parts[i].storage->read(parts[i].in_storage, parts[i].count, to + parts[i].in_box); });
  }

  void put(const float* from, const Stretches& to, int /*lanes*/) override {
    const Stretches parts = shortened(to);
    parallel_for(std::ssize(parts), [&](Index i) {
      parts[i].storage->write(parts[i].in_storage, parts[i].count, from + parts[i].in_box);
    });
  }

  void apply(const Operation& operation, const Block& block) override {
    totals_.merge(apply_operation(operation, block));
  }
  Totals take_totals() override { return std::exchange(totals_, {}); }

 private:
  Totals totals_;
};

}  // namespace

std::unique_ptr<ComputeDevice> make_device() { return std::make_unique<CpuDevice>(); }

}  // namespace tomonest::cpu
