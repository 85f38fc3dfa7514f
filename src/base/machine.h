// What Linux says about this process's memory and CPUs.
#pragma once

#include <stddef.h>

// The machine's memory, or the tightest limit of a cgroup that the process is in. /proc and /sys
// are looked for under `root`, which is "" outside tests.
size_t machine_memory(const char *root);
// The CPUs that it may run on, or the tightest quota of its cgroups, rounded up.
size_t machine_cpus(const char *root);
size_t machine_resident_memory(void);
