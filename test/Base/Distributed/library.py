# RUN: %python %s %build/test/unit/bin/DistributedTest
"""The communicator's unit tests hold on several ranks."""

import sys

import mpi

for ranks in 2, 3:
    job = mpi.run_each(*[[sys.argv[1], "--gtest_brief=1"]] * ranks)
    assert job.stdout.count("PASSED") == ranks, job.stdout
