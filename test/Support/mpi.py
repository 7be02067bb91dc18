"""Starts jobs under a real mpirun, on this machine alone."""

import subprocess

OPTIONS = [
    *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    # Containers may forbid one process to read another's memory.
    *("--mca", "btl_vader_single_copy_mechanism", "none"),
    # Otherwise mpirun idles for seconds when it ends a job that failed.
    *("--mca", "odls_base_sigkill_timeout", "0"),
]
# Far beyond what any job needs: it only turns a hang into a failure.
SECONDS = 300


def command_line(*commands):
    """Runs one command on each rank."""
    words = [word for command in commands for word in (":", "-n", "1", *map(str, command))]
    return ["mpirun", "--timeout", str(SECONDS), *OPTIONS, *words[1:]]


def run_each(*commands, status=0):
    """Checks the job's exit status, and returns the finished mpirun."""
    line = command_line(*commands)
    job = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert job.returncode == status, (
        f"{' '.join(line)}\nexited with {job.returncode}, not {status}:\n{job.stdout}{job.stderr}"
    )
    return job


def qopt(ranks, *arguments, status=0):
    return run_each(*[["qopt", *arguments]] * ranks, status=status)
