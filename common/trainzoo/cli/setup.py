"""trainzoo setup"""

from __future__ import annotations

from pathlib import Path

from trainzoo.cli.parser import Parser
from trainzoo.settings import FRAMEWORKS, checked, parse_framework
from trainzoo.workflows import setup


def main(argv: list[str]) -> int:
    parser = Parser("trainzoo setup", "Install now what a first run would install.")
    parser.add_argument("-f", "--framework", default="pytorch", help="one or several, with commas, or all")
    parser.add_argument("--device", help="cpu or cuda, where the machine's own is not the one to install for")
    offline = parser.add_mutually_exclusive_group()
    offline.add_argument("--download", metavar="DIR", type=Path, help="only fetch the wheels, into DIR")
    offline.add_argument("--wheelhouse", metavar="DIR", type=Path, help="install from DIR, with no network")
    arguments = parser.parse(argv)
    words = FRAMEWORKS if arguments.framework == "all" else arguments.framework.replace(",", " ").split()
    chosen = [checked(parse_framework, word, "--framework") for word in words]
    if arguments.download:
        setup.download(chosen, arguments.device, arguments.download)
        print(f"Copy {arguments.download} to the offline machine, and there run:")
        print(f"  trainzoo setup -f {','.join(chosen)} --wheelhouse {arguments.download.name}")
        return 0
    for name, python in setup.install(chosen, arguments.device, arguments.wheelhouse).items():
        print(f"{name}: {python}")
    return 0
