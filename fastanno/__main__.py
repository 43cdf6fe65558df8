"""Where the program starts."""

import os
import signal


def main() -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # Ctrl-C during the imports has nothing to tidy up
    from fastanno.cli import app

    app.main()


if __name__ == "__main__":
    main()
