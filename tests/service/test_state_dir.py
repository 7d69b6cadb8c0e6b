"""A service finds its own folder again, whatever else has changed."""

from pathlib import Path

import pytest

from streamact.core.errors import Refusal
from streamact.service.state_dir import open_state_dir

SITE = Path("/srv/site.toml")
A, B, C = (f"tcp://127.0.0.1:{port}" for port in (5555, 5557, 5559))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return tmp_path / "streamact"


def folder(site, *endpoints):
    with open_state_dir(None, site, endpoints) as state:
        return state.path


def test_other_endpoints_keep_the_folder_and_another_site_file_does_not():
    assert folder(SITE, A) == folder(SITE, A, B) == folder(SITE, C) != folder(Path("/b.toml"), C)
    assert folder(SITE, A).stat().st_mode & 0o777 == 0o700


def test_the_folder_of_version_0_2_is_found_after_a_feed_is_added(home):
    old = home / "tcp-127-0-0-1-5555-srv-site-toml-88b7feb8"
    old.mkdir(parents=True)
    assert folder(SITE, A, B) == old


def test_two_services_with_one_site_file_each_keep_their_own():
    with open_state_dir(None, SITE, [A]) as first:
        second = folder(SITE, B)
    assert folder(SITE, B, C) == second != first.path == folder(SITE, A)


def test_a_chosen_folder_is_for_one_service(tmp_path):
    with (
        open_state_dir(tmp_path, SITE, [A]),
        pytest.raises(Refusal, match="another service is using"),
        open_state_dir(tmp_path, SITE, [B]),
    ):
        pass
