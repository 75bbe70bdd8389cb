import pytest
from hypothesis import given
from hypothesis import strategies as st

from desklane.records.cells import Contract, Expectation, Result
from desklane.records.rules import (
    REFUSAL_CODES,
    conclude,
    contract_fields,
    outcome_of,
    status_fault,
)

ORACLES = ["fixture_state", "pixels", "focus", "z_order", "no_leaked_input"]
OBSERVED = ["delivered", "refused", "no_effect", "error", "not_run"]


def contract(allowed=None, oracles=("fixture_state",)):
    return Contract(
        cell_id="cell",
        platform="linux",
        display_server="x11",
        harness="app",
        toolkit="gtk3",
        action="click",
        targeting="ax",
        delivery="background",
        scope="window",
        driver_route="composite",
        expected_behavior=Expectation(
            kind="refuse" if allowed else "deliver", allowed_codes=allowed
        ),
        oracles=list(oracles),
    )


def result(declared, status, observed, code=None, passed=()):
    return Result(
        **contract_fields(declared),
        test_status=status,
        observed_behavior=observed,
        refusal_code=code,
        passed_oracles=list(passed),
    )


@pytest.mark.parametrize(
    ("allowed", "observed", "code", "passed", "outcome"),
    [
        (None, "delivered", None, ["fixture_state"], "delivered"),
        (None, "delivered", None, [], "failed"),
        (None, "refused", "background_occluded", ["fixture_state"], "failed"),
        (None, "no_effect", None, ["fixture_state"], "failed"),
        (["background_occluded"], "refused", "background_occluded", ["fixture_state"], "refused"),
        (["background_occluded"], "refused", "background_occluded", [], "failed"),
        (["background_occluded"], "refused", "background_unavailable", ["fixture_state"], "failed"),
        (["background_occluded"], "refused", None, ["fixture_state"], "failed"),
        (["background_occluded"], "delivered", None, ["fixture_state"], "failed"),
    ],
)
def test_the_table_decides_whatever_a_result_claims(allowed, observed, code, passed, outcome):
    assert outcome_of(result(contract(allowed), "pass", observed, code, passed)) == outcome


contracts = st.builds(
    contract,
    st.none() | st.lists(st.sampled_from(REFUSAL_CODES), min_size=1, unique=True),
    st.lists(st.sampled_from(ORACLES), min_size=1, unique=True),
)
observations = st.tuples(
    st.sampled_from(OBSERVED), st.sampled_from(REFUSAL_CODES), st.sets(st.sampled_from(ORACLES))
)


@given(contracts, observations)
def test_exactly_one_of_pass_and_fail_is_accepted(declared, observation):
    observed, code, passed = observation
    code = code if observed == "refused" else None
    accepted = [
        status
        for status in ("pass", "fail")
        if status_fault(result(declared, status, observed, code, passed)) is None
    ]
    assert len(accepted) == 1
    if accepted == ["pass"]:
        assert set(declared.oracles) <= passed
        assert (
            observed
            == {"deliver": "delivered", "refuse": "refused"}[declared.expected_behavior.kind]
        )


@given(contracts, observations)
def test_what_we_conclude_is_what_we_accept(declared, observation):
    observed, _, passed = observation
    assert status_fault(conclude(declared, observed, passed=passed, message="why")) is None
