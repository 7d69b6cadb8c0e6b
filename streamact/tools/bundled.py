"""Where the bundled lobby recording and the files that go with it are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout keeps it at the top.
_INSTALLED = _PACKAGE / "replay_data"
FOLDER = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "replay_data"

RECORDING = FOLDER / "lobby.csv"
TRUTH = FOLDER / "lobby.truth.csv"
ROUTES = FOLDER / "lobby.routes"
SITE = FOLDER / "lobby.toml"
