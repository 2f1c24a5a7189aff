#include "reconstruction/methods/iterative/prepared_source.hpp"

#include "reconstruction/views/cpu/stages.hpp"

namespace tomonest {

StackShape PreparedSource::shape() const {
  return {.columns = preparation_.plain.layout.columns,
          .rows = preparation_.plain.layout.rows,
          .views = source_.shape().views};
}

Index PreparedSource::scratch_bytes() const {
  const StackShape raw = source_.shape();
  Index most = 0;
  for (const auto& stage : cpu::make_stages(calibration_, preparation_))
    most = std::max(most, stage->memory({}).host + stage->columns() * calibration_.layout.rows * kFloatBytes);
  // A stage's input is held beside its output.
  return source_.scratch_bytes() + raw.rows * raw.row_bytes() + 2 * most;
}

void PreparedSource::read(Index view, Range rows, void* out) const {
  ViewStages stages = cpu::make_stages(calibration_, preparation_);
  std::vector<Range> windows(stages.size() + 1, rows);
  for (std::size_t i = stages.size(); i > 0; --i) windows[i - 1] = stages[i - 1]->rows_needed(windows[i]);
  const auto views_in = [&](void* pixels, Range window, Index columns, PixelType type) {
    return Views{.windows = {.views = {view, view + 1}, .rows = {window}},
                 .pixels = static_cast<std::byte*>(pixels),
                 .type = type,
                 .row_step = columns};
  };

  const StackShape raw = source_.shape();
  std::vector<std::byte> held(windows[0].size() * raw.row_bytes());
  source_.read(view, windows[0], held.data());
  Views in = views_in(held.data(), windows[0], raw.columns, raw.type);
  Tally tally;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const std::unique_ptr<ViewStage> stage = std::move(stages[i]);
    const bool last = i + 1 == stages.size();
    std::vector<std::byte> made(last ? 0 : windows[i + 1].size() * stage->columns() * kFloatBytes);
    const Views next = views_in(last ? out : made.data(), windows[i + 1], stage->columns(), PixelType::float32);
    stage->allocate({}, nullptr);
    stage->apply({}, in, next);
    stage->report(tally);
    held = std::move(made);
    in = next;
  }
  repaired_ += tally.repaired_pixels;
}

}  // namespace tomonest
