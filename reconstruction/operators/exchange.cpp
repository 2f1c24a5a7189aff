#include "reconstruction/operators/exchange.hpp"

#include <algorithm>

namespace tomonest {
namespace {

/// What one process has, and what it asks for.
struct Boxes {
  Box own, wanted;
};

/// For each rank, the box that goes to it or comes from it.
class Messages {
 public:
  void add(const Store& store, const Box& box) {
    totals_.push_back(box.count());
    stretches_.push_back(box.empty() ? std::vector<Store::Stretch>() : store.stretches(box));
  }

  /// How many of these floats each box has.
  std::vector<int> counts(Range floats) const {
    std::vector<int> all;
    for (const Index total : totals_)
      all.push_back(static_cast<int>(std::max<Index>((floats & Range{0, total}).size(), 0)));
    return all;
  }

  /// Calls move(storage, first, count, place in the buffer) for these floats of each box, which lie there in turn.
  template <class Move>
  void for_each(Range floats, float* buffer, const Move& move) const {
    const std::vector<int> all = counts(floats);
    for (std::size_t rank = 0; rank < all.size(); buffer += all[rank++]) {
      for (const auto& [storage, in_storage, in_box, count] : stretches_[rank]) {
        const Range part = floats & Range{in_box, in_box + count};
        if (!part.empty())
          move(*storage, in_storage + part.begin - in_box, part.size(), buffer + part.begin - floats.begin);
      }
    }
  }

 private:
  std::vector<Index> totals_;
  std::vector<std::vector<Store::Stretch>> stretches_;
};

}  // namespace

void receive_from_others(Cluster& cluster, const Store& from, const Box& own, const Store& to, const Box& wanted) {
  if (cluster.size() == 1) return;
  const std::vector<Boxes> all = values_of_all(cluster, Boxes{own, wanted});
  const auto between = [&](int sender, int receiver) {
    return sender == receiver ? Box{} : all[sender].own & all[receiver].wanted;
  };
  // All processes must cut the traffic into the same rounds.
  Index longest = 0;
  Index most_partners = 1;
  Messages sent;
  Messages received;
  for (int rank = 0; rank < cluster.size(); ++rank) {
    Index partners = 0;
    for (int other = 0; other < cluster.size(); ++other) {
      longest = std::max(longest, between(rank, other).count());
      partners += between(rank, other).empty() && between(other, rank).empty() ? 0 : 1;
    }
    most_partners = std::max(most_partners, partners);
    sent.add(from, between(cluster.rank(), rank));
    received.add(to, between(rank, cluster.rank()));
  }

  const Index step = std::min(kStretchFloats / most_partners, longest);
  std::vector<float> outgoing(step * most_partners);
  std::vector<float> incoming(step * most_partners);
  for (Range floats{0, step}; floats.begin < longest; floats = floats.shifted(step)) {
    sent.for_each(floats, outgoing.data(),
                  [](Storage& storage, Index first, Index count, float* out) { storage.read(first, count, out); });
    cluster.exchange_floats(outgoing.data(), sent.counts(floats), incoming.data(), received.counts(floats));
    received.for_each(floats, incoming.data(),
                      [](Storage& storage, Index first, Index count, float* in) { storage.write(first, count, in); });
  }
}

}  // namespace tomonest
