from tests.io.conftest import in_own_folder  # noqa: F401
