"""work-end leaves the issue that a slot is working on unticked in its queue."""

import pytest

from landed.verify.slot import queue
from landed.verify.slot.slot import Slot


@pytest.mark.parametrize(("active", "left"), [(12, ["#16"]), (15, ["#15", "#16"])])
def test_it_is_not_left_to_do_if_the_slot_covers_it(family, active, left):
    lines = f"## Queue\n- [ ] #{active} — Fees ← active\n- [ ] #16 — Reminders\n"
    (family.path / ".plan").write_text(lines)
    assert [entry.name for entry in queue.remaining_entries(Slot(family.path))] == left
