"""Faults that strike a command inside git's own commands.

Git calls a filter while it writes each file, a hook while it holds its locks, and a
signer while it makes a commit, in staging as in the user's checkout. The close calls
the tests. One script stands in for all of those. At its nth call it sends a signal,
fails, saves a file, deletes staging, or works in the user's checkout.
"""

import os
import resource
import shlex
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from killed_close import make_mortal
from kit import run, script

from landed.cli import app, main  # noqa: F401 - imported once, and not in each child

SAVED = "an hour of typing\n"
HOOKS = {
    "refs": ["reference-transaction"],
    "index": ["post-index-change"],
    "hooks": ["pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-receive"],
}
SITES = ("filter", "signer", *HOOKS)
SIGNALS = ("INT", "TERM", "KILL")
STAGING = "$HOME/.cache/landed/staging-1"
# What a user may do in their checkout while the tests run.
_TYPING = f"echo '{SAVED.strip()}' > notes.txt && git add notes.txt"
USER_DEEDS = {
    "commit": f"{_TYPING} && git commit -qm Notes",
    "amend": f"{_TYPING} && git commit -q --amend --no-edit",
    "switch": "git switch -q -c aside main",
}
LOCKS = ("index", "HEAD", "ORIG_HEAD", "config", "packed-refs", "refs/notes/landed")
SIGNATURE = """cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'"""


def landed(words, cwd, before=lambda: None):
    """The command's exit code and output. It runs in a fork, in a session of its own.

    The output goes through a pipe, which a limit on the size of files spares.
    """
    ours, theirs = os.pipe()
    if not (child := os.fork()):
        code = 70
        try:
            os.setsid()
            os.chdir(cwd)
            os.dup2(theirs, 1), os.dup2(theirs, 2)
            sys.stdout = sys.stderr = os.fdopen(1, "w")
            sys.argv = ["landed", *map(str, words)]
            signal.signal(signal.SIGINT, signal.default_int_handler)
            before()
            main.main()
            code = 0
        except SystemExit as ending:
            code = ending.code or 0
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(code)
    os.close(theirs)
    with os.fdopen(ours, errors="replace") as pipe:
        output = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(f"$ landed {shlex.join(map(str, words))} ({code})\n{output}")
    assert "internal error" not in output
    assert "Traceback" not in output
    return code, output


class Fault:
    """The trouble lasts from `strike` until `mend`."""

    def __init__(self, scene, folder):
        self.scene, self.folder = scene, folder
        self.config = Path.home() / ".gitconfig"
        self.usual_config = self.config.read_text()
        self.scratch = folder / "scratch"
        self.scratch.mkdir(parents=True, exist_ok=True)
        self.calls = folder / "calls"
        self.calls.write_text("0")

    def strike(self):
        """Returns the file that was saved meanwhile, if one was."""
        landed(self.scene.words, self.scene.cwd, self._in_the_child)

    def lasts(self):
        has_lock = any(self.scene.root.rglob("*.lock"))
        return has_lock or self.config.read_text() != self.usual_config

    def _in_the_child(self):
        tempfile.tempdir = str(self.scratch)
        (self.folder / "pid").write_text(str(os.getpid()))

    def mend(self):
        self.config.write_text(self.usual_config)
        for lock in self.scene.root.rglob("*.lock"):
            lock.unlink()


class Inside(Fault):
    """`deed` is done at the nth call of the site. A failure lasts from there on."""

    def __init__(self, scene, folder, site, nth=0, deed=""):
        super().__init__(scene, folder)
        self.site, self.nth, self.deed = site, nth, deed

    def __str__(self):
        return f"{self.deed} at call {self.nth} of {self.site}"

    def _shell(self):
        if self.deed in SIGNALS:
            group = f"-$(cat {self.folder}/pid)"
            return f"[ $n = {self.nth} ] && kill -{self.deed} {group} 0"
        if self.deed == "failure":
            return f"[ $n -ge {self.nth} ] && exit 1"
        if self.deed == "deletion":
            return f'[ $n = {self.nth} ] && rm -rf "{STAGING}"'
        if self.deed in USER_DEEDS:
            working = f"(cd '{self.scene.clone.path}' && {USER_DEEDS[self.deed]})"
            return f"[ $n = {self.nth} ] && {working}"
        if self.deed:
            saving = f"echo '{SAVED.strip()}' >> '{self.deed}'"
            is_moved = "tests" in self.scene.sites and "quiet" not in self.deed
            if self.site == "filter" and is_moved:
                # Once git is writing a checkout, it overwrites without another look.
                saving = f"[ ! . -ef '{Path(self.deed).parent}' ] && {saving}"
            return f"[ $n = {self.nth} ] && {saving} && touch {self.folder}/saved"
        return ""

    def strike(self):
        counting = f"read n < {self.calls}; n=$((n + 1)); echo $n > {self.calls}"
        ending = {"filter": "exec cat", "signer": SIGNATURE}.get(self.site, "exit 0")
        striker = script(
            self.folder / "striker", f"{counting}\n{self._shell()}\n{ending}"
        )
        self.config.write_text(self.usual_config + self._settings(striker))
        super().strike()
        if self.deed != "failure":
            self.config.write_text(self.usual_config)
        if self.deed in ("commit", "amend"):
            return self.scene.clone.path / "notes.txt"
        return Path(self.deed) if (self.folder / "saved").exists() else None

    def _settings(self, striker):
        if self.site == "tests":
            return f"[story]\nduringTheTests = {striker}\n"
        if self.site == "signer":
            return f"[commit]\ngpgSign = true\n[gpg]\nprogram = {striker}\n"
        if self.site == "filter":
            (self.folder / "attributes").write_text("* filter=strike\n")
            return (
                f"[core]\nattributesFile = {self.folder}/attributes\n"
                f'[filter "strike"]\nsmudge = {striker}\nclean = cat\nrequired = true\n'
            )
        hooks = self.folder / self.site
        hooks.mkdir(exist_ok=True)
        for name in HOOKS[self.site]:
            if not (hooks / name).exists():
                (hooks / name).symlink_to(striker)
        return f"[core]\nhooksPath = {hooks}\n"


