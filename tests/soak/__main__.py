import shutil
import signal
import sys
import tempfile
from pathlib import Path

import click

from tests.soak.guards import GUARDS
from tests.soak.harness import Options, soak

SIZES = {"postgresql": 1000, "sqlite": 400}


@click.command()
@click.option("--database", type=click.Choice(list(SIZES)), help="Only this one.")
@click.option("--publications", type=click.IntRange(1, 50_000), help="[default: 1000 on PostgreSQL, 400 on SQLite]")
@click.option("--seed", default=1, show_default=True)
@click.option("--without", type=click.Choice(list(GUARDS)), help="Take this guard out; the soak should then fail.")
def main(database, publications, seed, without):
    """Run 3 schedulers and 4 workers against the sandbox under random faults, and judge what was published."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes and server are stopped too
    passed = True
    for name in [database] if database else SIZES:
        folder = Path(tempfile.mkdtemp(prefix="slotcast-soak-"))
        click.echo(f"{name}, seed {seed}" + (f", without the {without}" if without else ""))
        verdict = soak(Options(name, publications or SIZES[name], seed, without=without), folder, click.echo)
        click.echo(verdict)
        if verdict.passed:
            shutil.rmtree(folder)
        else:
            passed = False
            click.echo(f"The logs are in {folder}.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
