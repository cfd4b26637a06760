"""The process that hosts a Python backend. Its first argument is the module's name."""

import faulthandler
import os
import sys
import warnings

from equifuzz_host.coverage.loading import Loading
from equifuzz_host.frames import write_failure, write_frame


def main() -> None:
    warnings.simplefilter("ignore")
    # First, so that a compiler that prints native stacks can replace it.
    faulthandler.enable(all_threads=False)
    # The protocol has descriptors of its own, so nothing that a compiler prints can reach it.
    for descriptor in (3, 4):
        os.set_inheritable(descriptor, False)
    with open(3, "rb") as requests, open(4, "wb") as replies:
        try:
            # It comes before all that a backend might cover.
            loading = Loading(sys.argv[1])
            from equifuzz_host.forks import serve_in_forks
            from equifuzz_host.plugin import Plugin
            from equifuzz_host.serving import serve

            plugin = Plugin(sys.argv[1])
            collector = loading.collector_for(plugin.declared)

            def warm_up() -> None:
                plugin.declared.get("warm_up", lambda: None)()
                collector.loaded()

            if not plugin.declared.get("forks"):
                warm_up()
            write_frame(replies, {"greeting": plugin.greeting()})
        except (Exception, SystemExit) as error:
            write_failure(replies, error)
            return
        if plugin.declared.get("forks"):
            serve_in_forks(lambda: serve(plugin, collector, requests, replies), warm_up, requests, replies)
        else:
            serve(plugin, collector, requests, replies)


if __name__ == "__main__":
    main()
