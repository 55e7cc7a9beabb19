"""Packs one Python package as a wheel. Usage: PACKAGE_DIR PROJECT VERSION OUTPUT_DIR [REQUIRED_PROJECT...]"""

import sys
from pathlib import Path

from wheel_writer import PLAIN_FILE, write_wheel


def main(package_dir, project, version, output_dir, *required):
    package = Path(package_dir)
    stem = f"{project.replace('-', '_')}-{version}"
    texts = {str(path.relative_to(package.parent)): path.read_text() for path in sorted(package.rglob("*.py"))}
    texts[f"{package.name}/_version.py"] = f"__version__ = {version!r}\n"
    texts[f"{stem}.dist-info/METADATA"] = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
    texts[f"{stem}.dist-info/METADATA"] += "".join(f"Requires-Dist: {name}=={version}\n" for name in required)
    texts[f"{stem}.dist-info/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files = [(name, text.encode(), PLAIN_FILE) for name, text in texts.items()]
    write_wheel(Path(output_dir, f"{stem}-py3-none-any.whl"), files)


main(*sys.argv[1:])
