"""Match a graph's edges with an oracle's call sites."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Score:
    right: list = field(default_factory=list)  # Edges.
    wrong: list = field(default_factory=list)  # Edges, each with the sites it could belong to.
    unjudged: list = field(default_factory=list)  # Edges at sites whose verdict is unknown.
    stray: list = field(default_factory=list)  # Edges where the oracle lists no call, in files that it saw.
    found: list = field(default_factory=list)  # For each project site with a right edge, that edge.
    missed: list = field(default_factory=list)  # The other project sites.


def score(sites, edges):
    sites_at, edges_at, result = defaultdict(list), defaultdict(list), Score()
    for site in sites:
        sites_at[site["file"], site["line"], site["name"]].append(site)
    seen = {site["file"] for site in sites}
    for edge in edges:
        if (place := (edge["file"], edge["line"], edge["calledAs"])) in sites_at:
            edges_at[place].append(edge)
        elif edge["file"] in seen:
            result.stray.append(edge)
    for place, alike in sites_at.items():
        _match(alike, edges_at[place], result)
    return result


def _match(sites, edges, result):
    """These calls share a line and a name. Each vouches for one edge to each of its targets."""
    untaken = [list(site["targets"]) for site in sites]
    found = {}
    unknown = sum(site["verdict"] == "unknown" for site in sites)
    for edge in edges:
        target = [edge["targetFile"], edge["targetLine"]]
        if fitting := [index for index, targets in enumerate(untaken) if target in targets]:
            index = min(fitting, key=lambda index: (index in found, len(untaken[index])))
            untaken[index].remove(target)
            found.setdefault(index, edge)
            result.right.append(edge)
        elif unknown:
            # Beside a site that was judged, each unknown one excuses only one edge.
            if any(site["verdict"] != "unknown" for site in sites):
                unknown -= 1
            result.unjudged.append(edge)
        else:
            result.wrong.append((edge, sites))
    for index, site in enumerate(sites):
        if site["verdict"] == "project" and index in found:
            result.found.append(found[index])
        elif site["verdict"] == "project":
            result.missed.append(site)
