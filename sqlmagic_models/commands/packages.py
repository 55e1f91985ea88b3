"""The verb that installs packages."""

import click

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.options import NOT_SELECTING, flag, value
from sqlmagic_models.commands.outcomes import Outcome


@verb(
    "deps",
    flag("--upgrade", help="Choose the newest versions allowed, whatever package-lock.yml holds."),
    flag("--lock", help="Write package-lock.yml, and install nothing."),
    value("--add-package", metavar="NAME@VERSION", help="Add this to packages.yml first."),
    value(
        "--source",
        type=click.Choice(["hub", "git", "local"]),
        default="hub",
        help="Where the added package comes from.",
    ),
    *NOT_SELECTING,
)
def deps(call: Call) -> Outcome:
    """Install the packages that packages.yml or dependencies.yml lists."""
    # These load the network libraries, which no other verb needs.
    from sqlmagic_models.services.deps.adding import entry_for
    from sqlmagic_models.services.deps.declarations import Declarations
    from sqlmagic_models.services.deps.installing import Installer

    project = Declarations(call.workspace.root, call.inputs.invocation)
    added = entry_for(call["add_package"], call["source"]) if call["add_package"] else None
    Installer(project, call.say, call.warn).run(
        upgrade=call["upgrade"], lock_only=call["lock"], added=added
    )
    return Outcome()
