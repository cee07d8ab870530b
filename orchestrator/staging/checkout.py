"""One checkout of a staging area.

It is a repository of its own, so nothing that happens in it moves a ref of the user's.
It borrows their objects, and takes its identity, signing, filters and merge drivers
from the repository that the work was done in. It runs none of their hooks.
"""

import os
import re
import shutil
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from landed.orchestrator.state import files
from landed.verify.git import filters, status
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, GitFailed, Oid, encode_lines
from landed.verify.git.scratch import find_shallow_boundary
from landed.verify.git.status import FileStatus
from landed.verify.remote import cloning, transfer

# These describe the user's own repository, or its checkout.
_SETTINGS_NOT_COPIED = re.compile(
    r"core\.(bare|worktree|repositoryformatversion|sparsecheckout.*)"
    r"|(extensions|include|includeif|index|branch)\..+"
)
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "commit.cleanup=verbatim",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.logAllRefUpdates=false",
    "core.splitIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
)
# For the user's commands, which run git without our environment. The file that git
# wrote comes first, and the included one in between.
_CONFIG = """
[include]
path = "{included}"
[core]
bare = false
sparseCheckout = false
fsmonitor = false
hooksPath = /dev/null
[gc]
auto = 0
"""
# Two files of ours in the git folder.
_INITIAL_CONFIG = "landed-initial-config"  # the config as `git init` wrote it
_LAST_TESTED = "landed-last-tested"  # touched before each run of the user's commands
_OVER_A_SECOND = 1.02


