import click

from ...desk.rules import DEFAULT_RULES


@click.command()
def rules() -> None:
    """Print the default rules. Save them to a file, change them, and name it in --rules."""
    click.echo(DEFAULT_RULES, nl=False)
