"""What a run counts in each day's tables, so that nothing goes unnoticed."""

import polars as pl

_IS_PLAN, _IS_SUBMISSION = pl.col("kind") == "plan", pl.col("tool") == "submit_plan"
_IS_CALL, _IS_ACCEPTED = (
    ~_IS_SUBMISSION & (pl.col("tool") != "think"),
    _IS_SUBMISSION & (pl.col("result") == "Accepted."),
)
IS_REASONED = pl.col("thoughts").list.len() > 0
IS_CHANGED = pl.col("chosen_index") != pl.col("unshifted_index")
_COUNTS: dict[str, dict[str, pl.Expr]] = {
    "activities": {
        "person_days": pl.col("person_id").n_unique(),
        "found_closed": pl.col("found_closed").sum(),
        "trips_beyond": ((pl.col("outside") | pl.col("outside").shift()) & (pl.col("seq") > 0)).sum(),
        "nights_away": ((pl.col("activity") != "home") & (pl.col("seq") == 0)).sum(),
    },
    "trips": {
        "trips": pl.len(),
        "outside_trips": (pl.col("outside_m") > 0).sum(),
        "transit_trips": (pl.col("mode") == "transit").sum(),
        "outside_transit_trips": ((pl.col("mode") == "transit") & (pl.col("outside_m") > 0)).sum(),
        "metres": pl.col("distance_m").sum(),
        "outside_metres": pl.col("outside_m").sum(),
        **{mishap: pl.col(mishap).sum() for mishap in ("missed", "cancelled", "refused")},
        "cut_trips": pl.col("cut").sum(),
        "fallback_trips": (pl.col("decided_by") == "fallback").sum(),
    },
    "faults": {
        "dropped_on_the_way": (pl.col("repair") == "dropped_on_the_way").sum(),
        "repaired_days": pl.col("person_id").filter(pl.col("repair") != "dropped_on_the_way").n_unique(),
        "invalid_days": pl.col("person_id").filter(pl.col("repair").is_null()).n_unique(),
    },
    "decisions": {
        "decisions": pl.len(),
        "fallback_decisions": (pl.col("decided_by") == "fallback").sum(),
        "plans": _IS_PLAN.sum(),
        "plans_failed": (_IS_PLAN & (pl.col("decided_by") == "fallback")).sum(),
        "reasoned": IS_REASONED.sum(),
        "changed_by_reasoning": (IS_REASONED & IS_CHANGED).sum(),
        "reasons": pl.col("reason").count(),
        "reasons_by_code": (pl.col("reason_by") == "code").sum(),
    },
    "tool_calls": {
        "plans_accepted": _IS_ACCEPTED.sum(),
        "plans_corrected": (_IS_ACCEPTED & (_IS_SUBMISSION.sum().over("person_id") > 1)).sum(),
        "tool_calls": _IS_CALL.sum(),
        "tool_errors": (_IS_CALL & pl.col("result").str.starts_with("Error")).sum(),
    },
    "memories": {"rejected_reflections": (pl.col("kind") == "rejected").sum()},
    "meetings": {"meetings": (pl.col("together_s") > 0).sum()},
}


def counts_in(name: str, table: pl.LazyFrame) -> dict[str, int]:
    if name not in _COUNTS:
        return {}
    return table.select(**_COUNTS[name]).cast(pl.Int64).collect().row(0, named=True)
