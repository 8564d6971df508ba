import base64
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runar_core.scanning.redaction import may_need_redaction, redact


def noise(length):
    return ("q7Zk2Lm9Xw4Rt8Bn" * 8)[:length]


AWS_ID = "AK" + "IA" + noise(16).upper()
GITHUB = "gh" + "p_" + noise(36)
TOKENS = [
    AWS_ID,
    GITHUB,
    "github" + "_pat_" + noise(22) + "_" + noise(59),
    "gl" + "pat-" + noise(20),
    "xo" + "xb-1234567890-" + noise(24),
    "sk" + "_live_" + noise(24),
    "sk" + "-" + noise(48),
    "sk" + "-proj-" + noise(20) + "_" + noise(40),
    "sk" + "-ant-api03-" + noise(90),
    "AI" + "za" + noise(35),
    "ya" + "29." + noise(60),
    "np" + "m_" + noise(36),
    "py" + "pi-AgEI" + noise(60),
    "h" + "f_" + noise(34),
    "S" + "G." + noise(22) + "." + noise(43),
    "abc8" + "Q~" + noise(34),
    "ey" + "J" + noise(20) + ".ey" + "J" + noise(30) + "." + noise(43),
]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))

# In each, § stands for the secret.
PASSWORD_PLACES = [
    "postgres://app:§@db.example.com:5432/app",
    "redis://:§@cache",
    "Server=db;User Id=sa;Password=§;Initial Catalog=app",
    "Driver=x;Uid=sa;Pwd=§;",
    "host=db password=§ dbname=app",
    "jdbc:mysql://db/app?password=§&user=app",
    "export DB_PASSWORD=§",
    "PGPASSWORD=§ psql",
    "DB_PASS='§'",
    "db:\n  password: §\n  port: 5432",
    "password = §",
    '{"password": "§", "user": "app"}',
    r"{\"password\": \"§\"}",
    'connect(password="§")',
    'password: str = "§"',
    "config['password'] = '§'",
    ":password => '§'",
    'password="§',
    "use `password=§` here",
    "**Password:** §",
    "login --password § --verbose",
    "login --db-password=§",
    'login --password "§"',
    "mysql -u root -p§ app",
    "curl -s -u admin:§ https://example.com",
    "CREATE ROLE app PASSWORD '§';",
    "<password>§</password>",
    "<name>db.password</name>\n<value>§</value>",
    "- name: DB_PASSWORD\n  value: §",
    'The password is "§".',
]
KEY_PLACES = [
    'API_KEY: "§"',
    "apiKey: '§',",
    "aws_secret_access_key = §",
    "client_secret=§&scope=all",
    "X-Api-Key: §",
    "//registry.example.com/:_authToken=§",
    "AccountName=a;AccountKey=§;EndpointSuffix=example.net",
    "https://files.example.net/c?sv=2024&sig=§&sp=r",
    "https://hooks.slack" + ".com/services/§",
    "https://§@git.example.com/a/b",
    'curl -H "Authorization: Bearer §"',
    '{"Authorization": "Token §"}',
    "send Bearer § along",
    "Cookie: theme=dark; sessionid=§; a=b",
    "deploy --token §",
    "token=${A}:password=§",
    "the password for staging is §, I think",
    "my API key is §.",
]
HARMLESS = [
    "",
    "fixed in 3f786850e387550fdab836ed7e6dc881de23001b",
    "request 123e4567-e89b-12d3-a456-426614174000",
    "password=$DB_PASSWORD",
    'API_KEY="${API_KEY}"',
    "token: ${{ secrets.TOKEN }}",
    "password: {{ vault_password }}",
    "PASSWORD=$(cat secret.txt)",
    "postgres://app:${PASSWORD}@db/app",
    "postgres://user:password@localhost/app",
    "postgres://app:***@db/app",
    "https://example.com:8080/@scope/name",
    "ssh://git@example.com:22/a/b",
    "api_key=<your key>",
    "API_KEY=your-api-key-here",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer <token>",
    "Bearer authentication, not Basic authentication",
    "at TestAuthorization.java:273",
    "password = get_password()",
    'password = os.environ["PASSWORD"]',
    'token = request.headers.get("X-Token")',
    "apiKey: process.env.API_KEY,",
    "self.password = password",
    "password = hashed_value",
    "connect(password=db_password, user=user)",
    "def connect(password=None):",
    "client(token=token).close()",
    "token = fetch(scope=scope)",
    "token = line[start:end]",
    "OPENAI_API_KEY=sk-... in the shell",
    "token: str",
    "password: Optional[str] = None",
    "password: Option<String>,",
    "if password == other:",
    'url = "password=" + password + "&"',
    '"password": "Wrong password"',
    'token = "identifier"',
    "max_tokens=4096, token: 15",
    "Unexpected token: keyword",
    "PWD=/home/me/app",
    "password:\n  required: true",
    "Reset password: send a link by mail",
    "The password is stored in the vault; the password is bcrypt-hashed.",
    "pass the --password flag, or --password-stdin",
    "task-queue-retry-policy-for-workers sk-admin-panel-redesign-notes",
    "npm_config_registry hf_hub_download",
    f"keys start with {BEGIN} and end with {END}",
    "a stray </private> tag",
    "测试环境部署在腾讯云",
]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
@pytest.mark.parametrize("place", ["§", "é § é", "a/§/b", "key:§", "old_§", "old-§", r"a\n§", "(§)."])
def test_provider_tokens_are_found_anywhere(token, place):
    assert redact(place.replace("§", token)) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize("password", ["hunter2", "swordfish", "p@ss!W0rd#1", "pässw0rd"])
