import click

from ...desk.rules import DEFAULT_RULES


@click.command()
def rules() -> None:
    """Print the default rules. Their first lines say how to change them in a file for --rules."""
    click.echo(DEFAULT_RULES, nl=False)
