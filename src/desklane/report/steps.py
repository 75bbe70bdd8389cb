"""What the reports say of plain-language steps."""

from collections import Counter
from collections.abc import Iterator

from desklane.records.cells import Step, StepCache
from desklane.records.rules import all_steps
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
    """Return the steps as properties of a test case in junit.xml."""
    return {
        f"step_{number}": f"{step.instruction}: {how_it_ran(step.cache)}; "
        f"outcome: {outcome_in_words(step.cache)}; model calls saved: {step.model_calls_saved}"
        for number, step in enumerate(steps or [], start=1)
    }


def steps_of(run: Run) -> Iterator[tuple[str, str, Step]]:
    for bundle in run.bundles:
        for result in bundle.results:
            yield from ((bundle.name, result.cell_id, step) for step in all_steps(result))


def steps_line(run: Run) -> str | None:
    """Sum up the steps of every attempt, or return None for a run without steps."""
    if not (steps := [step for *_, step in steps_of(run)]):
        return None
    caches = [step.cache for step in steps if step.cache]
    replayed = sum(cache.mode == "self-finalized" for cache in caches)
    outcomes = Counter(cache.outcome for cache in caches if cache.outcome)
    totals = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())[::-1])
    made, saved = (sum(s.model_calls for s in steps), sum(s.model_calls_saved for s in steps))
    return (
        f"{counted(len(steps), 'step')}, {replayed} replayed whole; "
        f"recordings: {totals or 'untouched'}; {counted(made, 'model call')} made, {saved} saved"
    )
