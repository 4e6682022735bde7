"""`myra-voice bench`."""

import contextlib
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from myra_cli import extras, profiles
from myra_cli.output import err, one_line, out
from myra_cli.profiles import Profile, ProfileOption
from myra_cli.remote import DEFAULT_URL, DataDir, Token, Url, connect
from myra_client import MyraError
from myra_service.errors import SetupError

if TYPE_CHECKING:
    from myra_bench.suite import Suite, Target

_PACES = ("standard", "eager")
_PEER_RUNS = ("installed", "greedy")
# The gateway's default window and capacity.
_FULL_HISTORY = 20
_MOST_CALLERS = 256
# Enough for a leak to show above the allocator's noise.
_CONVERSATIONS = 200
_GATEWAY_S = 60
# About what the protocol's own implementation gives one caller.
_TARGET_P95_MS = 4000

Folder = Annotated[Path | None, typer.Argument(help="Holds a manifest.jsonl. Default: synthesised requests.")]
Limit = Annotated[int | None, Option(min=1, help="Only the first so many recordings of each kind.")]
Json = Annotated[Path | None, Option("--json", help="Write every figure and trial to this file.")]
Html = Annotated[Path | None, Option("--html", help="Write a report with plots to this file.")]
Pace = Annotated[str, Option(help="standard, eager, or both with a comma.")]
Language = Annotated[
    Literal["auto", "de", "en", "fr"] | None, Option(help="On the account. Default: each recording's own.")
]
Peer = Annotated[Literal["pipecat"] | None, Option(help="Interleave this stack, on the same models.")]
PeerRun = Annotated[Literal["installed", "greedy"] | None, Option(help="Only one of the peer's two runs.")]
FrameMs = Annotated[int, Option(min=10, max=200, help="The length of an audio frame.")]
Clips = Annotated[int, Option(min=0, help="Hang up after so many clips; 0 hears the whole answer.")]
Patience = Annotated[int, Option(min=1, max=300, help="Seconds without a sound that count as a failure.")]
MetricsUrl = Annotated[str | None, Option(help="The gateway's /metrics, for its own stages.")]
P95 = Annotated[int, Option("--p95-ms", min=1, help="The first audio's p95 that a level must hold.")]
Conversations = Annotated[int, Option(min=2, help="How many to hold, for the memory's growth.")]
Traces = Annotated[
    list[Path] | None, Option(help="A folder of traces to reuse. May be repeated; new traces go into the first.")
]

app = typer.Typer(help="Measure a stack.", no_args_is_help=True)


@app.command()
def latency(
    folder: Folder = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
    pace: Pace = "standard",
    language: Language = None,
    peer: Peer = None,
    peer_run: PeerRun = None,
    history: Annotated[int, Option(min=0, max=200, help="Also time a conversation of so many messages.")] = 0,
    kind: Annotated[Literal["commands", "sentences", "short"], Option(help="Which recordings.")] = "commands",
    limit: Limit = None,
    frame_ms: FrameMs = 20,
    clips: Clips = 3,
    patience: Patience = 60,
    metrics_url: MetricsUrl = None,
    profile: ProfileOption = Profile.SMALL,
    json: Json = None,
    html: Html = None,
) -> None:
    """From the end of speech to the turn and to the first audio."""
    suite = _suite(folder, limit, json, html)
    target = _target(suite, profile, url, token, data_dir, frame_ms=frame_ms, clips=clips, patience_s=patience)
    target = target.varied(paces=_paces(pace), language=language, peer_runs=_peer_runs(peer, peer_run))
    suite.latency(target, kind, history, metrics_url)


