"""Run the command line in this process."""

import json
import shlex

from typer.testing import CliRunner

from declarative_learn.cli import app


def run(command, code=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def facts(command, code=0):
    return json.loads(run(f"{command} --json", code).stdout)
