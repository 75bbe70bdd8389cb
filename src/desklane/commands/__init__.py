"""What each task takes and calls. The pipeline is imported inside, so that --help stays quick."""

from desklane.commands.adopting import init, inspect, repro
from desklane.commands.judging import report, results, serve, upload, validate
from desklane.commands.running import build, e2e, lane, matrix, preflight, resolve
from desklane.commands.vision import judge

COMMANDS = {
    command.body.__name__: command
    for command in (
        *(e2e, lane, init, inspect, repro, resolve, matrix, build, preflight),
        *(validate, report, judge, results, serve, upload),
    )
}
