"""Managing the members of a remote's workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runar_core.errors import RunarError
from runar_core.memory.memory import Memory
from runar_core.memory.scopes import is_personal
from runar_core.sharing.policy import one_remote
from runar_sync import members, postgres
from runar_sync.links import Mark
from runar_sync.members import Member, Plan
from runar_sync.store import Store


@contextmanager
def _store(memory: Memory, name: str | None, *, adding: bool = False) -> Iterator[Store]:
    remote = one_remote(memory.replica, name)
    with Store(remote.url, remote.workspace) as store:
        # Another machine may be using it as personal, though this one is not.
        if adding and (remote.personal or any(map(is_personal, store.survey(Mark()).scopes))):
            raise RunarError(
                f"{remote.name} is personal, so a member would read your private entries; add a remote for the team."
            )
        yield store


def described(member: Member) -> dict[str, Any]:
    return {"name": member.name, "role": member.role, "access": "writer" if member.writes else "reader"}


def list_members(memory: Memory, remote: str | None) -> list[dict[str, Any]]:
    with _store(memory, remote) as store:
        return list(map(described, members.members(store)))


def add(
    memory: Memory, remote: str | None, name: str, *, read_only: bool, existing_role: bool, print_sql: bool
) -> dict[str, Any]:
    with _store(memory, remote, adding=True) as store:
        plan = members.adding(store, name, writes=not read_only, existing_role=existing_role)
        if not print_sql:
            members.carry_out(store, plan)
        sql = {"sql": "".join(f"{statement};\n" for statement in plan.statements)} if print_sql else {}
        return _invitation(store, plan) | sql


def rotate(memory: Memory, remote: str | None, name: str) -> dict[str, Any]:
    with _store(memory, remote) as store:
        members.carry_out(store, plan := members.rotating(store, name))
        return _invitation(store, plan) | {"disconnected": members.disconnect(store, plan.member, drop=False)}


def remove(memory: Memory, remote: str | None, name: str) -> dict[str, Any]:
    with _store(memory, remote) as store:
        members.carry_out(store, plan := members.removing(store, name))
        dropped = members.disconnect(store, plan.member, drop=True) and plan.member.created
        return described(plan.member) | {"status": "removed", "roleDropped": dropped}


def _invitation(store: Store, plan: Plan) -> dict[str, Any]:
    authority = postgres.parse_url(plan.url).get("sslrootcert", "system")
    needed = {} if authority == "system" else {"authorityFile": authority}
    return described(plan.member) | {"url": plan.url, "workspace": store.workspace} | needed
