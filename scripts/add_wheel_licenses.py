"""Adds to an unpacked wheel the licences of all that it holds. scripts/build-wheel runs it.

Usage: add_wheel_licenses.py WHEEL CONDA_PREFIX DEBIAN_SOURCES
It fails on a library of unknown origin, or one under the GPL.
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

# What is compiled in leaves no file in the wheel to find it by.
COMPILED_IN_FROM_CONDA = [
    "cli11",
    "dlpack",
    "eigen",
    "libabseil-static",
    "nlohmann_json",
    "xxhash",
]
COMPILED_IN_FROM_DEBIAN = ["highway", "sentencepiece"]
DEBIAN_LICENSES = {
    "highway": "Apache-2.0",
    "libcsv": "LGPL-2.1-or-later",
    "libsoxr": "LGPL-2.1-or-later",
    "libzip": "BSD-3-Clause",
    "sentencepiece": "Apache-2.0 AND BSD-3-Clause AND MIT",
}
PREFACE = """\
This wheel holds the software below. Each one's licence is in the folder of its name.
The shared libraries are in shapeline.libs/, where you may replace them with builds of your own.
It is based in part on the work of the Independent JPEG Group.
"""


@dataclass
class Component:
    name: str
    version: str
    license: str
    source: str
    texts: dict[str, bytes]


def read_files(folder: Path, *patterns: str) -> dict[str, bytes]:
    paths = (
        path for pattern in patterns for path in folder.glob(pattern) if path.is_file()
    )
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


class CondaPrefix:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        records = (
            json.loads(path.read_bytes()) for path in folder.glob("conda-meta/*.json")
        )
        self.records = {record["name"]: record for record in records}

    def owner(self, library: str) -> str:
        for name, record in self.records.items():
            if f"lib/{library}" in record["files"]:
                return str(name)
        sys.exit(
            f"The wheel holds {library}, which is from no package in {self.folder}."
        )

    def component(self, name: str) -> Component:
        record = self.records[name]
        info = Path(record["extracted_package_dir"]) / "info"
        source = f"the recipe and patches in conda-forge's package {record['fn']}"
        recipes = read_files(info / "recipe", "meta.yaml", "rendered_recipe.yaml")
        if url := re.search(rb"\burl:[\s-]+(\w+://\S+)", b"".join(recipes.values())):
            source = f"{url[1].decode()}, with {source}"
        texts = read_files(info / "licenses", "**/*")
        return Component(name, record["version"], record["license"], source, texts)

    def cxx_library(self) -> Component:
        component = self.component("libstdcxx-devel_linux-64")
        component.name = "libstdc++"
        component.texts = read_files(self.folder / "share/licenses/libstdc++", "*")
        component.texts |= read_files(Path("/usr/share/common-licenses"), "GPL-3")
        return component


def debian_component(folder: Path) -> Component:
    changelog = folder / "debian/changelog"
    version = output_of(
        "dpkg-parsechangelog", "--file", changelog, "--show-field", "Version"
    )
    source = (
        f"`apt-get source {folder.name}={version}` on {output_of('lsb_release', '-ds')}"
    )
    texts = read_files(folder, "debian/copyright", "COPYING.L*", "**/LICEN[CS]E")
    return Component(folder.name, version, DEBIAN_LICENSES[folder.name], source, texts)


def random123() -> Component:
    package = "librandom123-dev"
    version = output_of("dpkg-query", "--show", "--showformat=${Version}", package)
    texts = read_files(Path("/usr/share/doc") / package, "copyright")
    return Component(
        "Random123", version, "BSD-3-Clause", f"the package {package}", texts
    )


def nanobind() -> Component:
    package = metadata.distribution("nanobind")
    files = {file.name: file for file in package.files or []}
    # It holds robin-map, whose licence is only at the top of its headers.
    texts = {
        "LICENSE": files["LICENSE"].read_binary(),
        "LICENSE.robin-map": files["robin_map.h"]
        .read_binary()
        .partition(b"#ifndef")[0],
    }
    return Component("nanobind", package.version, "BSD-3-Clause AND MIT", "PyPI", texts)


def components_of(wheel: Path, conda: CondaPrefix, sources: Path) -> list[Component]:
    from_conda, from_debian = set(COMPILED_IN_FROM_CONDA), set(COMPILED_IN_FROM_DEBIAN)
    for path in (wheel / "shapeline.libs").iterdir():
        library = re.sub(
            r"-[0-9a-f]{8}(?=\.)", "", path.name
        )  # auditwheel adds a hash.
        if (stem := library.partition(".")[0]) in DEBIAN_LICENSES:
            from_debian.add(stem)
        else:
            from_conda.add(conda.owner(library))
    components = [conda.component(name) for name in from_conda]
    components += [debian_component(sources / name) for name in from_debian]
    for component in components:
        if re.search(r"(?<!L)GPL", component.license):
            sys.exit(
                f"The wheel holds {component.name}, which is under {component.license}."
            )
    # GCC's runtime exception lets a program of any licence link its C++ library.
    components += [conda.cxx_library(), random123(), nanobind()]
    return sorted(components, key=lambda component: component.name.lower())


def main() -> None:
    wheel, prefix, sources = map(Path, sys.argv[1:])
    (info,) = wheel.glob("*.dist-info")
    folder = info / "licenses/bundled"
    notice = PREFACE
    for component in components_of(wheel, CondaPrefix(prefix), sources):
        if not component.texts:
            sys.exit(f"Found no text of the licence of {component.name}.")
        for name, text in component.texts.items():
            path = folder / component.name / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
        notice += f"\n{component.name} {component.version}\n"
        notice += f"  Licence: {component.license}\n  Source: {component.source}\n"
    (folder / "NOTICE").write_text(notice)


if __name__ == "__main__":
    main()
