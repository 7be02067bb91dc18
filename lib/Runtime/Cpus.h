// How many CPUs this process may use.

#ifndef QOPT_RUNTIME_CPUS_H
#define QOPT_RUNTIME_CPUS_H

namespace qopt::runtime {

/// The CPUs in the affinity mask, or the cgroup quota if that is lower.
int countAvailableCpus();

/// The tightest CPU quota of this process's cgroups and their ancestors,
/// rounded up, or INT_MAX. `root` is put before "/proc" and "/sys".
int readCpuQuota(const char *root = "");

/// Moves the calling thread to another of its CPUs, if it has one and is on
/// `cpu`. It is not pinned there.
void leaveCpu(int cpu);

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_CPUS_H