@app.command()
def load(
    folder: Folder = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
    levels: Annotated[str, Option(help="Numbers of callers, such as 2,4. Default: a sweep.")] = "",
    p95_ms: P95 = _TARGET_P95_MS,
    pace: Pace = "standard",
    language: Language = None,
    peer: Peer = None,
    peer_run: PeerRun = None,
    limit: Limit = None,
    frame_ms: FrameMs = 20,
    clips: Clips = 3,
    patience: Patience = 60,
    profile: ProfileOption = Profile.SMALL,
    json: Json = None,
    html: Html = None,
) -> None:
    """The most callers at once that hold a p95, with every turn answered and no word lost."""
    suite = _suite(folder, limit, json, html)
    target = _target(suite, profile, url, token, data_dir, frame_ms=frame_ms, clips=clips, patience_s=patience)
    target = target.varied(paces=_paces(pace), language=language, peer_runs=_peer_runs(peer, peer_run))
    suite.load(target, p95_ms, _counts(levels, "--levels"))


@app.command()
def turns(
    folder: Folder = None,
    live: Annotated[bool, Option("--live", help="Call a running stack, instead of replaying traces.")] = False,
    traces: Traces = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
    pace: Pace = "standard,eager",
    language: Language = None,
    peer: Peer = None,
    peer_run: PeerRun = None,
    limit: Limit = None,
    profile: ProfileOption = Profile.SMALL,
    json: Json = None,
    html: Html = None,
) -> None:
    """False ends, talk-overs and waiting time."""
    if traces if live else (peer or peer_run or language):
        raise SetupError("--traces is for a replay, and --peer and --language are for --live. Drop one of them.")
    suite = _suite(folder, limit, json, html)
    if live:
        target = _target(suite, profile, url, token, data_dir, clips=1)
        suite.turns_live(target.varied(paces=_paces(pace), language=language, peer_runs=_peer_runs(peer, peer_run)))
    else:
        _use_models(suite, profile)
        suite.turns_replayed(_paces(pace), traces or [])


@app.command()
def memory(
    folder: Folder = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    data_dir: DataDir = None,
    conversations: Conversations = _CONVERSATIONS,
    language: Language = None,
    clips: Clips = 3,
    json: Json = None,
    html: Html = None,
) -> None:
    """The resident size of a local `up`'s four processes, before, halfway through and after many conversations."""
    suite = _suite(folder, None, json, html)
    target = _target(suite, Profile.SMALL, url, token, data_dir, clips=clips)
    suite.memory(target.varied(language=language), conversations)


@app.command()
def asr(
    folder: Folder = None,
    tell_language: Annotated[bool, Option(help="Tell both sides each recording's language.")] = False,
    limit: Limit = None,
    profile: ProfileOption = Profile.SMALL,
    json: Json = None,
    html: Html = None,
) -> None:
    """Word error rate and time of the ASR service, beside plain faster-whisper."""
    suite = _suite(folder, limit, json, html)
    _use_models(suite, profile)
    suite.asr(tell_language)


@app.command()
def batches(
    folder: Folder = None,
    sizes: Annotated[str, Option(help="Numbers of finals at once, such as 1,4,16.")] = "",
    profile: ProfileOption = Profile.SMALL,
    json: Json = None,
    html: Html = None,
) -> None:
    """What the ASR service gains by decoding several sessions' finals together."""
    suite = _suite(folder, None, json, html)
    _use_models(suite, profile)
    suite.batches(_counts(sizes, "--sizes"))


@app.command()
def gateway(
    seconds: Annotated[int, Option(min=10, max=500, help="For each scenario.")] = _GATEWAY_S,
    json: Json = None,
    html: Html = None,
) -> None:
    """The gateway alone on one core, with instant fake services."""
    _suite(None, None, json, html).gateway(seconds)


