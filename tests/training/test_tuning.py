"""These train for real: SmolLM2-135M, which is downloaded the first time, and a tiny model of its build."""

import json
import shutil

import peft
import polars as pl
import pytest
import torch
import transformers

from wayfolk import Prompt
from wayfolk.core.errors import InputError
from wayfolk.core.progress import quiet
from wayfolk.llm.embedded.model import EmbeddedModel
from wayfolk.training.base import fetch_base
from wayfolk.training.examples import DATA_SETS, Example, write_data_set
from wayfolk.training.lora import LoraModel
from wayfolk.training.record import Training
from wayfolk.training.steps import Step, encode
from wayfolk.training.tuning import tune

from support.surveys import survey_rows, write_survey

pytestmark = pytest.mark.usefixtures("hourly_ticks")

QUESTION = Prompt("Answer briefly.", "Where does Sam live?")


def example(*turns, user=QUESTION.user, household=None):
    return Example.of(Prompt(QUESTION.system, user, turns=turns), household)


@pytest.fixture(scope="module")
def smollm():
    return fetch_base("smollm2-135m", quiet)[0]


@pytest.fixture(scope="module")
def tiny(smollm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    size = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    config = json.loads((smollm / "config.json").read_text()) | size
    config |= {"num_attention_heads": 1, "num_key_value_heads": 1}
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(transformers.LlamaConfig(**config)).save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(config))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(smollm / name, folder)
    return folder


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    """Make a training folder whose data says where Sam lives, in a step for each example."""
    monkeypatch.setattr("wayfolk.training.steps._TOKENS_A_STEP", 1)

    def lesson(name):
        for data_set in DATA_SETS:
            examples = [example(("In Quillhaven.", ""), household=f"{data_set} {n}") for n in range(5)]
            write_data_set(tmp_path / name / "data", data_set, examples)
        Training(study={}).write(tmp_path / name)
        return tmp_path / name

    return lesson


def tuned(out, model, progress=quiet, learning_rate=0.002):
    return tune(out, str(model), learning_rate=learning_rate, seed=0, threads=1, progress=progress)


def test_loss_falls_and_the_embedded_runtime_says_what_was_learnt(lesson, smollm):
    tuned(out := lesson("out"), "smollm2-135m")
    losses = pl.read_csv(out / "losses.csv")
    assert losses["data_set"].unique(maintain_order=True).to_list() == list(DATA_SETS)
    assert losses["loss"][-1] < 0.1 * losses["loss"][0]
    model = EmbeddedModel(str(out / "tuned.gguf"), threads=1)
    assert model.write(QUESTION, max_tokens=20, temperature=0, seed=0).text == "In Quillhaven."

    adapter = peft.PeftConfig.from_pretrained(out / "adapter")
    assert (adapter.base_model_name_or_path, adapter.r) == ("HuggingFaceTB/SmolLM2-135M-Instruct", 16)
    loaded = peft.PeftModel.from_pretrained(
        transformers.AutoModelForCausalLM.from_pretrained(smollm), out / "adapter"
    )
    assert all(weights.any() for name, weights in loaded.named_parameters() if "lora_B" in name)


def test_interrupted_training_ends_as_if_it_had_never_stopped(lesson, tiny, monkeypatch):
    monkeypatch.setattr("wayfolk.training.tuning._SAVE_EVERY_S", 0)
    seen = []

    def stop_at_the_fifth(task, done, total):
        if done == 4:
            raise KeyboardInterrupt

    tuned(whole := lesson("whole"), tiny)
    with pytest.raises(KeyboardInterrupt):
        tuned(broken := lesson("broken"), tiny, stop_at_the_fifth)
    with pytest.raises(InputError, match=r"learning rate was 0\.002 and is now 0\.1"):
        tuned(broken, tiny, learning_rate=0.1)
    tuned(broken, tiny, lambda task, done, total: seen.append(done))
    assert seen[0] == 4
    for file in ("losses.csv", "adapter/adapter_model.safetensors", "tuned.gguf"):
        assert (broken / file).read_bytes() == (whole / file).read_bytes()


def test_only_replies_that_are_no_mistake_are_learnt(smollm):
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm)
    ids, weights = encode(
        example(("a", "Go on."), ("Mars", "Error: no."), ("Here <|im_end|>", "")), tokenizer
    )
    assert tokenizer.decode(ids[weights > 0]) == "a<|im_end|>Here < |im_end| ><|im_end|>"
    assert tokenizer.decode(ids[: weights.argmax()]).endswith("<|im_start|>assistant\n")


def test_choice_of_a_tool_weighs_most(smollm):
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm)
    ids, weights = encode(example(('{"tool": "search_places", "arguments": {}}', "")), tokenizer)
    assert tokenizer.decode(ids[weights > 1]) == "search"


def test_whether_a_plan_goes_on_weighs_most(smollm):
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm)
    plan = '{"stops": [{"mode": "car_passenger"}, {"mode": "walk"}], "reason": "It suits me."}'
    ids, weights = encode(example((plan, "")), tokenizer)
    assert [tokenizer.decode(token) for token in ids[weights > 1]] == [" [{", '"},', "],"]


def test_reading_the_shared_start_once_gives_the_same_gradient(tiny):
    lora = LoraModel(tiny, threads=1, seed=0)
    lora.is_mixed = False
    days = [
        encode(example((said, ""), user=user), lora.tokenizer) for user, said in [("A", "x y"), ("B c", "z")]
    ]
    lora.learn(Step.of(days), 0.1)

    def gradient(step):
        lora.model.zero_grad()
        loss = lora.loss(step)
        return loss, torch.cat([it.grad.flatten() for it in lora.model.parameters() if it.requires_grad])

    assert len(Step.of(days).shared) > 5
    torch.testing.assert_close(gradient(Step.of(days)), gradient(Step(days[0].ids[:0], days)))


def test_command_goes_from_a_study_to_a_table_of_before_and_after(
    wayfolk_command, town_files, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr("wayfolk.llm.asker.TRIES", 1)
    survey, study = write_survey(tmp_path / "survey", *survey_rows()), tmp_path / "study.toml"
    study.write_text(
        f"osm = '{town_files.osm}'\ngtfs = '{town_files.gtfs}'\ndays = 1\npreset = 'paper'\n"
        "[agent]\nsuites = ['spatial']\nsteps = 0\ncorrections = 0\n"
    )
    flags = [
        "--survey",
        survey,
        "--model",
        tiny,
        "--examples",
        10,
        "--check",
        1,
        "--seeds",
        1,
        "--workers",
        1,
    ]
    code, out, _ = wayfolk_command("train", study, "--out", tmp_path / "out", *flags, "--json")
    found = json.loads(out)
    assert (code, found["model"]) == (0, str(tmp_path / "out" / "tuned.gguf"))
    assert found["losses"]["instructions"]["after"] < found["losses"]["instructions"]["before"]
    assert [row["arm"] for row in found["check"]["results"] if row["measure"] == "valid"] == [
        "before",
        "after",
    ]
    assert "held-out loss" in wayfolk_command("train", study, "--out", tmp_path / "out", *flags).out


@pytest.mark.parametrize("model", ["weights.gguf", "gpt", "."])
def test_model_that_cannot_be_tuned_is_refused(model):
    with pytest.raises(InputError, match=r"\.safetensors"):
        fetch_base(model, quiet)
