"""The front end that a kernel is talking to, and the widgets that are open in it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlmagic_models.frontends.notebook.widgets import WidgetManager
    from sqlmagic_models.frontends.views.run_progress import RunProgress
    from sqlmagic_models.services.workspace import Workspace


class OpenWidgets:
    def __init__(self, shell: Any, wants_widgets: Callable[[], bool | None]) -> None:
        self.shell = shell
        self._wants_widgets = wants_widgets
        self._manager: WidgetManager | None = None
        self._printers: list[tuple[dict[int, Any], object]] = []
        shell.events.register("post_run_cell", self._forget_printers)

    @property
    def is_terminal(self) -> bool:
        return not hasattr(self.shell, "kernel")

    @property
    def is_watched(self) -> bool:
        """Programs that run a whole notebook, such as nbconvert, say that no one can give input."""
        request = getattr(self.shell, "parent_header", None) or {}
        return bool(request.get("content", {}).get("allow_stdin", True))

    @property
    def widget_manager(self) -> WidgetManager | None:
        """This kernel's widgets, or None if they are turned off."""
        wanted = self._wants_widgets()
        if not (self.is_watched if wanted is None else wanted):
            return None
        from sqlmagic_models.frontends.notebook.widgets import WidgetManager

        self._manager = self._manager or WidgetManager(self.shell)
        return self._manager

    def follow(self, workspace: Workspace, run_progress: RunProgress) -> None:
        if self._manager:
            self._manager.follow(workspace, run_progress, run_progress.marks())

    def pass_over(self, value: object, stand_in: str = "") -> None:
        """The cell's `value` has been shown, so IPython is not to show it again.

        It stays a plain DataFrame, and becomes `_` as usual. A terminal has printed `Out[n]:` by
        then, so there `stand_in` follows.
        """
        formatters = self.shell.display_formatter
        if self.is_terminal:
            printers = formatters.formatters["text/plain"].singleton_printers
            printers[id(value)] = lambda _, printer, cycle: printer.text(stand_in)
        else:
            printers = formatters.ipython_display_formatter.singleton_printers
            printers[id(value)] = lambda _: None
        self._printers.append((printers, value))  # held, so that nothing else can get its id

    def _forget_printers(self, _: object) -> None:
        while self._printers:
            printers, value = self._printers.pop()
            printers.pop(id(value), None)
