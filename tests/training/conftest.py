from tests.bench.conftest import box, command, warm  # noqa: F401
