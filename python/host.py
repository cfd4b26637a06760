"""The process that hosts a Python backend: host.py tvm|iree RELEASE, or host.py module NAME."""

import os
import sys
import warnings

from equifuzz_host.frames import write_frame


def main() -> None:
    warnings.simplefilter("ignore")
    # The protocol has descriptors of its own, so nothing that a compiler prints can reach it.
    for descriptor in (3, 4):
        os.set_inheritable(descriptor, False)
    with open(3, "rb") as requests, open(4, "wb") as replies:
        try:
            from equifuzz_host.loading import load_backend
            from equifuzz_host.serving import serve

            backend = load_backend(sys.argv[1], sys.argv[2])
        except Exception as error:
            write_frame(replies, {"failed": f"{type(error).__name__}: {error}".splitlines()[0]})
            return
        write_frame(replies, {"greeting": backend.greeting()})
        serve(backend, requests, replies)


if __name__ == "__main__":
    main()
