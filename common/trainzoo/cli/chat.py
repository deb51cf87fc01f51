"""trainzoo chat"""

from __future__ import annotations

from trainzoo.cli.generating import add_generation_flags
from trainzoo.cli.parser import Parser
from trainzoo.workflows.generating import asked_for
from trainzoo.workflows.trained import chat, open_trained


def main(argv: list[str]) -> int:
    about = "Talk to a tuned language model. /clear forgets the chat, and Ctrl-D ends it."
    parser = Parser("trainzoo chat", about)
    parser.add_job()
    parser.add_argument("--prompt", metavar="TEXT", help="answer this, and end")
    add_generation_flags(parser)
    arguments = parser.parse(argv)
    options = {"prompt": arguments.prompt, **asked_for(vars(arguments))}
    chat(open_trained(arguments.job), options, arguments.framework, arguments.device)
    return 0
