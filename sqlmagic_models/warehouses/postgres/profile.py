"""The fields of a Postgres target."""

from collections.abc import Mapping
from typing import Any

from sqlmagic_models.parsing.inputs import dotenv_variable
from sqlmagic_models.parsing.profiles import Profile, whole_number


class PostgresProfile(Profile):
    required = ("host", "user", "database", "schema")
    public = ("host", "port", "user", "search_path", "role", "sslmode", "connect_timeout")

    def completed(self, settings: dict[str, Any]) -> dict[str, Any]:
        return settings | {"port": whole_number(settings, "port", 5432)}

    def sign_in_from_dotenv(self, settings: Mapping[str, Any]) -> dict[str, str]:
        fields = ("password", "sslmode", "sslcert", "sslkey", "sslrootcert")
        found = {f: dotenv_variable(self.inputs, f"PG{f.upper()}") for f in fields}
        return {f: value for f, value in found.items() if value and not settings.get(f)}
