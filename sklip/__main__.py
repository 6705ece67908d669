"""``python -m sklip``."""

import sys

from sklip.cli import main

if __name__ == "__main__":
    sys.exit(main())
