"""Timing each operation through the interface that its users call."""

import json
import shlex
import statistics
import subprocess
import time
from functools import partial
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.everywhere import operations
from benchmarks.harness import PROJECT, RUNAR, check
from benchmarks.hooks import hook_s
from benchmarks.mcp_client import muninn
from runar_core.web.server import ENDPOINTS

TIMES = 3


class Timer:
    def __init__(self, laptop, blanks):
        self.laptop, self.blanks = laptop, blanks
        self.seconds = {}

    def time(self, name, prepare, times=TIMES):
        """`prepare` gives what to time. The figure is the median."""
        taken = []
        for self.blanks["n"] in range(times):
            work, start = prepare(), time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
        self.seconds[name] = statistics.median(taken)

    def command(self, words):
        options = {"env": self.laptop.environment, "cwd": self.laptop.cwd, "stdin": subprocess.DEVNULL}
        done = subprocess.run([RUNAR, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
        # A graph that is stale, say, is a finding and not a failure.
        check(
            done.returncode == 0 or words == ["doctor"], f"runar {' '.join(words[:2])} failed: {done.stderr.decode()}"
        )

    def commands(self, lines, times=TIMES):
        for line in lines:
            self.time(
                f"runar {line}", lambda line=line: partial(self.command, self.blanks.filled(shlex.split(line))), times
            )

    def hooks(self):
        for name, own in operations.HOOKS.items():
            payload = own | {"session_id": "talk{n}"}
            place = {"cwd": str(self.laptop.cwd)}
            self.time(
                f"hook {name}",
                lambda name=name, payload=payload, place=place: partial(
                    hook_s, self.laptop, name, self.blanks.filled(payload) | place
                ),
            )

    def tools(self):
        self.laptop.environment["RUNAR_MCP_PROJECTS"] = "*"
        with muninn(self.laptop) as server:
            self.seconds["runar mcp-muninn, until it answers"] = server.initialize_s

            def call(name, arguments):
                # A write comes first, so that nothing is answered from what an earlier call worked out.
                server.call("muninn_save", **self.blanks.filled({"title": "{query} {unique}", "content": "{query}"}))
                return partial(server.seconds, name, **self.blanks.filled(arguments))

            self.time("mcp the first search", partial(call, "muninn_search", operations.TOOLS["muninn_search"]), 1)
            for tool in server.request("tools/list")["tools"]:
                name, required = tool["name"], tool["inputSchema"].get("required", ())
                arguments = operations.TOOLS.get(name) or {one: operations.TOOL_VALUES[one] for one in required}
                self.time(f"mcp {name}", partial(call, name, arguments), 1 if name == "huginn_benchmark" else TIMES)
            self.blanks["session"] = server.call("muninn_session_end", summary="Done", accomplished=["One"])[
                "sessionId"
            ]
        del self.laptop.environment["RUNAR_MCP_PROJECTS"]

    def endpoints(self):
        options = {"env": self.laptop.environment, "cwd": self.laptop.cwd, "stdout": subprocess.PIPE, "text": True}
        start = time.perf_counter()
        with subprocess.Popen([RUNAR, "serve", "--no-open"], **options) as server:
            try:
                address = server.stdout.readline().strip()
                ask = partial(_ask, address)
                ask("start", "GET", {})
                self.seconds["runar serve, until it answers"] = time.perf_counter() - start
                ask("search", "GET", {"query": "warm"})

                def call(name, method):
                    ask("save", "POST", self.blanks.filled({"changes": {"title": "{query}"}}))
                    if name in ("review_item", "answer"):
                        queue = json.loads(ask("review", "GET", {}))
                        self.blanks["item"] = next(item["key"] for item in queue if item["kind"] == "proposal")
                    return partial(ask, name, method, self.blanks.filled(operations.ENDPOINTS.get(name, {})))

                for name, method in {"start": "GET", **{name: one.method for name, one in ENDPOINTS.items()}}.items():
                    self.time(f"web {name}", partial(call, name, method))
                self.time("web import", lambda: partial(ask, "import", "POST", {"title": "Uploaded"}))
                self.time("web export", lambda: partial(ask, "export", "GET", {}), 1)
            finally:
                server.terminate()


def _ask(address, name, method, arguments):
    arguments = {"project": PROJECT} | arguments
    query, body = (f"?{urlencode(arguments)}", None) if method == "GET" else ("", json.dumps(arguments).encode())
    request = Request(f"{address}api/{name}{query}", body, {"Origin": address.rsplit("/", 2)[0]})
    with build_opener(ProxyHandler({})).open(request) as response:
        first = response.read(1 << 24)
        while response.read(1 << 24):
            pass
        return first


def measure(laptop, blanks, url, workspace):
    timer = Timer(laptop, blanks)
    blanks["workspace"] = workspace
    joining = ["sync", "init", url, "--workspace", workspace, "--manual", "--share", PROJECT]
    timer.time("runar sync init", lambda: partial(timer.command, joining), 1)
    timer.time(operations.UNSENT, lambda: partial(timer.command, ["sync", "status"]), 1)
    laptop.run("sync", "push")
    timer.tools()
    timer.endpoints()
    timer.hooks()
    timer.commands(operations.COMMANDS)
    timer.commands(operations.WHOLE, 1)
    return timer.seconds