@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_passwords_go_and_their_surroundings_stay(place, password):
    assert redact(place.replace("§", password)) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize("place", KEY_PLACES)
def test_keys_go_and_their_surroundings_stay(place):
    assert redact(place.replace("§", noise(40))) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{AWS_ID},{noise(40)}", "[REDACTED],[REDACTED]"),
        ("Basic " + base64.b64encode(b"admin:hunter2").decode(), "Basic [REDACTED]"),
        ('passphrase: "correct horse battery"', 'passphrase: "[REDACTED]"'),
        ("postgres://app:ab/c+d1@db/app", "postgres://app:[REDACTED]@db/app"),
        ("the password is hunter2.", "the password is [REDACTED]."),
        (f"a\n{BEGIN}\n{noise(64)}\nab==\n{END}\nb", "a\n[REDACTED]\nb"),
        (rf'"{BEGIN}\n{noise(64)}\n{END}\n"', r'"[REDACTED]\n"'),
        (f"{BEGIN}\n{noise(64)}\n{noise(9)}\n\nIt was cut off.", "[REDACTED]\n\nIt was cut off."),
        (f"It ends:\n{noise(64)}\nab==\n{END}", "It ends:\n[REDACTED]"),
        ("a<private>x</private>b", "ab"),
        ("a<PRIVATE>x\ny</Private>b<private>z</private>c", "abc"),
        ("a<private>x<private>y</private>z</private>b", "ab"),
        ("a<private>x<private>y</private>z", "a"),
        ("a<pri<private>x</private>vate>y", "a"),
        (GITHUB[:9] + "<private>x</private>" + GITHUB[9:], "[REDACTED]"),
    ],
)
def test_exact_results(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_is_returned_as_it_came(text):
    assert redact(text) is text


def test_the_filter_passes_talk_about_secrets():
    assert not may_need_redaction(b"Rotate the token\nThe password lives in the vault\nsecrets\nauth/api-key")


PIECES = [*TOKENS, *HARMLESS, BEGIN, END, "<private>", "</private>", "[REDACTED]", "hunter2", noise(40)]
PIECES += [part for place in PASSWORD_PLACES + KEY_PLACES for part in place.split("§")]
texts = st.lists(st.sampled_from(PIECES) | st.text(" \n\r\"'\\=:;,&@/-_$aZ1é", max_size=3), max_size=8).map("".join)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(texts)
def test_redaction_is_idempotent(text):
    once = redact(text)
    assert redact(once) is once


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(texts, st.sampled_from(["", "title", '"']), st.sampled_from(["", "tag", "="]))
def test_the_filter_never_misses_a_field(field, before, after):
    assert redact(field) is field or may_need_redaction(f"{before}\n{field}\n{after}".encode())


REPEATED = ["a", " ", "<private>", "token=", "token=$a ", 'password="', "://a:", "curl ", "pwd=a1b2&", BEGIN]


@pytest.mark.parametrize("unit", [*REPEATED, f"eyJ{noise(8)}-{GITHUB}-"], ids=range(len(REPEATED) + 1))
@pytest.mark.parametrize("start", ["", "password="])
def test_long_repetitive_text_is_quick(start, unit):
    started = time.process_time()
    redact(start + unit * (100_000 // len(unit)))
    assert time.process_time() - started < 2
