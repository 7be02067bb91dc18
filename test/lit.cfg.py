import importlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import lit.util

source = Path(config.qopt_source_dir)
build = Path(config.qopt_binary_dir)

sys.dont_write_bytecode = True
sys.path.append(str(source / "test" / "Support"))
lit_format = importlib.import_module("lit_format")

config.name = "qopt"
config.test_format = lit_format.SkipAwareTest(execute_external=False)
config.suffixes = [".mlir", ".py", ".test"]
config.excludes = ["Inputs", "Support", "fuzz", "unit", "lit.cfg.py"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")

config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["PYTHONPATH"] = str(source / "test" / "Support")
config.environment["QOPT_BUILD_DIR"] = str(build)
config.environment["CMAKE_GENERATOR"] = "Ninja"
config.environment["QOPT_LIBRARY_RUNNERS"] = str(build / "test")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

config.substitutions += [
    ("%python-package", str(build / "python")),
    ("%python", config.python),
    ("%root", str(source)),
    ("%build", str(build)),
    ("%llvm-libs", config.llvm_library_dir),
    ("%fashion", str(source / "examples" / "fashion")),
]

config.available_features.add(platform.machine())
if lit.util.pythonize_bool(config.qopt_installs):
    config.available_features.add("install")
for program in "chromium", "clang++-22", "dpkg-shlibdeps", "g++", "groff":
    if shutil.which(program):
        config.available_features.add(program)
if shutil.which("qemu-x86_64"):
    config.available_features.add("qemu")
if subprocess.run([config.python, "-c", "import onnx"], capture_output=True).returncode == 0:
    config.available_features.add("onnx")
if (build / "python" / "qopt" / "bin" / "qopt").exists():
    config.available_features.add("python-package")
