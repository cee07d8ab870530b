r"""The course of some work after it landed: what is left of it, commit by commit.

Say that the work W adds ten lines to a file. A pull request puts R on top, which
removes two of them, and M merges both. Later on, X removes the other eight.

              W --- R
             /       \
    main    o ------- M --- A --- X
    position          -2    -1    0 (TIP)

The landing is -2. W is the carrier: it has the work, and is on a side of the landing.
The course runs through R, M, A and X, and measures the file after each commit that
changes what is left: 2 lines are put back after R, and 10 after X. A squash has no
carrier, and its course begins at the landing.

`reverts.py` and `merges.py` draw their conclusions from those measurements.
"""

from landed.verify.git.position import TIP, Position
from landed.verify.git.store import Change
from landed.verify.remains.measure import work_files
from landed.verify.support.threads import cached_property
from landed.verify.vetoes.course_commits import CourseCommits
from landed.verify.vetoes.file_course import FileCourse


class Course(CourseCommits):
    """Some work that reached the target, and what becomes of each of its files."""

    @cached_property
    def files(self) -> list[FileCourse]:
        """List the course of each file that the work changes."""
        return [FileCourse(self, file) for file in work_files(self.work)]

    @cached_property
    def altered_files(self) -> list[FileCourse]:
        """List the files that do not plainly have the work at the target's tip."""
        return [file for file in self.files if not file.is_intact(TIP)]

    @property
    def total_lines(self) -> int:
        """Return how many lines the work changes, in all of its files."""
        return sum(file.counts.total for file in self.files)

    def find_evaded_removals(self) -> dict[Change, Position | None]:
        """Return the changes whose removed lines had only moved when the work landed.

        With each goes where those were removed at last, or None if they never were.
        """
        return {
            file.file.change: file.find_removal_of_survivors()
            for file in self.files
            if file.survivors
        }
