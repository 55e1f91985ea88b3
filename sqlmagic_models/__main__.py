"""The `sqlmagic` process."""

import gc
import sys
from typing import NoReturn


def run() -> NoReturn:
    # The modules and the cache live as long as the process, so collecting among them is waste.
    gc.set_threshold(1_000_000)
    from sqlmagic_models.frontends.cli import main

    code = main()
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    run()
