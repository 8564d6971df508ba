import datetime
import os

import psycopg
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from psycopg.conninfo import conninfo_to_dict

from runar_core.private_store.server import PrivateStore

HOST = "store.test"
PEM = serialization.Encoding.PEM


def certificate(name, issuer=None):
    """A certificate and its key: an authority's, or a host's if an authority issues it."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(
        issuer[0].subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - day,
        now + day,
    )
    use = x509.SubjectAlternativeName([x509.DNSName(name)]) if issuer else x509.BasicConstraints(True, None)
    return draft.add_extension(use, critical=not issuer).sign(issuer[1] if issuer else key, hashes.SHA256()), key


def on_loopback(url, host=HOST, **settings):
    """The URL under a made-up name, which is never looked up."""
    query = "".join(f"&{key}={value}" for key, value in settings.items())
    return f"{url.replace('@127.0.0.1:', f'@{host}:')}?hostaddr=127.0.0.1{query}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tls")


@pytest.fixture(scope="module")
def stores(folder):
    """The URLs of a server with a certificate from the authority in `ours.pem`, and of one without TLS."""
    secure, plain = PrivateStore(folder / "secure"), PrivateStore(folder / "plain")
    authority = certificate("Our authority")
    (folder / "ours.pem").write_bytes(authority[0].public_bytes(PEM))
    (folder / "other.pem").write_bytes(certificate("Another authority")[0].public_bytes(PEM))
    issued, key = certificate(HOST, authority)
    key_bytes = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    try:
        with psycopg.connect(secure.up(), autocommit=True) as connection:
            owner = secure.data_folder.stat()
            for name, data in ("server.crt", issued.public_bytes(PEM)), ("server.key", key_bytes):
                (file := secure.data_folder / name).write_bytes(data)
                file.chmod(0o600)
                os.chown(file, owner.st_uid, owner.st_gid)
            connection.execute("ALTER SYSTEM SET ssl = on")
        secure.down()
        (secure.data_folder / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
        yield secure.up(), plain.up()
    finally:
        secure.destroy()
        plain.destroy()


@pytest.fixture
def secure(stores):
    return stores[0]


@pytest.fixture
def plain(stores):
    return stores[1]


def refusal(machine, url):
    line = machine.error("sync", "init", url, "--manual")
    assert "No verified TLS connection" in line and conninfo_to_dict(url)["password"] not in line
    assert machine.json("sync", "status")["remotes"] == []
    return line


def test_an_unknown_authority_is_refused(laptop, secure, folder):
    for url in on_loopback(secure), on_loopback(secure, sslrootcert=folder / "other.pem"):
        line = refusal(laptop, url)
        assert "certificate verify failed" in line and "sslrootcert=" in line


def test_a_certificate_for_another_name_is_refused(laptop, secure, folder):
    assert "does not match" in refusal(laptop, on_loopback(secure, "other.test", sslrootcert=folder / "ours.pem"))


def test_a_server_without_tls_is_refused_whatever_the_environment_says(laptop, plain):
    laptop.settings["PGSSLMODE"] = "disable"
    assert "does not support SSL" in refusal(laptop, on_loopback(plain))


def test_only_an_unknown_authority_is_answered_with_sslrootcert(laptop, secure, plain, folder):
    for url in on_loopback(secure, "other.test", sslrootcert=folder / "ours.pem"), on_loopback(plain):
        assert "sslrootcert=" not in refusal(laptop, url)


def test_a_private_authority_serves_the_owner_and_the_members(laptop, desktop, secure, folder):
    url = on_loopback(secure, sslrootcert=folder / "ours.pem")
    laptop.run("sync", "init", url, "--workspace", "private_ca", "--manual", "--share", "shop")
    laptop.save("Refunds")
    laptop.run("sync", "now")
    invitation = laptop.run("team", "add", "desktop").stdout
    assert "a copy of" in invitation
    url = laptop.json("team", "rotate", "desktop")["url"]
    assert conninfo_to_dict(url)["host"] == HOST and "sslmode" not in url
    desktop.run("sync", "init", url, "--manual")
    desktop.run("sync", "bootstrap")
    assert desktop.titles("refunds") == ["Refunds"]


def test_an_authority_named_by_a_relative_path_is_found_from_any_folder(laptop, secure, folder):
    laptop.cwd, elsewhere = folder, laptop.cwd
    laptop.run("sync", "init", on_loopback(secure, sslrootcert="ours.pem"), "--manual")
    laptop.cwd = elsewhere
    laptop.run("sync", "now")


def test_every_later_connection_is_verified_too_and_nothing_is_parked(laptop, secure, folder):
    trusted = laptop.cwd / "trusted.pem"
    trusted.write_bytes((folder / "ours.pem").read_bytes())
    laptop.run("sync", "init", on_loopback(secure, sslrootcert=trusted), "--manual", "--share", "shop")
    laptop.save("Refunds")
    trusted.write_bytes((folder / "other.pem").read_bytes())
    assert "No verified TLS connection" in laptop.error("sync", "now")
    state = laptop.json("sync", "status")
    assert (state["pending"], state["parked"]) == (1, 0) and "TLS" in state["lastError"]


def test_the_url_itself_may_ask_for_less(new_machine, secure, plain, folder):
    for mode, url, settings in (
        ("require", secure, {}),
        ("verify-ca", secure, {"sslrootcert": folder / "ours.pem"}),
        ("disable", plain, {}),
    ):
        new_machine(mode).run("sync", "init", on_loopback(url, "other.test", sslmode=mode, **settings), "--manual")
