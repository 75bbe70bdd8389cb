"""Which programs of services, and of lanes with a command, are missing."""

from collections.abc import Iterable, Iterator

from desklane.config.model import LaneConfig, Project, ServiceConfig, locate
from desklane.system.programs import Missing


def missing_for_services(
    project: Project, names: Iterable[str], *, built: bool
) -> Iterator[Missing]:
    for name in names:
        service = project.services[name]
        for key in ("command", "ready_command"):
            if command := getattr(service, key):
                yield from _missing(project, service, command[0], f"services.{name}.{key}", built)


def missing_for_lanes(project: Project, names: Iterable[str], *, built: bool) -> Iterator[Missing]:
    for name in names:
        lane = project.lanes[name]
        yield from _missing(project, lane, lane.command[0], f"lanes.{name}.command", built)


def _missing(
    project: Project, owner: ServiceConfig | LaneConfig, program: str, key: str, built: bool
) -> Iterator[Missing]:
    """Until the builds have run, a file of the project isn't missing."""
    folder, is_path = project.root / owner.cwd, "/" in program
    if (is_path and not built) or locate(program, folder, owner.env):
        return
    if (local := folder / program).is_file():
        fix = f"chmod +x {local}" if is_path else f'write "./{program}"'
    elif " " in program and locate(program.split()[0], folder, owner.env):
        fix = f"make each word of {key} an item of its own"
    else:
        fix = f"correct {key}: there is no {local}" if is_path else ""
    yield Missing(program, key, fix)
