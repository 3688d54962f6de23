"""Copy the pinned browser libraries into the static folder. Only this script needs npm.

Usage: python platform/deploy/vendor.py [ICON ...], where each ICON is a Tabler icon to add to those already there.
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

CORE = "@tabler/core@1.7.4"
ICONS = "@tabler/icons@3.57.0"
CHARTS = "uplot@1.6.32"
CHART_FILES = ["dist/uPlot.iife.min.js", "dist/uPlot.min.css", "LICENSE"]
VENDOR = Path(__file__).resolve().parents[1] / "reins/site/static/vendor"


def fetch(package: str, paths: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True)  # noqa: S603, S607
        with tarfile.open(next(Path(folder).iterdir())) as archive:
            wanted = {f"package/{path}" for path in paths}
            found = {
                entry.name.removeprefix("package/"): file.read().decode()
                for entry in archive
                if entry.name in wanted and (file := archive.extractfile(entry))
            }
    if missing := [path for path in paths if path not in found]:
        sys.exit(f"{package} has no {', '.join(missing)}")
    return [found[path] for path in paths]


def write(path: str, text: str) -> None:
    (VENDOR / path).parent.mkdir(parents=True, exist_ok=True)
    (VENDOR / path).write_text(text, encoding="utf-8")


def main(more_icons: list[str]) -> None:
    index = VENDOR / "tabler-icons/icons.json"
    names = sorted({*more_icons, *(json.loads(index.read_text()) if index.exists() else ())})
    licence, *drawings = fetch(ICONS, ["LICENSE", *(f"icons/outline/{name}.svg" for name in names)])
    shapes = ["".join(re.findall(r'<(?!svg|/|path stroke="none")[^>]+>', drawing)) for drawing in drawings]
    write("tabler-icons/icons.json", json.dumps(dict(zip(names, shapes, strict=True)), indent=0) + "\n")
    write("tabler-icons/LICENSE", licence)

    css, script = fetch(CORE, ["dist/css/tabler.min.css", "dist/js/tabler.min.js"])
    for name, text in (("tabler.min.css", css), ("tabler.min.js", script)):
        write(f"tabler/{name}", re.sub(r"/[*/]# sourceMappingURL=.*", "", text))
    # The package names the MIT licence and its holders in a banner, but has no licence file.
    holders = "\n".join(re.findall(r"Copyright .*", css[:500]))
    write("tabler/LICENSE", re.sub(r"Copyright \(c\).*", holders, licence, count=1))

    for path, text in zip(CHART_FILES, fetch(CHARTS, CHART_FILES), strict=True):
        write(f"uplot/{Path(path).name}", text)


if __name__ == "__main__":
    main(sys.argv[1:])
