#include <mpi.h>

#include <chrono>
#include <numeric>
#include <thread>

#include "app/mpi/join.hpp"

namespace tomonest::app {
namespace {

/// MPI's default is to end the job on any error, so no call's result is checked.
class MpiCluster : public Cluster {
 public:
  MpiCluster() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_size(machine, &local_size_);
    MPI_Comm_free(&machine);
  }
  MpiCluster(const MpiCluster&) = delete;
  MpiCluster& operator=(const MpiCluster&) = delete;
  ~MpiCluster() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }

  std::vector<std::string> exchange(const std::string& message) override {
    sleep_until_all_arrive();
    const auto length = static_cast<int>(message.size());
    std::vector<int> lengths(size_);
    MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
    const std::vector<int> starts = starts_of(lengths);
    std::string all(starts.back() + lengths.back(), '\0');
    MPI_Allgatherv(message.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR,
                   MPI_COMM_WORLD);
    std::vector<std::string> messages(size_);
    for (int rank = 0; rank < size_; ++rank) messages[rank] = all.substr(starts[rank], lengths[rank]);
    return messages;
  }

  void exchange_floats(const float* sent, const std::vector<int>& sent_counts, float* received,
                       const std::vector<int>& received_counts) override {
    MPI_Alltoallv(sent, sent_counts.data(), starts_of(sent_counts).data(), MPI_FLOAT, received, received_counts.data(),
                  starts_of(received_counts).data(), MPI_FLOAT, MPI_COMM_WORLD);
  }

  void abort(int exit_code) override { MPI_Abort(MPI_COMM_WORLD, exit_code); }

 private:
  static std::vector<int> starts_of(const std::vector<int>& counts) {
    std::vector<int> starts(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    return starts;
  }

  /// A blocking call would spin, on a core that a slower rank may need.
  static void sleep_until_all_arrive() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int arrived = 0; MPI_Test(&request, &arrived, MPI_STATUS_IGNORE) == MPI_SUCCESS && arrived == 0;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1;
};

}  // namespace
}  // namespace tomonest::app

void tomonest_join_mpi(std::unique_ptr<tomonest::Cluster>& cluster) {
  cluster = std::make_unique<tomonest::app::MpiCluster>();
}
