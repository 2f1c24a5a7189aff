#include "reconstruction/core/machine.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "reconstruction/device/gpu.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

class ControlGroups : public testing::Test {
 protected:
  void SetUp() override { write("proc/meminfo", "MemAvailable:    1000 kB\n"); }
  void TearDown() override { std::filesystem::remove_all(root); }
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  std::filesystem::path root = testing::TempDir() + "tomonest-groups-" + std::to_string(getpid());
};

TEST_F(ControlGroups, OfVersionTwoLimitMemoryAndProcessors) {
  write("proc/self/cgroup", "0::/lab/job\n");
  write("sys/fs/cgroup/lab/job/memory.max", "max\n");
  write("sys/fs/cgroup/lab/job/cpu.max", "max 100000\n");
  EXPECT_EQ(available_host_memory(root), 1'024'000);
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/lab/memory.high", "9000\n");
  write("sys/fs/cgroup/lab/memory.stat", "anon 1000\nfile 5000\nshmem 3000\n");
  write("sys/fs/cgroup/lab/cpu.max", "250000 100000\n");
  EXPECT_EQ(available_host_memory(root), 5000);
  EXPECT_EQ(cpu_quota(root), 3);
}

TEST_F(ControlGroups, OfVersionOneDoToo) {
  write("proc/self/cgroup", "4:memory:/job\n3:cpu,cpuacct:/job\n2:cpuset:/\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9000\n");
  write("sys/fs/cgroup/memory/job/memory.stat", "total_rss 1000\ntotal_shmem 2000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(available_host_memory(root), 6000);
  EXPECT_EQ(cpu_quota(root), 2);
}

TEST(Gpus, AreChosenAmongThoseThatTheBuildServes) {
  const std::vector<GpuInfo> found{{.architecture = 70, .usable = false}, {.architecture = 90}, {.architecture = 90}};
  EXPECT_THAT(choose_gpus(found, {}, 0), testing::ElementsAre(1));
  EXPECT_THAT(choose_gpus(found, {}, 3), testing::ElementsAre(2));
  EXPECT_THAT(
      [&] {
        choose_gpus(found, {1, 0}, 0);
      },
      testing::ThrowsMessage<MachineError>(HasSubstr("GPU 0 is sm_70")));
}

TEST(Gpus, WithoutChildGridsRunFlatUnlessAKernelWasNamed) {
  Target target;
  Warnings warnings;
  choose_kernel(target, {.may_fall_back = true}, "", warnings.observer());
  EXPECT_EQ(target.launch_for({}).kernel, Kernel::tiles);
  EXPECT_THAT([&] { choose_kernel(target, {}, "not supported", {}); },
              testing::ThrowsMessage<MachineError>(HasSubstr("use kernel: flat")));
  choose_kernel(target, {.may_fall_back = true}, "not supported", warnings.observer());
  EXPECT_EQ(target.launch_for({}).kernel, Kernel::flat);
  EXPECT_THAT(warnings.text, HasSubstr("the flat kernel is used"));
}

}  // namespace
}  // namespace tomonest::test
