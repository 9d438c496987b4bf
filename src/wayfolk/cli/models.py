"""The commands about models: what one is worth, what it has cost, and what it is asked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import (
    AsJson,
    BaseUrl,
    ModelName,
    RunFolder,
    Slots,
    Templates,
)
from wayfolk.core.errors import InputError, suggest

_GOOD_ENOUGH = 0.8
_FAMILIES = {
    "weather": "Weather moves people the right way",
    "health": "So does health",
    "news": "So does news",
    "memories": "So do verdicts on memories",
    "dominated": "It picks the plainly better option",
    "swaps": "It picks the same in either order",
    "irrelevant": "An irrelevant fact moves nothing",
}


def probe(
    model: ModelName = None,
    base_url: BaseUrl = None,
    slots: Slots = None,
    templates: Templates = None,
    prompts: Annotated[
        str, Option(metavar="KIND", help="short or full, for reading memories. auto is full on a server.")
    ] = "auto",
    as_json: AsJson = False,
) -> None:
    """Test a model in some minutes: what it supports, its speed and its judgement."""
    from wayfolk.api.probe import probe as probe_model
    from wayfolk.core.settings.models import REASONING_MODEL, Asking, addresses

    if prompts not in (kinds := ("auto", "short", "full")):
        raise InputError(f"--prompts cannot be {prompts!r}. {suggest(prompts, kinds)}")
    asking = Asking.model_validate(
        {"templates": templates, "slots": slots or Asking().slots, "prompts": prompts}
    )
    with progress_bars() as progress:
        found = probe_model(model or REASONING_MODEL, addresses(base_url or []), asking, progress)
    if as_json:
        say_json(found)
    else:
        say(*_probe_lines(found))


def ledger(run: RunFolder, as_json: AsJson = False) -> None:
    """Show what a run has spent on the model, and how often replies were repaired or given up."""
    from wayfolk.runs.run import open_run

    manifest = open_run(run).manifest
    rows = {
        purpose: usage | {"money": manifest.budget.cost_of(usage["prompt_tokens"], usage["output_tokens"])}
        for purpose, usage in (manifest.ledger | {"total": manifest.model_usage}).items()
        if usage
    }
    decisions = {name: manifest.counts.get(name, 0) for name in ("decisions", "fallback_decisions")}
    if as_json:
        say_json({"by_purpose": rows, "failures": manifest.model_failures, **decisions})
    elif not manifest.ledger:
        say(f"{run} has asked no model anything.")
    else:
        say(
            f"{manifest.versions['model']}, in {run} ({manifest.status}).",
            "",
            *_ledger_lines(rows),
            "",
            "{fallback_decisions:,} of {decisions:,} decisions fell back on the prior.".format(**decisions),
            *(f"  {count:,} tries failed: {cause}" for cause, count in manifest.model_failures.items()),
        )


def templates(out: Annotated[Path, Option(metavar="DIR", help="Where to write them.")]) -> None:
    """Write the prompt templates into a folder, to change them."""
    from wayfolk.core.files import write_text
    from wayfolk.minds.prompting import built_in_templates

    files = {out / f"{name}.toml": text for name, text in built_in_templates().items()}
    if taken := [path for path in files if path.exists()]:
        raise InputError(f"{taken[0]} exists already, and is left alone. Give another --out.")
    for path, text in files.items():
        write_text(path, text)
    say(f"Wrote {len(files)} templates. Change any, and give `wayfolk run --templates {out}`.")


def estimate_lines(found: dict[str, Any]) -> Iterator[str]:
    if not found["model"]:
        yield "The study can be run. It uses no model, so it costs nothing."
        return
    yield f"With {found['model']}, less what is cached, the study would take about:"
    yield f"  calls    {found['calls']:,}"
    yield f"  tokens   {found['prompt_tokens']:,} of prompt and {found['output_tokens']:,} of output"
    yield f"  minutes  {found['minutes']:,.1f} waiting for the model, at its {found['speed']} speed"
    money = (
        "unknown: set prompt_price and output_price in [budget]"
        if found["money"] is None
        else f"{found['money']:,.2f}"
    )
    yield f"  money    {money}"
    yield "Retries and hidden reasoning come on top."
    if found["over_budget"]:
        yield f"That is over the budget for {' and '.join(found['over_budget'])}."


def _ledger_lines(rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    heads = ("calls", "cached", "repaired", "failed", "prompt", "output", "reasoning", "seconds", "money")
    yield f"  {'':<15}" + "".join(f"{head:>10}" for head in heads)
    for purpose, row in rows.items():
        cells = (
            f"{row['calls']:,}",
            *(f"{row[f'{kind}_calls'] / max(row['calls'], 1):.1%}" for kind in heads[1:4]),
            *(f"{row[f'{kind}_tokens']:,}" for kind in heads[4:7]),
            f"{row['seconds']:,.0f}",
            "-" if row["money"] is None else f"{row['money']:,.3f}",
        )
        yield f"  {purpose:<15}" + "".join(f" {cell:>9}" for cell in cells)


def _probe_lines(found: dict[str, Any]) -> Iterator[str]:
    supports, speed, usage, directions = (
        found[part] for part in ("supports", "speed", "usage", "directions")
    )
    yield from (found["model"], "", f"  Ratings     {supports['ratings']}")
    yield f"  Structure   {supports['structure'] or 'failed'}"
    yield f"  Tools       {supports['tools'] or 'failed, or chose the wrong one'}"
    yield (
        f"  Cost        {usage['requests']:,} requests, {usage['prompt_tokens']:,} prompt and "
        f"{usage['output_tokens']:,} output tokens ({usage['reasoning_tokens']:,} of reasoning)"
    )
    rates = "".join(
        f"; {1 / speed[f'{kind}_token_s']:,.0f} {kind} tokens a second"
        for kind in ("prompt", "output")
        if speed.get(f"{kind}_token_s")
    )
    yield f"  Speed       {speed['seconds']:,.0f} s, {speed['slots']} at a time{rates}"
    yield from (f"  Failed      {count:,} tries: {cause}" for cause, count in found["failures"].items())
    yield from ("", "  On model-labelled situations:")
    yield from (
        f"  {_FAMILIES[name]:<38}{it['right']:>3} of {it['of']}" for name, it in found["scores"].items()
    )
    reading = found["reading"]
    for part, name in (("development", "Free-text memories"), ("held_out", "The same, held out")):
        right, moved, count = reading[part].values()
        yield f"  {name:<38}{right:>3} of {count}; irrelevant ones moved {moved}"
    share = directions["right"] / directions["of"]
    yield from (
        "",
        f"It gets {share:.0%} of {directions['of']} directions right, "
        f"{directions['moved']} of them clearly enough to move a run.",
        "That will do for the shared mind." if share >= _GOOD_ENOUGH else "Try a larger model.",
    )
    if reading["can_read"]:
        yield f"It can read memories, with {reading['prompts']} prompts, so it will do for guided people."
    elif reading["prompts"] == "full":
        yield "It cannot read memories with full prompts. Probe it again with --prompts short."
    else:
        yield "It cannot read memories. For guided people, set asking.verdicts = true."
    picks = [found["scores"][name] for name in ("dominated", "swaps")]
    if not supports["tools"] or any(it["right"] < _GOOD_ENOUGH * it["of"] for it in picks):
        yield "Do not rely on it for full prompts, the paper preset or the agent mind."
