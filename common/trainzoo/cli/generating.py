"""The flags that `chat` and `predict` share for a chat model."""

from trainzoo.cli.parser import Parser
from trainzoo.workflows.generating import SAMPLING


def add_generation_flags(parser: Parser) -> None:
    parser.add_argument("--system", metavar="TEXT", help="the system message of a chat that has none")
    parser.add_argument("--think", action="store_true", help="turn the chat template's thinking mode on")
    for name, (parse, about) in SAMPLING.items():
        parser.add_checked(parse, "--" + name.replace("_", "-"), metavar="N", help=about)
