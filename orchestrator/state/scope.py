"""Which repos a close covers, which of them have work, and by whose rules."""

from landed.orchestrator.state import untested
from landed.orchestrator.state.plan import parse_own_config
from landed.orchestrator.state.snapshot import Snapshot, is_published, open_uncovered
from landed.verify.config import config, own_config, rules
from landed.verify.config.config import StepConfig
from landed.verify.git import reflog
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict
from landed.verify.records.claims import is_stamp
from landed.verify.records.pins import Record
from landed.verify.slot import depends
from landed.verify.support.threads import parallel


def widened_record(record: Record, repos: Snapshot, branch: str | None) -> Record:
    """Return the record with the present repos, work, bases and own configs added.

    Nothing in it shrinks, and nothing is stored.
    """

    def has_had_work(name: str) -> bool:
        """Return whether the named repo has work now, or had some in this close."""
        # A close moves the remote first. Read in this order, no original seems ahead.
        repos[name].original.branches  # noqa: B018
        repos[name].destination  # noqa: B018 - the remotes are asked side by side
        return name in record.worked or _has_work(repos[name])

    found = zip(repos, parallel(has_had_work, list(repos)), strict=True)
    worked = [name for name, has in found if has]
    bases = {name: repos[name].base for name in repos}
    own_configs = {
        name: _own_config_to_pin(state, record.own_configs.get(name), [state])
        for name, state in repos.items()
    }
    own_configs |= _dependents_configs_to_pin(record, repos, worked)
    return record._replace(
        scope=list(dict.fromkeys([*record.scope, *repos])),
        worked=list(dict.fromkeys([*record.worked, *worked])),
        branch=record.branch or branch,
        bases={**bases, **record.bases},
        own_configs={**record.own_configs, **own_configs},
    )


def _dependents_configs_to_pin(
    record: Record, repos: Snapshot, worked: list[str]
) -> dict[str, str]:
    """Map each dependent that has no work to the own landed.toml to go by, as text."""
    if not worked:
        return {}
    work = [repos[name] for name in worked]
    slot, texts = work[0].slot, {}
    for name in depends.find_dependents(slot, worked):
        pinned = record.own_configs.get(name)
        if name in worked or (pinned is not None and all(map(is_published, work))):
            continue
        if name in repos:
            texts[name] = _own_config_to_pin(repos[name], pinned, work)
            continue
        with open_uncovered(slot, name) as state:
            texts[name] = _own_config_to_pin(state, pinned, work)
    return texts


def _own_config_to_pin(
    repo_state: RepoState, pinned: str | None, work: list[RepoState]
) -> str:
    """Return the text of a repo's own landed.toml that the close is to go by.

    `pinned` is the text that it has gone by so far, or None if the repo is new to it.
    Until the repos of `work` have landed, what its base comes to require is added.
    """
    tips = repo_state.destination.known_tips
    now = own_config.read_from_base(repo_state.store, repo_state.base, tips)
    if pinned is None:
        now = now or repo_state.own_config
        return now.text if now else ""
    if not now or now.text == pinned or all(map(is_published, work)):
        return pinned
    if not pinned:
        return now.text
    before = parse_own_config(repo_state.member.name, pinned)
    known = {_action(step) for step in before.steps if step.required}
    same = [step for step in now.steps if _action(step) in known]
    added = rules.required_steps_to_add(now, before, ".new", same)
    if not any(step.required for step in added):
        added = []
    settings = dict(before.settings)
    if now.land == "pr":
        settings["land"] = "pr"
    if not added and settings == before.settings:
        return pinned
    return config.as_text(settings, (*before.steps, *added))


def _action(step: StepConfig) -> object:
    """Return a step's command, check and prompt, to compare it whatever its name."""
    return step.run, step.check, step.prompt


def _has_work(repo_state: RepoState) -> bool:
    """Return whether anything is left to land, or has landed and was never closed.

    An uncommitted file counts too, as does work that landed without its required
    commands.
    """
    if any(_is_left_to_land(repo_state, tip) for tip in repo_state.tips):
        return True
    tip = repo_state.tip_to_land
    last = _last_commit_of_its_own(repo_state, tip) if tip else None
    if last and not is_stamp(repo_state.store, last):
        return True
    if repo_state.files.uncommitted(repo_state.files.first_status):
        return True
    return bool(untested.landing_without_receipt(repo_state))


def has_commits(repo_state: RepoState) -> bool:
    """Return whether the branch that a close lands has, or had, commits of its own."""
    if any(map(repo_state.judge.work_start, repo_state.tips)):
        return True
    tip = repo_state.tip_to_land
    log = repo_state.repo.reflog(HEADS + tip.name) if tip else []
    if not log:
        return False
    return bool(reflog.overtaken_commit(log)) or log[-1].made_the_commit


def _last_commit_of_its_own(repo_state: RepoState, tip: Tip) -> Oid | None:
    """Return the latest commit that was made on a branch, or None if it has none.

    That holds even if the work was pushed by hand, and its branch has caught up. On the
    base, only what was made since the last pull counts.
    """
    if tip.role is Role.BRANCH and not repo_state.judge.work_start(tip):
        return reflog.overtaken_commit(repo_state.repo.reflog(HEADS + tip.name))
    is_checked_out = repo_state.repo.branch == tip.name
    if tip.role is Role.BRANCH or (is_checked_out and repo_state.judge.work_start(tip)):
        return tip.commit
    return None


def _is_left_to_land(repo_state: RepoState, tip: Tip) -> bool:
    """Return whether the original or the remote is known to lack a tip's work.

    An original that lags behind its remote does not make a tip into work.
    """
    findings = [
        repo_state.judge.prove_arrival(tip, place)
        for place in repo_state.destination.places
    ]
    if findings[-1].ok and not repo_state.judge.work_start(tip):
        return False
    return any(
        not finding.ok and finding.verdict is not Verdict.UNKNOWN
        for finding in findings
    )
