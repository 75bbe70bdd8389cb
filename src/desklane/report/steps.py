"""What the reports say of plain-language steps."""

from collections import Counter
from collections.abc import Iterator

from desklane.records.attempts import all_steps
from desklane.records.steps import Step, StepCache
from desklane.report.markdown.markup import Section, code, row, table_head
from desklane.text import counted
from desklane.validation.merge import Run


def how_it_ran(cache: StepCache | None) -> str:
    if not cache:
        return "cache off"
    replayed = f"{cache.replayed_actions} of {cache.total_actions} replayed"
    details = filter(None, [cache.reason, cache.total_actions and replayed])
    return f"{cache.mode} ({', '.join(map(str, details))})"


def outcome_in_words(cache: StepCache | None) -> str:
    if not (cache and cache.outcome):
        return "none"
    return f"{cache.outcome} ({cache.outcome_reason})" if cache.outcome_reason else cache.outcome


def step_properties(steps: list[Step] | None) -> dict[str, str]:
    """For a test case in junit.xml."""
    return {
        f"step_{number}": f"{step.instruction}: {how_it_ran(step.cache)}; "
        f"outcome: {outcome_in_words(step.cache)}; model calls saved: {step.model_calls_saved}"
        for number, step in enumerate(steps or [], start=1)
    }


def _steps(run: Run) -> Iterator[tuple[str, str, Step]]:
    for bundle in run.bundles:
        for result in bundle.results:
            yield from ((bundle.name, result.cell_id, step) for step in all_steps(result))


def steps_line(run: Run) -> str | None:
    """Over every attempt; None for a run that has no step."""
    if not (steps := [step for *_, step in _steps(run)]):
        return None
    caches = [step.cache for step in steps if step.cache]
    replayed = sum(cache.mode == "self-finalized" for cache in caches)
    outcomes = Counter(cache.outcome for cache in caches if cache.outcome)
    fates = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())[::-1])
    made, saved = (sum(s.model_calls for s in steps), sum(s.model_calls_saved for s in steps))
    return (
        f"{counted(len(steps), 'step')}, {replayed} replayed whole; "
        f"recordings: {fates or 'untouched'}; {counted(made, 'model call')} made, {saved} saved"
    )


def steps_section(run: Run) -> Section:
    order = {"evicted": 0, "written": 1}
    found = sorted(
        _steps(run), key=lambda it: order.get(str(it[2].cache and it[2].cache.outcome), 2)
    )
    items = [
        row(
            *map(code, (lane, cell_id, step.instruction, step.status)),
            how_it_ran(step.cache),
            outcome_in_words(step.cache),
            f"{step.model_calls} made, {step.model_calls_saved} saved",
        )
        for lane, cell_id, step in found
    ]
    head = table_head(["Lane", "Cell", "Step", "Status", "Replay", "Outcome", "Model calls"])
    return Section(f"## Steps\n\n{steps_line(run)}.\n\n{head}", items)
