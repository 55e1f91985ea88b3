"""One client for a target, and a light connection for each node."""

import threading
from contextlib import suppress
from pathlib import Path

from sqlmagic_models.adapters.warehouse import Connection, Warehouse
from sqlmagic_models.core.errors import UnreachableError
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.bigquery.api import Api
from sqlmagic_models.warehouses.bigquery.connection import BigQueryConnection


class BigQueryWarehouse(Warehouse):
    def __init__(self, target: Target, root: Path) -> None:
        super().__init__(target, root)
        self._api: Api | None = None
        self._greeted = False
        # The first request found these datasets, which spares `create_schema` a request.
        self._just_seen: set[str] = set()
        self._connecting = threading.Lock()

    def rest(self) -> None:
        """Nothing is held. The next command checks again that BigQuery answers."""
        self._greeted = False

    def close(self) -> None:
        api, self._api, self._greeted = self._api, None, False
        if api:
            api.close()

    def _acquire(self) -> Connection:
        with self._connecting:
            if self._api and not self._greeted:
                # While the kernel sat idle, its socket may have died, or its sign-in ended.
                with suppress(UnreachableError):
                    self._greet(self._api)
            api = self._api = self._api or Api(self.target, self.root)
            if not self._greeted:
                self._greet(api)
        return BigQueryConnection(api, self.target, self._just_seen)

    def _greet(self, api: Api) -> None:
        try:
            has_dataset = api.greet()
        except UnreachableError:
            self.close()  # the user may sign in anew before the next cell
            raise
        self._greeted = True
        self._just_seen = {api.home_path} if has_dataset else set()

    def _release(self, connection: Connection) -> None:
        assert isinstance(connection, BigQueryConnection)
        connection.close()
