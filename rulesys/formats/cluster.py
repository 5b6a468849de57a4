"""Connects to a Dask cluster that is already running."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rulesys.model import RulesysError

CONNECT_SECONDS = 10
WORKER_SECONDS = 30


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A `distributed.Client` for a scheduler whose workers can run this version of rulesys.

    The client does not become Dask's default, so it takes only the work that is handed to it.
    """
    try:
        from distributed import Client
    except ImportError:
        raise RulesysError("a cluster needs Dask: pip install 'rulesys[dask]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RulesysError(f"{address}: cannot reach a Dask scheduler there: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise RulesysError(f"{address}: the scheduler has no workers") from None
        _require_same_version(client, address)
        yield client


def _require_same_version(client: Any, address: str) -> None:
    # A nested function travels by value, so it also runs on a worker that lacks rulesys.
    def installed() -> str:
        from importlib.metadata import distributions

        return next((found.version for found in distributions(name="rulesys")), "not installed")

    for worker, theirs in client.run(installed, on_error="ignore").items():
        if theirs != installed():
            raise RulesysError(
                f"{address}: rulesys is {installed()} here but {theirs} on the worker {worker}; "
                "install the same version on every worker"
            )
