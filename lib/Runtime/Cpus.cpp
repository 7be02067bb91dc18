#include "Runtime/Cpus.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstring>
#include <sched.h>

namespace qopt::runtime {

static FILE *openIn(const char *folder, const char *name) {
  char path[PATH_MAX];
  int length = snprintf(path, sizeof(path), "%s/%s", folder, name);
  return length < PATH_MAX ? fopen(path, "re") : nullptr;
}

namespace {
struct NumberPair {
  long long first = 0;
  long long second = 0;
};
} // namespace

/// The numbers that a file starts with. Those that are missing read as 0.
static NumberPair readNumbers(const char *folder, const char *name) {
  FILE *file = openIn(folder, name);
  if (!file)
    return {};
  NumberPair numbers;
  char line[64];
  if (fgets(line, sizeof(line), file)) {
    // Since glibc 2.38, strtoll is a symbol that older ones lack.
    const char *end = line + strlen(line);
    const char *rest = std::from_chars(line, end, numbers.first).ptr;
    if (rest < end)
      std::from_chars(rest + 1, end, numbers.second);
  }
  fclose(file);
  return numbers;
}

static int readQuotaOfGroup(const char *folder, bool isVersion2) {
  auto [quota, period] =
      isVersion2 ? readNumbers(folder, "cpu.max")
                 : NumberPair{readNumbers(folder, "cpu.cfs_quota_us").first,
                              readNumbers(folder, "cpu.cfs_period_us").first};
  if (quota <= 0 || period <= 0)
    return INT_MAX;
  return std::min<long long>((quota - 1) / period + 1, INT_MAX);
}

/// Walking up also finds a container's group, which is mounted as the top.
static int readQuotaOfAncestry(const char *root, char *group, bool isVersion2) {
  int quota = INT_MAX;
  while (true) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof(folder), "%s/sys/fs/cgroup%s%s", root,
                 isVersion2 ? "" : "/cpu", group) < PATH_MAX)
      quota = std::min(quota, readQuotaOfGroup(folder, isVersion2));
    char *slash = strrchr(group, '/');
    if (!slash)
      return quota;
    *slash = '\0';
  }
}

static bool listsCpu(char *controllers) {
  while (const char *name = strsep(&controllers, ","))
    if (strcmp(name, "cpu") == 0)
      return true;
  return false;
}

int readCpuQuota(const char *root) {
  int quota = INT_MAX;
  FILE *file = openIn(root, "proc/self/cgroup");
  if (!file)
    return quota;
  // Each line is "ID:CONTROLLERS:GROUP". Version 2 lists no controllers.
  char line[PATH_MAX];
  while (fgets(line, sizeof(line), file)) {
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":");
    char *group = strsep(&rest, "\n");
    if (!group)
      continue;
    bool isVersion2 = *controllers == '\0';
    if (isVersion2 || listsCpu(controllers))
      quota = std::min(quota, readQuotaOfAncestry(root, group, isVersion2));
  }
  fclose(file);
  return quota;
}

int countAvailableCpus() {
  // One cpu_set_t holds 1024 CPUs, and Linux supports up to 8192.
  cpu_set_t mask[8];
  if (sched_getaffinity(0, sizeof(mask), mask) != 0)
    return 1;
  return std::min(CPU_COUNT_S(sizeof(mask), mask), readCpuQuota());
}

void leaveCpu(int cpu) {
  cpu_set_t allowed;
  if (cpu < 0 || sched_getcpu() != cpu ||
      sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

} // namespace qopt::runtime
