from pathlib import Path

import click

from ...pipeline.errors import SetupError
from ..main import say

TEMPLATE = Path(__file__).parents[1] / "template.toml"


@click.command()
@click.argument("file", default="roadpulse.toml", type=click.Path(dir_okay=False, allow_dash=True))
def init(file: str) -> None:
    """Write a roadpulse.toml to start from, with every setting explained. - prints it."""
    try:
        with click.open_file(file, "wb" if file == "-" else "xb") as output:
            output.write(TEMPLATE.read_bytes())
    except FileExistsError:
        raise SetupError(f"{file} is there already. Edit it, or name another file.") from None
    if file != "-":
        say(f"Wrote {file}. Set its region and what to follow, then start `roadpulse run`.")
