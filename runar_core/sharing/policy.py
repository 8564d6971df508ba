"""Which scopes may go to which remote. Local only."""

from collections.abc import Collection

from runar_core.errors import RunarError
from runar_core.memory.scopes import GLOBAL, is_personal, is_private, scope_of
from runar_sync import links
from runar_sync.links import Remote
from runar_sync.replica import Replica

LOCAL_ONLY = "this machine only"


def remote_of(replica: Replica, scope: str) -> str | None:
    """Where the scope goes: its link, or the personal remote that takes it at the next sync."""
    if name := links.linked(replica).get(scope):
        return name
    personal = (remote.name for remote in links.remotes(replica).values() if remote.personal)
    return next((name for name in personal if scope not in links.declined(replica, name)), None)


def routes(replica: Replica) -> dict[str, str | None]:
    """Where each scope that has rows or a link goes."""
    return {scope: remote_of(replica, scope) for scope in links.scopes(replica)}


def projects_of(replica: Replica, remote: str) -> list[str]:
    return [scope for scope, name in routes(replica).items() if name == remote and not is_private(scope)]


def destination(replica: Replica, scope: str) -> str:
    return remote_of(replica, scope) or LOCAL_ONLY


def chosen_remotes(replica: Replica, name: str | None) -> list[Remote]:
    """The one that was named, else all of them."""
    remotes = links.remotes(replica)
    if not remotes:
        raise RunarError("There is no remote yet; run `runar sync init URL` first.")
    if name and name not in remotes:
        raise RunarError(f"There is no remote named {name}; use one of {', '.join(remotes)}.")
    return [remotes[name]] if name else list(remotes.values())


def one_remote(replica: Replica, name: str | None) -> Remote:
    """For what cannot act on all. Unnamed, it is the only remote, or the only one that is not personal."""
    remotes = chosen_remotes(replica, name)
    remotes = [remote for remote in remotes if not remote.personal] or remotes
    if len(remotes) > 1:
        raise RunarError(f"There are several remotes; add --remote with one of {', '.join(r.name for r in remotes)}.")
    return remotes[0]


def check_shareable(project: str, personal: bool) -> None:
    if is_personal(project) and not personal:
        raise RunarError(f"{GLOBAL} goes only to a personal remote; add one with `runar sync init --personal`.")


def share(replica: Replica, project: str, remote: Remote) -> None:
    """Takes the project over from a personal remote, but never from another team's."""
    check_shareable(project, remote.personal)
    current = links.linked(replica).get(project)
    if current and current != remote.name and links.remotes(replica)[current].personal:
        links.unlink(replica, project, current)
    links.link(replica, project, remote.name)
    private = scope_of(project, private=True)
    if remote.personal and private in links.declined(replica, remote.name):
        links.link(replica, private, remote.name)


def unshare(replica: Replica, project: str, name: str | None) -> str:
    """Returns the remote that it went to. A personal remote does not take it over unasked."""
    current = remote_of(replica, project)
    if current not in [remote.name for remote in chosen_remotes(replica, name)]:
        raise RunarError(f"{project} is not shared{f' with {name}' if name else ''}; see `runar sync status`.")
    assert current
    keep_from_personal(replica, [project])
    links.unlink(replica, project, current)
    if links.remotes(replica)[current].personal:
        links.unlink(replica, scope_of(project, private=True), current)
    return current


def keep_from_personal(replica: Replica, scopes: Collection[str]) -> None:
    """Before a team's scopes are unlinked: their teammates' entries would otherwise go to a store of one's own."""
    for remote in links.remotes(replica).values():
        for scope in scopes if remote.personal else ():
            links.unlink(replica, scope, remote.name)


def adopt(replica: Replica, name: str, store_scopes: Collection[str]) -> None:
    """Links what a personal or a following remote takes by itself.

    A team's store never gets entries this way: it is given only projects that have none here.
    """
    remote = links.remotes(replica)[name]
    if remote.personal:
        wanted = {*store_scopes, *links.unlinked(replica)}
    else:
        wanted = {scope for scope in store_scopes if remote.follows and not is_personal(scope)}
    for scope in sorted(wanted - set(links.linked(replica)) - links.declined(replica, name)):
        links.link(replica, scope, name, only_if_empty=not remote.personal)
