"""Which lanes a run must hold, and on which systems."""

from desklane.config.model import Project
from desklane.config.platforms import PLATFORM
from desklane.errors import UsageError
from desklane.records.run import RunPlan


def plan_of(project: Project) -> RunPlan:
    named = {name: lane.platforms for name, lane in project.lanes.items() if lane.platforms}
    return RunPlan(name=project.name, lanes=list(project.lanes), platforms=named or None)


def lanes_here(project: Project) -> list[str]:
    if lanes := [name for name, lane in project.lanes.items() if lane.runs_here]:
        return lanes
    raise UsageError(f'no lane runs on {PLATFORM}; add "{PLATFORM}" to the platforms of one')


def require_here(project: Project, name: str) -> None:
    if not (lane := project.lane(name)).runs_here:
        raise UsageError(
            f'lane "{name}" runs on {" and ".join(lane.platforms)}, and this is {PLATFORM}; '
            f"see lanes.{name}.platforms"
        )
