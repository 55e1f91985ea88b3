"""dbt, inside the notebook."""

from typing import TYPE_CHECKING, Any

from sqlmagic_models.core.errors import SqlmagicError

if TYPE_CHECKING:
    from sqlmagic_models.project import Project

__all__ = ["Project", "SqlmagicError"]


def __getattr__(name: str) -> Any:
    if name != "Project":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sqlmagic_models.project import Project

    return Project


def load_ipython_extension(ipython: Any) -> None:
    """Called by `%load_ext sqlmagic_models`."""
    from sqlmagic_models.frontends.notebook.magics import DbtMagics

    ipython.register_magics(DbtMagics)
