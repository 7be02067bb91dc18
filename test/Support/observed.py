"""Models that only observe their input, for the tests of calibration."""

import harness as h
import numpy as np
from graphs import tensor


def model(specs, shape):
    """Shows the input `x` to one observer for each of the plain specs."""
    type_, numbers = tensor(shape), range(len(specs))
    types = ", ".join([type_] * len(specs))
    lines = [f"qopt.observer @obs{n} #qopt.spec<{specs[n]}>" for n in numbers]
    lines.append(f'func.func @main(%x: {type_} {{qopt.name = "x"}}) -> ({types}) {{')
    lines += [f"  %{n} = qopt.observe %x, @obs{n} : {type_}" for n in numbers]
    lines.append(f"  return {', '.join(f'%{n}' for n in numbers)} : {types}")
    return "\n".join([*lines, "}\n"])


def folder(*arrays):
    """A folder with one file for each array, in order."""
    path = h.fresh_path("")
    path.mkdir()
    for number, array in enumerate(arrays):
        np.save(path / f"{number}.npy", array)
    return path


def calibrate(observed, data=None, status=0, **options):
    """Runs the calibrate pass, and gives the finished process."""
    if data is not None:
        options["data"] = h.data_file(data)
    listed = " ".join(f"{key.replace('_', '-')}={value}" for key, value in options.items())
    return h.qopt(h.model_file(observed), f"--qopt-calibrate={listed}", status=status)
