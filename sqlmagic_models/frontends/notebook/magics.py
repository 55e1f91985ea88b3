"""`%dbt`, `%%dbt`, `%model` and `%%model`. The engine loads with the first that is used."""

from typing import TYPE_CHECKING, Any

from IPython.core.magic import (
    Magics,
    line_cell_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
)
from traitlets import Bool

from sqlmagic_models.frontends.notebook.completion import register_completion
from sqlmagic_models.frontends.notebook.value_use import LineMarker, ValueUse
from sqlmagic_models.frontends.notebook.verbatim_cells import keep_cells_verbatim

if TYPE_CHECKING:
    from sqlmagic_models.frontends.notebook.notebook_session import NotebookSession


@magics_class
class DbtMagics(Magics):
    widgets = Bool(
        None,
        allow_none=True,
        help="Whether outputs are live widgets. None: unless nobody is watching, as in nbconvert.",
    ).tag(config=True)

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        # After `%reload_ext`, cells must go on with the project and the target that were opened.
        earlier = shell.magics_manager.registry.get(type(self).__name__)
        self._opened: NotebookSession | None = getattr(earlier, "_opened", None)
        self.widgets = getattr(earlier, "widgets", self.widgets)
        self._marker = LineMarker(shell)
        keep_cells_verbatim(shell)
        register_completion(shell, lambda: self._session().current_workspace())

    @line_cell_magic
    @no_var_expand
    @needs_local_scope
    def dbt(self, line: str, cell: str | None = None, local_ns: Any = None) -> Any:
        """Run a dbt verb, or as a cell a scratch query. See `%dbt --help`."""
        line, value_use = self._marker.read(line)
        value = self._session().dbt(line, cell, local_ns or {}, value_use)
        # It has been shown already, and some settings make IPython show every statement's value.
        return None if cell is None and value_use is ValueUse.DROPPED else value

    @line_cell_magic
    @no_var_expand
    def model(self, line: str, cell: str | None = None) -> Any:
        """As a cell, save and preview a model. As a line, load one. See `%model --help`."""
        return self._session().model(line, cell)

    def _session(self) -> NotebookSession:
        from sqlmagic_models.frontends.notebook.notebook_session import NotebookSession

        loaded = self.shell.magics_manager.registry  # type: ignore[union-attr]
        self._opened = self._opened or NotebookSession(
            self.shell, lambda: loaded["DbtMagics"].widgets
        )
        return self._opened
