#include <atomic>
#include <utility>

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/methods/iterative/steps.hpp"

namespace tomonest {
namespace {

/// A larger batch is no faster.
constexpr Index kLoadedFloats = 16 * kMiB;

Index load_share(const IterativeSetup& setup, const PreparedScan& scan, const Preparation& steps, ComputeDevice& device,
                 Range rows, const Store& measured, int readers, Memory room, const Observer& observer) {
  const Range scan_rows = rows.shifted(setup.domain.rows.begin);
  const Index view_floats = rows.size() * measured.box().x.size();
  Index batch =
      std::min(std::max<Index>(kLoadedFloats / (view_floats * setup.joined.group), readers), std::ssize(setup.places));
  while (batch > 1 && !load_memory(setup, device, scan_rows, batch, readers).within(room)) batch /= 2;
  const std::shared_ptr<Storage> joined = device.allocate(setup.is_coarse() ? batch * view_floats : 0);

  const auto put_away = [&](const Views& made) {
    observer.check_stop();
    const Range views = made.windows.views;
    Layers pixels{.first = made.start_of<float>(views.begin), .step = rows.size() * setup.joined.columns};
    if (setup.is_coarse()) {
      const Layers fine = std::exchange(pixels, {.first = joined->data(), .step = view_floats});
      device.apply(
          Join{setup.joined},
          {.box = {measured.box().x, rows, views}, .operands = {pixels, fine}, .widths = {0, setup.joined.columns}});
    }
    Stretches places;
    for (Index view = views.begin; view < views.end; ++view) {
      const Index place = setup.places[view];
      for (Store::Stretch stretch : measured.stretches({measured.box().x, rows, {place, place + 1}})) {
        stretch.in_box += (view - views.begin) * view_floats;
        places.push_back(stretch);
      }
    }
    device.put(pixels.first, places, readers);
    device.await_puts();
  };
  ViewReader reader = scan.reader(device, steps);
  const Tally tally = reader.read_all(measured.box().z, scan_rows, {.views = batch, .readers = readers}, put_away);
  device.wait();
  return tally.repaired_pixels;
}

}  // namespace

Memory load_memory(const IterativeSetup& setup, ComputeDevice& device, Range rows, Index views, int readers) {
  Memory memory = setup.scan.reader(device, setup.steps).memory_for(rows, {.views = views, .readers = readers});
  if (setup.is_coarse()) memory += device.memory_of(views * rows.size() * setup.joined.count() * kFloatBytes);
  // For the way from a GPU to a Store that lies elsewhere.
  if (device.info().is_gpu()) memory.host += readers * kStretchFloats * kFloatBytes;
  return memory;
}

Index load_views(const IterativeSetup& setup, const PreparedScan& scan, const Preparation& steps, DeviceGroup& devices,
                 const Store& measured, Memory room, const Observer& observer) {
  const Plan& plan = devices.plan();
  room.host /= plan.target.workers();
  std::atomic<Index> repaired = 0;
  devices.each([&](DeviceGroup::Worker& worker) {
    const Range rows = plan.shares.of(measured.box(), StoreKind::views, worker.place).y;
    if (!rows.empty())
      repaired += load_share(setup, scan, steps, *worker.device, rows, measured, plan.readers, room, observer);
  });
  return repaired;
}

void load_weights(const IterativeSetup& setup, DeviceGroup& devices, const Store& weights, Memory room,
                  const Observer& observer) {
  Corrections cut;
  cut.crop = setup.scan.corrections().crop;
  cut.binning = setup.scan.corrections().binning;
  const PreparedScan scan(*setup.known.weights, setup.scan.full(), cut);
  load_views(setup, scan, scan.steps_to(flattened(scan.binned())), devices, weights, room, observer);
}

}  // namespace tomonest
