#include "Runtime/Cpus.h"

#include <gtest/gtest.h>

#include <climits>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <thread>

using namespace qopt::runtime;

namespace {

class CpuQuota : public testing::Test {
protected:
  void SetUp() override { ASSERT_TRUE(mkdtemp(root.data())); }
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string &name, const char *text) {
    std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  std::string root = testing::TempDir() + "qopt-XXXXXX";
};

TEST_F(CpuQuota, IsTheTightestAncestorRoundedUp) {
  EXPECT_EQ(readCpuQuota(root.c_str()), INT_MAX);
  write("/proc/self/cgroup", "0::/a/b/c\n");
  write("/sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n");
  EXPECT_EQ(readCpuQuota(root.c_str()), INT_MAX);
  write("/sys/fs/cgroup/a/b/cpu.max", "250000 100000\n");
  write("/sys/fs/cgroup/a/cpu.max", "800000 100000\n");
  EXPECT_EQ(readCpuQuota(root.c_str()), 3);
}

TEST_F(CpuQuota, ReadsVersion1InAContainer) {
  write("/proc/self/cgroup", "3:cpuset:/x\n2:cpuacct,cpu:/docker/1\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(readCpuQuota(root.c_str()), INT_MAX);
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(readCpuQuota(root.c_str()), 2);
}

TEST(AvailableCpus, FollowTheAffinityMask) {
  std::thread([] {
    cpu_set_t mask = {};
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof(mask), &mask), 0);
    EXPECT_EQ(countAvailableCpus(), 1);
  }).join();
}

} // namespace