class Between(Fault):
    """A kill after the nth write, whether that is git's or our own."""

    def __init__(self, scene, folder, nth=0):
        super().__init__(scene, folder)
        self.nth = nth

    def __str__(self):
        return f"KILL after write {self.nth}"

    def _in_the_child(self):
        super()._in_the_child()
        make_mortal(self.nth, self.scratch, self.calls)


class StaleLock(Fault):
    def __init__(self, scene, folder, pick):
        super().__init__(scene, folder)
        repo = pick.choice(scene.repos)
        branches = repo.git("for-each-ref", "--format=%(refname)", "refs/heads").split()
        name = pick.choice([*LOCKS, *branches, "refs/remotes/origin/main"])
        self.lock = repo.path / f"{repo.git('rev-parse', '--git-path', name)}.lock"

    def __str__(self):
        return f"a stale {self.lock}"

    def strike(self):
        self.lock.parent.mkdir(parents=True, exist_ok=True)
        self.lock.touch()
        super().strike()


class DamagedStaging(Fault):
    """A close that failed has left a staging area, and something has damaged it."""

    DAMAGE = (
        "touch .git/index.lock",
        "touch .git/HEAD.lock .git/ORIG_HEAD.lock",
        "mkdir .git/rebase-merge",
        "echo junk > .git/index",
        "echo junk > .git/HEAD",
        "echo junk >> .git/config",
        "rm -r .git/objects",
        "rm -rf .git",
        "echo junk > book.txt; echo junk > junk.txt; rm fees.txt",
        "git update-index --assume-unchanged book.txt; echo junk > book.txt",
        "git update-index --skip-worktree quiet.txt; echo junk > quiet.txt",
        "git update-ref refs/heads/junk HEAD; echo 1 | sha1sum > .git/refs/heads/junk",
    )

    def __init__(self, scene, folder, pick):
        super().__init__(scene, folder)
        self.damage = pick.choice(self.DAMAGE)

    def __str__(self):
        return f"in staging: {self.damage}"

    def strike(self):
        Inside(self.scene, self.folder, "tests", 1, "failure").strike()
        self.config.write_text(self.usual_config)
        for checkout in Path(os.path.expandvars(STAGING)).glob("*/*/"):
            run("sh", "-c", self.damage, cwd=checkout)


class FullDisk(Fault):
    def __init__(self, scene, folder, pick):
        super().__init__(scene, folder)
        self.limit = int(2 ** pick.uniform(5, 17))

    def __str__(self):
        return f"no file can grow beyond {self.limit} bytes"

    def _in_the_child(self):
        super()._in_the_child()
        resource.setrlimit(resource.RLIMIT_FSIZE, (self.limit, self.limit))


def count(scene, folder, site):
    """With no site, the writes."""
    fault = Inside(scene, folder, site) if site else Between(scene, folder)
    fault.strike()
    return int(fault.calls.read_text())


def choose(pick, scene, folder, count_at):
    kinds = [StaleLock, FullDisk, Between, *[Inside] * len(scene.sites)]
    uses_staging = "tests" in scene.sites
    kind = pick.choice([*kinds, DamagedStaging] if uses_staging else kinds)
    if kind is Inside:
        sites = pick.sample(scene.sites, len(scene.sites))
        site = next(filter(count_at, sites))
        saves = [str(pick.choice(scene.files)) for _ in range(2)]
        deeds = [*SIGNALS, "failure", *saves, *(["deletion"] if uses_staging else [])]
        deed = pick.choice([*deeds, *[*USER_DEEDS] * 3] if site == "tests" else deeds)
        return Inside(scene, folder, site, pick.randint(1, count_at(site)), deed)
    if kind is Between:
        return Between(scene, folder, pick.randint(1, count_at(None)))
    return kind(scene, folder, pick)