@app.command("all")
def everything(
    folder: Folder = None,
    url: Annotated[str | None, Option(help="A running stack. Default: start one with the profile.")] = None,
    token: Token = None,
    data_dir: DataDir = None,
    metrics_url: MetricsUrl = None,
    peer: Peer = None,
    peer_run: PeerRun = None,
    p95_ms: P95 = _TARGET_P95_MS,
    conversations: Conversations = _CONVERSATIONS,
    traces: Traces = None,
    limit: Limit = None,
    profile: ProfileOption = Profile.SMALL,
    json: Json = None,
    html: Html = None,
) -> None:
    """Every benchmark, in one report."""
    suite, peer_runs = _suite(folder, limit, json, html), _peer_runs(peer, peer_run)
    from myra_bench.own_stack import own_stack

    if folder:
        suite.recordings("commands")  # Before the stack takes its time to start.
    with contextlib.ExitStack() as stack:
        if url is None:
            own = stack.enter_context(own_stack(profile))
            url, token, data_dir, metrics_url = own.url, None, own.data_dir, own.metrics_url
        target = _target(suite, profile, url, token, data_dir)
        both_paces = target.varied(paces=_PACES, peer_runs=peer_runs)
        missed = _attempt(
            memory=partial(suite.memory, target, conversations),
            latency=partial(suite.latency, both_paces, "commands", _FULL_HISTORY, metrics_url),
            turns=partial(suite.turns_live, both_paces.varied(peer_runs=())),
            load=partial(suite.load, target.varied(peer_runs=peer_runs), p95_ms, []),
        )
    # These load models of their own, for which a card may have no room beside the stack's.
    missed += _attempt(
        replay=partial(suite.turns_replayed, _PACES, traces or []),
        asr=partial(suite.asr, False),
        batches=partial(suite.batches, []),
        gateway=partial(suite.gateway, _GATEWAY_S),
    )
    if missed:
        raise SetupError(f"Not measured: {', '.join(missed)}. Mend what is said above, and run those alone.")


def _attempt(**parts: Callable[[], None]) -> list[str]:
    """Gives those that could not run. One of them must not cost an hour's other results."""
    missed = []
    for name, part in parts.items():
        try:
            part()
        except (SetupError, MyraError) as error:
            err.print(f"Warning: {name} was not measured. {one_line(str(error))}", style="yellow")
            missed.append(name)
    return missed


def _suite(folder: Path | None, limit: int | None, json: Path | None, html: Path | None) -> "Suite":
    extras.require("bench", "gateway", "tts", "llm")
    from myra_bench.report.files import Report
    from myra_bench.suite import Suite

    return Suite(folder, limit, Report(json, html), out)


def _target(
    suite: "Suite", profile: Profile, url: str, token: str | None, data_dir: Path | None, **manner: Any
) -> "Target":
    from myra_bench.arena import Plan
    from myra_bench.call import Manner
    from myra_bench.local import LocalStack
    from myra_bench.suite import Target

    if stack := LocalStack.at(url):
        os.environ.update(stack.variables())
        suite.report.setup |= chosen_models()
    else:
        profiles.apply(profile)
        suite.report.setup["Stack"] = "No local `up`: its hardware and models are not known to the harness"
    return Target(Plan(url, manner=Manner(**manner)), partial(connect, url, token, data_dir))


def _use_models(suite: "Suite", profile: Profile) -> None:
    profiles.apply(profile)
    suite.report.setup |= {
        name: value for name, value in chosen_models().items() if "_ASR_" in name or "_TURN_" in name
    }


def chosen_models() -> dict[str, str]:
    from myra_bench.local import MODEL_VARIABLES

    # A report is passed on, and should not name its author's home folder.
    return {name: os.environ[name].replace(f"{Path.home()}/", "~/") for name in MODEL_VARIABLES if os.environ.get(name)}


def _paces(text: str) -> tuple[str, ...]:
    paces = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    if not paces or not set(paces) <= set(_PACES):
        raise SetupError(f"There is no pace `{text}`. Give --pace standard, eager, or standard,eager.")
    return paces


def _peer_runs(peer: str | None, run: str | None) -> tuple[str, ...]:
    if run and not peer:
        raise SetupError("--peer-run chooses among a peer's runs. Add --peer pipecat.")
    return ((run,) if run else _PEER_RUNS) if peer else ()


def _counts(text: str, option: str) -> Sequence[int]:
    allowed = {str(count): count for count in range(1, _MOST_CALLERS + 1)}
    try:
        return sorted({allowed[word] for word in text.replace(",", " ").split()})
    except KeyError:
        raise SetupError(f"{option} is `{text}`. Give whole numbers from 1 to {_MOST_CALLERS}, such as 2,4.") from None
