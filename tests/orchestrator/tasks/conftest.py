import pytest
from tasks import Orchard


@pytest.fixture
def orchard(tmp_path):
    return Orchard(tmp_path)


@pytest.fixture(params=["slot", "worktree"])
def kind(request):
    return request.param
