"""Where the program starts."""

import gc
import os
import signal


def main() -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # Ctrl-C during the imports has nothing to tidy up
    gc.disable()  # importing makes many objects and no garbage
    from fastanno.cli import app

    gc.freeze()
    gc.enable()
    app.main()


if __name__ == "__main__":
    main()
