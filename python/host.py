"""The process that hosts a Python backend. Its one argument is the module's name."""

import faulthandler
import os
import sys
import warnings

from equifuzz_host.frames import write_frame


def main() -> None:
    warnings.simplefilter("ignore")
    # First, so that a compiler that prints native stacks can replace it.
    faulthandler.enable(all_threads=False)
    # The protocol has descriptors of its own, so nothing that a compiler prints can reach it.
    for descriptor in (3, 4):
        os.set_inheritable(descriptor, False)
    with open(3, "rb") as requests, open(4, "wb") as replies:
        try:
            from equifuzz_host.forks import serve_in_forks
            from equifuzz_host.plugin import Plugin
            from equifuzz_host.serving import serve

            plugin = Plugin(sys.argv[1])
            write_frame(replies, {"greeting": plugin.greeting()})
        except (Exception, SystemExit) as error:
            write_frame(replies, {"failed": f"{type(error).__name__}: {error}".splitlines()[0]})
            return
        if plugin.declared.get("forks"):
            warm_up = plugin.declared.get("warm_up", lambda: None)
            serve_in_forks(lambda: serve(plugin, requests, replies), warm_up, requests, replies)
        else:
            serve(plugin, requests, replies)


if __name__ == "__main__":
    main()