class StagingCheckout:
    """A repository of ours, in which one repo's work is rebased and tested."""

    def __init__(
        self,
        path: Path,
        work_repo: Repo,
        original: Repo,
        nested: Sequence[str],
    ) -> None:
        """Describe the checkout at `path`, which need not exist yet.

        `work_repo` is where the work was done. `nested` are the folders of other repos'
        checkouts within this one.
        """
        self.path = path
        self.work_repo = work_repo
        self.original = original
        self.git_dir = path / ".git"
        self.git = Repo(path).git  # which `reset` gives the user's settings
        self._object_sources = [original, work_repo]
        self._nested = nested

    def reset(self, commit: Oid, needed_paths: Collection[str] = ()) -> None:
        """Check out the commit, and remove all untracked files but the ignored ones.

        In a sparse checkout, the folders of `needed_paths` are checked out too. Any
        failure is mended by starting again from an empty folder.
        """
        if self._is_reusable():
            try:
                self._wait_for_a_new_second()
                self._reset_in_place(commit, needed_paths)
                if not self._has_hidden_edits():
                    return
            except (GitFailed, OSError):
                pass
        files.delete(self.path)
        self.path.mkdir(parents=True)
        self._initialise()
        self._reset_in_place(commit, needed_paths)

    def copy_refs(self, extra_refs: dict[str, Oid]) -> None:
        """Copy the original's tags and tracking refs here, and set the extra refs.

        Builds often ask git for the latest tag, or for what changed since the base.
        """
        refspecs = (f"+refs/{kind}/*:refs/{kind}/*" for kind in ("tags", "remotes"))
        cloning.copy_refs(self.original.path, self.git, refspecs)
        updates = (f"update {ref} {commit}" for ref, commit in extra_refs.items())
        self.git("update-ref", "--no-deref", "--stdin", stdin=encode_lines(updates))

    def note_test_run(self) -> None:
        """Record that a build is about to see the files as they are now."""
        (self.git_dir / _LAST_TESTED).touch()

    def changed_files(self) -> list[str]:
        """List the tracked paths that are no longer as HEAD has them.

        Git calls a file changed if it was committed before an attribute began to
        convert it. That is no change, as long as the file has the committed bytes.
        """
        changed = status.read_tracked(self.git)
        unconverted = self._files_older_than_conversion(changed)
        shown = [file.path for file in changed if file.path not in unconverted]
        return [*shown, *status.hidden_edits(self.git)]

    def stop_converting_old_files(self) -> bool:
        """Turn conversion off for files that are older than their attribute.

        Return whether there are any. Git takes them for changed, and so would refuse to
        rebase. This lasts until the next reset.
        """
        paths = self._files_older_than_conversion(status.read_tracked(self.git))
        patterns = (re.sub(r'[\s"*?\[\\]', "?", path) for path in paths)
        with (self.git_dir / "info/attributes").open("ab") as attributes:
            attributes.write(
                encode_lines(f"\n/{each} -text -filter -ident" for each in patterns)
            )
        return bool(paths)

    def _files_older_than_conversion(self, changed: Sequence[FileStatus]) -> set[str]:
        """Return the paths that git calls edited though they have the committed bytes.

        Those were committed before an attribute began to convert them.
        """
        edited = [
            file
            for file in changed
            if file.code == ".M"
            and not file.is_submodule
            and (self.path / file.path).is_file()
        ]
        blobs = status.hash_files(self.git, [f.path for f in edited], "--no-filters")
        return {
            file.path
            for file, blob in zip(edited, blobs, strict=True)
            if blob == file.recorded and not file.has_another_mode
        }

    def _wait_for_a_new_second(self) -> None:
        """Wait until a file that we write gets a later second than the last build saw.

        Python's bytecode, for one, passes for current if its source has the same size
        and the same time in whole seconds. There is no wait if no tests have run here,
        or there is no ignored file.
        """
        marker = self.git_dir / _LAST_TESTED
        if not marker.exists():
            return
        next_second = int(marker.stat().st_mtime) + _OVER_A_SECOND
        if time.time() >= next_second:
            return
        flags = ("--others", "--ignored", "--exclude-standard", "--directory")
        has_build_output = bool(Repo(self.path).quiet("ls-files", *flags))
        if has_build_output:
            time.sleep(max(0, min(next_second - time.time(), _OVER_A_SECOND)))

    def head(self) -> Oid:
        """Return the commit that is checked out now."""
        return self.git("rev-parse", "--verify", "HEAD")

    def _has_hidden_edits(self) -> bool:
        """Return whether a command has marked a file so that a reset passes it over."""
        has_run_commands = (self.git_dir / _LAST_TESTED).exists()
        return has_run_commands and bool(status.hidden_edits(self.git))

    def _is_reusable(self) -> bool:
        """Return whether the checkout exists, and no git was cut short in it."""
        if not (self.git_dir / _INITIAL_CONFIG).is_file() or self.path.is_symlink():
            return False
        was_sparse = (self.git_dir / "info/sparse-checkout").exists()
        if was_sparse and not self._is_sparse():
            return False
        locks = [*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/**/*.lock")]
        return not locks and not Repo(self.path).unfinished_command()

    def _initialise(self) -> None:
        """Run `git init` with the original's hash, and save the config it writes."""
        hash_name = self.original.config.get("extensions.objectformat", "sha1")
        git = Repo(self.path).git
        git("init", "-q", "--template=", f"--object-format={hash_name}")
        (self.git_dir / "info").mkdir(exist_ok=True)
        shutil.copyfile(self.git_dir / "config", self.git_dir / _INITIAL_CONFIG)

    def _reset_in_place(self, commit: Oid, needed_paths: Collection[str]) -> None:
        """Refresh the existing repository's settings, reset it hard, and clean it."""
        self._borrow_objects()
        self._copy_settings()
        self.git("update-ref", "--no-deref", "HEAD", commit)
        self.git("show-ref", ok=(0, 1))  # which fails if the original has pruned one
        if self._is_sparse():
            self._set_sparse_folders(needed_paths)
        self.git("reset", "-q", "--hard")
        spared = (f"--exclude=/{folder}" for folder in self._nested)
        self.git("clean", "-q", "-ffd", *spared)

    def _borrow_objects(self) -> None:
        """Read objects from the user's repos, and drop those that earlier runs made.

        Whichever of those still matter have been fetched into the original.
        """
        objects = self.git_dir / "objects"
        for folder in objects.glob("??"):
            shutil.rmtree(folder)
        borrowed = dict.fromkeys(
            str(repo.common_dir / "objects") for repo in self._object_sources
        )
        (objects / "info/alternates").write_bytes(encode_lines(borrowed))
        shallow = self.git_dir / "shallow"
        shallow.unlink(missing_ok=True)
        if boundary := find_shallow_boundary(
            Repo(self.path).quiet, self._object_sources
        ):
            shallow.write_bytes(encode_lines(boundary))

    def _copy_settings(self) -> None:
        """Copy the config, attributes, excludes and filter keys of the work's repo.

        The config is replaced, so that nothing which a command has set in it stays.
        """
        source = self.work_repo.common_dir
        included = re.sub(r'["\\]', r"\\\g<0>", str(source / "config"))
        config = files.read_or_empty(self.git_dir / _INITIAL_CONFIG)
        config += _CONFIG.format(included=included.replace("\n", "\\n"))
        (self.git_dir / "config").write_bytes(os.fsencode(config))
        for name in ("info/attributes", "info/exclude"):
            (self.git_dir / name).write_bytes(
                os.fsencode(files.read_or_empty(source / name))
            )
        for name in filters.KEY_FOLDERS:
            files.delete(self.git_dir / name)
            if (source / name).is_dir():
                (self.git_dir / name).symlink_to(source / name)

        # The environment brings what a conditional include or a worktree's file adds.
        git = Git(self.path, Repo(self.path).git.env, "mend what git reports")
        git = transfer.copy_settings(
            self.work_repo, git, lambda key: not _SETTINGS_NOT_COPIED.fullmatch(key)
        )
        hooks_off = (
            f"{key.removesuffix('.command')}.enabled=false"
            for key in self.work_repo.config
            if key.startswith("hook.") and key.endswith(".command")
        )
        self.git = git.with_config(*_OVERRIDES, *hooks_off)

    def _is_sparse(self) -> bool:
        """Return whether the original has a sparse checkout, which this one follows."""
        return self.original.config.get("core.sparsecheckout") == "true"

    def _set_sparse_folders(self, needed_paths: Collection[str]) -> None:
        """Set the sparse checkout to the original's, plus these paths' folders."""
        listed = self.original.git("sparse-checkout", "list").splitlines()
        needed = sorted({os.path.dirname(path) for path in needed_paths} - {""})
        if self.original.config.get("core.sparsecheckoutcone") == "true":
            mode, wanted = "--cone", [*listed, *needed]
        else:
            patterns = (f"/{os.path.dirname(path) or path}" for path in needed_paths)
            mode, wanted = "--no-cone", [*listed, *dict.fromkeys(patterns)]
        flags = (mode, "--skip-checks", "--stdin")
        self.git("sparse-checkout", "set", *flags, stdin=encode_lines(wanted))
