"""The tasks and their flags. Each imports its stage late, so that --help stays quick."""

from desklane.cli.authoring_commands import init, inspect, repro
from desklane.cli.report_commands import judge, report, results, serve, upload, validate
from desklane.cli.run_commands import build, e2e, lane, matrix, preflight, resolve

COMMANDS = {
    command.body.__name__: command
    for command in (
        *(e2e, lane, init, inspect, repro, resolve, matrix, build, preflight),
        *(validate, report, judge, results, serve, upload),
    )
}
