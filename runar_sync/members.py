"""Who may use a workspace. Members are Postgres roles: readers may select, and writers may also push."""

import re
import secrets
from typing import NamedTuple
from urllib.parse import quote, urlencode

from psycopg import sql

from runar_sync import postgres
from runar_sync.errors import Denied, SyncError
from runar_sync.store import Store

_MAX_ROLE_BYTES = 63
_PASSED_ON = ("hostaddr", "sslmode", "sslrootcert", "sslnegotiation", "channel_binding", "options")


class Member(NamedTuple):
    name: str
    role: str
    writes: bool
    created: bool
    """Whether the role was made for this workspace, and so goes when the member does."""


class Plan(NamedTuple):
    """SQL that changes a membership. It holds a password only as its SCRAM verifier."""

    member: Member
    statements: list[str]
    url: str
    """What the member connects with."""


def members(store: Store) -> list[Member]:
    return [Member(*row) for row in store.query("SELECT name, role, writes, created FROM {ws}.members ORDER BY name")]


def adding(store: Store, name: str, *, writes: bool, existing_role: bool) -> Plan:
    role = name if existing_role else f"{store.workspace}_{name}"
    if not re.fullmatch(r"\w[\w.@-]*", name) or len(role.encode()) > _MAX_ROLE_BYTES:
        raise SyncError("A member's name is short, and has only letters, digits, . @ - and _; choose another.")
    if any(member.name == name or member.role == role for member in members(store)):
        raise SyncError(f"{name} is a member already; rotate the password, or remove and add again.")
    exists = store.query("SELECT pg_has_role(oid, current_user, 'USAGE') FROM pg_roles WHERE rolname = %s", (role,))
    if exists and not existing_role:
        raise SyncError(f"The role {role} exists already; add it under that name with --existing-role.")
    if existing_role and (not exists or exists[0][0]):
        raise SyncError(f"There is no role {role}, or it has the owner's rights already; check the name.")
    password = None if existing_role else secrets.token_urlsafe(24)
    steps = [
        *(["CREATE ROLE {role} LOGIN PASSWORD {verifier}"] if password else []),
        *(["GRANT CONNECT ON DATABASE {database} TO {role}"] if _is_closed(store) else []),
        "GRANT USAGE ON SCHEMA {ws} TO {role}",
        "GRANT SELECT ON ALL TABLES IN SCHEMA {ws} TO {role}",
        *(["GRANT EXECUTE ON FUNCTION {ws}.push TO {role}"] if writes else []),
        "INSERT INTO {ws}.members VALUES ({values})",
    ]
    return _plan(store, Member(name, role, writes, not existing_role), steps, password)


def rotating(store: Store, name: str) -> Plan:
    member = _member(store, name)
    if not member.created:
        raise SyncError(f"The role {member.role} is not this workspace's own; change its password where it is managed.")
    return _plan(store, member, ["ALTER ROLE {role} PASSWORD {verifier}"], secrets.token_urlsafe(24))


def removing(store: Store, name: str) -> Plan:
    """Rights are checked at each request, so it also cuts off a member who is connected."""
    member = _member(store, name)
    revocations = [
        "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA {ws} FROM {role}",
        "REVOKE ALL ON ALL TABLES IN SCHEMA {ws} FROM {role}",
        "REVOKE ALL ON SCHEMA {ws} FROM {role}",
    ]
    # An administrator may have dropped the role already.
    steps = revocations if _exists(store, member.role) else []
    return _plan(store, member, [*steps, "DELETE FROM {ws}.members WHERE name = {name}"], None)


def carry_out(store: Store, plan: Plan) -> None:
    """All of it or none."""
    # Another role's GRANT would only warn, and grant nothing.
    owned = "SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = %s"
    if not store.query(owned, (store.workspace,))[0][0]:
        raise Denied("Only the workspace's owner manages its members; ask them.")
    try:
        with postgres.translated(store.url):
            store.connection.execute(";".join(plan.statements).encode())
    except Denied:
        raise Denied(
            f"This role may not create or change the role {plan.member.role}; ask an administrator, "
            "for whom `runar team add --print-sql` prints the SQL."
        ) from None


def disconnect(store: Store, member: Member, *, drop: bool) -> bool:
    """Ends the sessions of a role made for this workspace; with `drop`, the role too. False if it may not."""
    if not member.created or not _exists(store, member.role):
        return True
    sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s"
    role = sql.Identifier(member.role).as_string()
    try:
        # The role's creator may take on its rights, which ending its sessions needs.
        with postgres.translated(store.url), store.connection.transaction(force_rollback=True):
            store.query(f"GRANT {role} TO CURRENT_USER WITH INHERIT TRUE")
            store.query(sessions, (member.role,))
        if drop:
            with postgres.translated(store.url), store.connection.transaction():
                database = sql.Identifier(store.connection.info.dbname).as_string()
                store.query(f"REVOKE CONNECT ON DATABASE {database} FROM {role}")
                store.query(f"DROP ROLE {role}")
    except SyncError:
        return False
    return True


def _exists(store: Store, role: str) -> bool:
    return bool(store.query("SELECT 1 FROM pg_roles WHERE rolname = %s", (role,)))


def _is_closed(store: Store) -> bool:
    """Whether the database admits only the roles that it names."""
    return not store.query("SELECT has_database_privilege('public', current_database(), 'CONNECT')")[0][0]


def _member(store: Store, name: str) -> Member:
    for member in members(store):
        if member.name == name:
            return member
    raise SyncError(f"{name} is not a member; see `runar team list`.")


def _plan(store: Store, member: Member, steps: list[str], password: str | None) -> Plan:
    pgconn = store.connection.pgconn
    verifier = password and pgconn.encrypt_password(password.encode(), member.role.encode(), b"scram-sha-256").decode()
    names = {
        "ws": sql.Identifier(store.workspace),
        "database": sql.Identifier(store.connection.info.dbname),
        "role": sql.Identifier(member.role),
        "name": member.name,
        "verifier": verifier,
        "values": sql.SQL(", ").join(member),
    }
    statements = [sql.SQL(step).format(**names).as_string() for step in steps]
    return Plan(member, statements, _url(store, member.role, password))


def _url(store: Store, role: str, password: str | None) -> str:
    """The owner's URL, with none of the owner's credentials."""
    info, settings = store.connection.info, postgres.parse_url(store.url)
    host = f"[{info.host}]" if ":" in info.host else quote(info.host, safe="")
    login = quote(role, safe="") + (f":{password}" if password else "")
    query = urlencode({key: settings[key] for key in _PASSED_ON if key in settings}, quote_via=quote)
    return f"postgresql://{login}@{host}:{info.port}/{quote(info.dbname, safe='')}" + (query and f"?{query}")
