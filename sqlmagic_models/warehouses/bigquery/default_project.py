"""The project of a BigQuery target that names none, from where Google's libraries would take it.

They are not asked: they would run gcloud, or wait for a metadata server, before every command.
"""

import configparser
import json
import os
from contextlib import suppress

from sqlmagic_models.parsing.inputs import Inputs, environment_variable, file_text, home_folder


def default_project(inputs: Inputs) -> str | None:
    return (
        environment_variable(inputs, "GOOGLE_CLOUD_PROJECT")
        or environment_variable(inputs, "GCLOUD_PROJECT")
        or _of_the_key(inputs)
        or environment_variable(inputs, "CLOUDSDK_CORE_PROJECT")
        or _of_gcloud(inputs)
    )


def _of_the_key(inputs: Inputs) -> str | None:
    if path := environment_variable(inputs, "GOOGLE_APPLICATION_CREDENTIALS"):
        with suppress(ValueError, TypeError, KeyError):  # signing in reports a broken file
            return str(json.loads(file_text(inputs, os.path.abspath(path)) or "")["project_id"])
    return None


def _of_gcloud(inputs: Inputs) -> str | None:
    roaming = environment_variable(inputs, "APPDATA") if os.name == "nt" else None
    usual = os.path.join(roaming or os.path.join(home_folder(inputs), ".config"), "gcloud")
    folder = os.path.abspath(environment_variable(inputs, "CLOUDSDK_CONFIG") or usual)
    active = (
        environment_variable(inputs, "CLOUDSDK_ACTIVE_CONFIG_NAME")
        or file_text(inputs, os.path.join(folder, "active_config"))
        or "default"
    )
    path = os.path.join(folder, "configurations", f"config_{active.strip()}")
    settings = configparser.RawConfigParser()
    with suppress(configparser.Error):
        settings.read_string(file_text(inputs, path) or "")
        return settings.get("core", "project")
    return None
