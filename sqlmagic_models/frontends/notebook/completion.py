"""Tab completion for the magics' lines and cells. Anything else is left to IPython."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from IPython.core.completer import (
    CompletionContext,
    SimpleCompletion,
    SimpleMatcherResult,
    context_matcher,
)

if TYPE_CHECKING:
    from sqlmagic_models.services.workspace import Workspace

_IDENTIFIER = "sqlmagic_models.completion"


def register_completion(shell: Any, workspace: Callable[[], Workspace]) -> None:
    """`workspace` gives the project that a command would use now."""

    def matcher(context: CompletionContext) -> SimpleMatcherResult:
        # This loads the whole engine, which `%load_ext` must not.
        from sqlmagic_models.frontends.notebook.completion_candidates import Completer

        lines = context.full_text.split("\n")[: context.cursor_line]
        before = "\n".join([*lines, context.text_until_cursor])
        try:
            typed, words = Completer(workspace, shell.user_ns).offer(context.full_text, before)
            found = {word for word in words if word.lower().startswith(typed.lower())}
        except Exception:  # a project is often broken while someone types
            typed, found = "", set()
        return {
            "completions": [SimpleCompletion(word, type="dbt") for word in sorted(found)],
            "matched_fragment": typed,
            "suppress": True,
        }

    matchers = shell.Completer.custom_matchers
    others = [m for m in matchers if getattr(m, "matcher_identifier", None) != _IDENTIFIER]
    matchers[:] = [*others, context_matcher(priority=100, identifier=_IDENTIFIER)(matcher)]
