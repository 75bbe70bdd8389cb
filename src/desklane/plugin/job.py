"""What the pipeline and a lane's pytest tell each other, through files."""

from msgspec import Struct

from desklane.records.cells import Case


class PlannedCell(Struct, kw_only=True):
    node_id: str
    apps: list[str]
    size: tuple[int, int]
    case: Case


class Collection(Struct, kw_only=True):
    """What pytest found. A mistake is the author's wrong usage; a failure is anything else."""

    cells: list[PlannedCell] = []
    mistakes: list[str] = []
    failures: list[str] = []


class Job(Struct, kw_only=True):
    """Either collect into `collection_file`, or run `cells` into `bundle`."""

    project_root: str
    timeout: float
    # Where each process lists the secrets that it learns of, as lines of JSON.
    secrets_file: str
    collection_file: str = ""
    bundle: str = ""
    cells: list[PlannedCell] = []
