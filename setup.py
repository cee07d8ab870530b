"""Finding the packages. All else about the build is in pyproject.toml.

The four top-level folders install under `landed`, which setuptools cannot discover.
"""

from setuptools import find_packages, setup

FOLDERS = ("verify", "orchestrator", "hooks", "cli")

setup(
    package_dir={"landed": "entry", **{f"landed.{name}": name for name in FOLDERS}},
    packages=[
        "landed",
        *(f"landed.{name}" for name in FOLDERS),
        *(f"landed.{name}.{sub}" for name in FOLDERS for sub in find_packages(name)),
    ],
)
