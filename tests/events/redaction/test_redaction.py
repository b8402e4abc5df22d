import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events.redaction import assignments, budget, cleaning
from hookledger.events.redaction.cleaning import BODY_CAP, WHOLE_CAP, Cleaner
from hookledger.events.redaction.needles import search_for
from hookledger.events.redaction.screening import BulkCleaner, needs_cleaning
from hookledger.events.redaction.secrets import ALL_NEEDLES, redact

BODY = "Zq8Xw3Lk9Pv2Rt7Ym4Nb6Hc1Jd5Fg0SaE3uI"
PEM_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
CAP = 16_384
TOKENS = [
    *(prefix + BODY for prefix in ("ghp_", "github_pat_", "sk-ant-api03-", "sk-proj-", "sk-", "sk_live_", "glpat-")),
    *(prefix + BODY for prefix in ("xoxb-1234567890-", "AIza", "npm_", "hf_", "ya29.")),
    "AKIA" + "IOSFODNN7EXAMPLE",
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjM0NTY3ODkwIn0." + BODY,
]
BY_SURROUNDINGS = [
    '{{"Parameter": {{\n  "Name": "/prod/db/main",\n  "Type": "SecureString",\n  "Value": "{}",\n  "Version": 3}}}}',
    '[{{"Value": "{}", "Version": 1, "Name": "/prod/db/password"}}, {{"Name": "/prod/region", "Value": "eu-west-1"}}]',
    '{{"id": "https://shop.vault.azure.net/secrets/db/1", "tags": {{"a": "b"}}, "value": "{}"}}',
    "aws ssm put-parameter --name /prod/db --value '{}' --type SecureString",
    '{{"apiVersion": "v1", "data": {{"url": "{}"}}, "kind": "Secret", "metadata": {{"name": "db"}}}}',
    '  1\t{{\n  2\t  "kind": "Secret",\n  3\t  "stringData": {{\n  4\t    "dsn": "{}",\n',
    '{{"kind": "SecretList", "items": [{{"data": {{"a": "$A"}}}}, {{"data": {{"url": "{}"}}}}]}}',
    '"last-applied-configuration": "{{\\"data\\":{{\\"url\\":\\"{}\\"}},\\"kind\\":\\"Secret\\"}}\\n"',
    '\x1b[34;1m"password"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m"{}"\x1b[0m',
    "DB_\x1b[01;31m\x1b[KPASS\x1b[m\x1b[KWORD={}",
    "postgres://app\x1b[2m:\x1b[0m{}\x1b[2m@\x1b[0mdb/app",
    *("Password:\n{}\nWelcome", "[sudo] password for dev: \r\n{}\r\n", "Enter passphrase for key '/k':\n{}"),
    *("sqlplus scott/{}@db:1521/orcl", "sqlplus -s -L 'sys/{} as sysdba'", "expdp system/{} full=y"),
    *("conn hr/{}@orcl", "exp scott/{}@xe file=a.dmp", "rman target / catalog rcat/{}@cat", "sql hr/{}@//db/x"),
    *('expect "password:"\nsend "{}\\r"', "child.expect('Password: ')\nchild.sendline('{}')"),
    '{{"ARN": "arn:aws:secretsmanager:eu-west-1:1:secret:prod/db-a1B2c3", "SecretString": "{}"}}',
    '{{"lease_duration": 0, "data": {{"data": {{"dsn": "{}"}}, "metadata": {{"created_time": "2026-01-01"}}}}}}',
    """kubectl patch secret db -p '{{"stringData": {{"dsn": "{}"}}}}'""",
    *("rman target sys/{}@prod", 'SQL> conn hr/"{}"', "CONNECT hr/{}@orcl", "sqlldr userid=hr/{}@xe control=a.ctl"),
]
SECRETS = [
    *((template, token) for token in TOKENS for template in ("{}", "use {} here", 'x="a\\n{}"')),
    ("postgres://app:{}@db.internal:5432/app", "s3cr3t"),
    ("https://me:{}@example.com/repo.git", "p@ss/w0rd"),
    ("redis://:{}@cache", "hunter2"),
    *((template, "Tr0ub4dor-3x") for template in BY_SURROUNDINGS),
    ("curl -H 'Authorization: Bearer {}' https://example.com", "abc123.def456"),
    ('{{"Authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
    ("curl -u admin:{} https://example.com", "hunter2"),
    ("export DB_PASSWORD={}", "hunter"),
    ("PGPASSWORD={} psql", "letmein"),
    ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
    ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
    ('api_key = "{}"', "abcdef123456"),
    ("const apiKey = '{}';", "abcdefghijkl"),
    ('password: str = "{}"', "correct horse"),
    ('{{"client_secret": "{}"}}', "0a1b2c3d4e5f"),
    ('echo "{{\\"password\\": \\"{}\\"}}"', "hunter2!"),
    ("password: {}", "supersecret"),
    ("SECRET_KEY_BASE={}", "a94a8fe5ccb19ba61c4c0873d391e987982fbbd3"),
    ("mysql --password={} app", "hunter"),
    ("deploy --token {} --fast", "abcdef123456"),
    ("https://example.com/?access_token={}&page=2", "abc123def456"),
    *(
        (template, BODY)
        for template in (
            *(
                "\x1b[32mghp_{}\x1b[0m",
                "\x1b[31mAPI_TOKEN\x1b[m\x1b[K={}",
                "STRIPE_KEY={}",
                "APP_KEY=base64:{}=",
                "PASS={}",
            ),
            *("GITHUB_PAT={}", "API_KEY2={}", "Uid=sa;Pwd={};", "AWS_SECRET_ACCESS_KEY=/{}+a", "DB_PASSWORD='${}'"),
            *("a=1\nDB_PASSWORD=ab#c(;{}\nb=2", "Authorization: {}", "Cookie: session={}", "https://{}@example.com/a"),
            *(
                "https://example.com/?key={}",
                "?sv=1&sig={}",
                '"auth": "{}"',
                "client-key-data: {}",
                "${{DB_PASSWORD:-{}}}",
            ),
            *("<password>{}</password>", "WITH PASSWORD '{}'", "IDENTIFIED BY '{}'", 'var apiKey string = "{}"'),
            *("mysql -u root -p{} app", "sshpass -p {} ssh host", "docker login -u me -p {}", "API_TOKEN = `{}`"),
            *('"SessionToken": "' + BODY * 30 + '{}"', "AWS_SESSION_TOKEN=" + BODY * 30 + "{} aws s3 ls"),
        )
    ),
    ("env:\n  - name: DB_PASSWORD\n    value: {}\n", "hunter"),
    ('    12\t  - name: API_TOKEN\r\n    13\t    value: "{}"', "abcdefgh"),
    ('[{{"name": "STRIPE_SECRET", "value": "{}"}}]', "two words"),
    ('{{\n  "Name": "apiKey",\n  "Value": "{}"\n}}', "abcdefgh"),
    ('<add key="ApiKey" value="{}" />', "abcdefgh"),
    ("ParameterKey=DbPassword,ParameterValue={}", "hunter2"),
    ("define( 'DB_PASSWORD', '{}' );", "hunter"),
    ('os.environ.setdefault("SECRET_KEY", "{}")', "django-insecure"),
    ('headers.set("x-api-key", "{}")', BODY),
    *(
        (template, "hunter2horse")
        for template in (
            *("redis-cli -a {} ping", "mysqldump -u root -p{} db", "mongosh -u me -p '{}'", "az login -u me -p {}"),
            *("sqlcmd -U sa -P {}", "ldapsearch -w {}", "unzip -P {} a.zip", 'ssh-keygen -N "{}"', "curl -b s={} a"),
            *("keytool -storepass {}", "htpasswd -bc file me {}", "openssl enc -pass pass:{}", "requirepass {}"),
            *("curl https://example.com \\\n  --user me:{}", "gh secret set DEPLOY --body {}", 'psk="{}"'),
            *("echo {} | docker login --password-stdin", "echo '{}' | sudo -S ls", "printf %s me:{}|chpasswd"),
            *("root:{}@tcp(db:3306)/app", "jdbc:oracle:thin:me/{}@db", "db:5432:app:me:{}", "password%3D{}%26a"),
            *("machine a login me password {}", "my password is {}.", "| Password | {} |", "**Password:** {}"),
            *("password: |\n  {}\n", "SECRET_KEY = (\n    '{}'\n)", "secret = b'{}'", "API_KEY=\x1b[31m{}\x1b[0m"),
            *('db.setPassword("{}")', 'auth=("me", "{}")', 'smtp.login("me", "{}")', 'fill("#password", "{}")'),
            *('["--password", "{}"]', 'variable "db_password" {{\n  default = "{}"', 'ConvertTo-SecureString "{}"'),
            *("DB_PW={}", 'userPass = "{}"', "{{ user: 'me', pass: '{}' }}", 'pwd = "{}"', "Password for admin: {}"),
            *('password = """{}"""', 'const API_KEY: &str = "{}";', 'char password[] = "{}";'),
            *("ENV API_TOKEN {}", "git config --global github.token {}", "+- name: DB_PASSWORD\n+  value: {}"),
            *("data:\n  url: {}\nkind: Secret", "  1\tkind: Secret\n  2\tstringData:\n  3\t  a: |\n  4\t    {}"),
        )
    ),
    *(
        (template, BODY)
        for template in (
            *("the API key is {}, use it", "token      {}", 'env.JWT_SECRET || "{}"', '"apiKeys": ["{}"]', "SALT={}"),
            *("<ApiKey>{}</ApiKey>", '<string name="api_key">{}</string>', "AUTH={}", "CREDENTIALS={}"),
            *("_auth={}", '{{"auth":"{}"}}', "?X-Amz-Signature={}", "vault login {}"),
            *("https://discord.com/api/webhooks/1234/{}", "https://api.telegram.org/bot1234:{}/getMe"),
        )
    ),
    ("{}\nab==\n-----END PRIVATE KEY-----", PEM_LINE),
    ("X-Api-Key: {}", "0123456789abcdef"),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}\nab==\n-----END RSA PRIVATE KEY-----", PEM_LINE),
    ("     1\t-----BEGIN OPENSSH PRIVATE KEY-----\n     2\t{}\n[cut]", PEM_LINE),
    ('"private_key": "-----BEGIN PRIVATE KEY-----\\n{}\\n-----END PRIVATE KEY-----\\n"', PEM_LINE),
]
HARMLESS = [
    'if api_key == "":',
    "commit a94a8fe5ccb19ba61c4c0873d391e987982fbbd3",
    "3dcb63f9-45c1-44df-b8d0-b35ae765bc04",
    "password = getpass()",
    'token = os.environ["GITHUB_TOKEN"]',
    "def login(user: str, password: str) -> None:",
    "connect(password=password, token=self.token)",
    "export API_KEY=$API_KEY; TOKEN=${TOKEN}",
    "max_tokens = 4096; token_type = 'bearer'",
    'token_url = "https://example.com/oauth"',
    "http://localhost:8080/users/@me and git@github.com:dev/app.git",
    "uses bearer authentication",
    "task-runner-for-the-long-build and risk-assessment-of-the-plan",
    "--- PASS: TestSecretScanner (0.01s)",
    "secret := loadSecret(path)",
    'print("Enter your password: ", end="")',
    'strings.HasPrefix(line, "-----BEGIN RSA PRIVATE KEY-----")',
    "password: string;",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db, key: main}",
    "- name: API_TOKEN\n  value: ${API_TOKEN}\n- name: TOKEN_URL\n  value: https://example.com",
    'the token\nvalue: large; require("password", "username"); copy("API_TOKEN", "OLD_TOKEN")',
    'fields = ["PASSWORD", "username"]; os.getenv("DB_PASSWORD", "")',
    "CACHE_KEY=user_profile; PWD=/home/dev/App2024; TOKEN=/run/secrets/token",
    "GIT_KEY=a94a8fe5ccb19ba61c4c0873d391e987982fbbd3 mysql --protocol=tcp -P 3306",
    "the password is required; the password is sha256-hashed, and the token is base64url",
    "mysql app; mkdir -p build/out && docker run -p 8080:80 -u 1000:1000 nginx",
    "echo $TOKEN | docker login --password-stdin; redis-cli -a $PASSWORD; curl -u me:$PASSWORD example.com",
    'checkPassword("letmein1"); fields = ["password", "address1"]; secret my-app-2024-Prod',
    'pwd = "/home/dev/app2"; pass: "second"; bypass = "level2cache"; <token>identifier</token>; auth: OAuth2',
    'token = r"[a-z0-9]+[.][a-z]+"',
    "password: |\n  choose a long one",
    *("regexp actions/cache@v4", 'expect "password:"\nsend "$pass\\r"'),
    '{"Name": "/prod/region", "Type": "String", "Value": "eu-west-1"}',
    '{"items": [{"data": {"mode": "fast"}, "kind": "ConfigMap"}, {"data": {}, "kind": "Secret"}], "kind": "List"}',
    *(
        "Password:\nPermission denied",
        "if not password:\n    retry_2()",
        "password:\n  min_length: 8",
        "Password:\nsh-5.1$",
    ),
    *("sqlplus / as sysdba", "sqlplus /nolog @db/setup.sql", "sqlplus $USER/$PASS@db", "connect client/server"),
    "\x1b[32mok\x1b[0m  token = \x1b[1mread_token\x1b[0m()",
    "kind: ConfigMap\ndata:\n  mode: fast\n---\nkind: Secret\ndata:\n  url: ${URL}\ntype: Opaque",
    f"{PEM_LINE}\n-----END CERTIFICATE-----",
]


def compact(payload):
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_secret_is_redacted(template, secret):
    text = template.format(secret)
    assert secret not in redact(text)
    assert "[REDACTED]" in redact(text)
    assert needs_cleaning(compact({"text": text}))


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_what_surrounds_a_secret_is_kept():
    assert (
        redact("é postgres://app:s3cr3t@db/app --token=abc123def ok")
        == "é postgres://app:[REDACTED]@db/app --token=[REDACTED] ok"
    )


def test_a_value_that_is_turned_down_is_judged_by_its_start_alone(monkeypatch):
    """Reading each such value to its end made a long run of them quadratic."""
    lengths, judge = [], assignments.is_secret_literal
    monkeypatch.setattr(
        assignments, "is_secret_literal", lambda value, *rest: lengths.append(len(value)) or judge(value, *rest)
    )
    redact("X_KEY=" * 1000)
    assert 0 < max(lengths) <= 128


def test_users_can_add_patterns():
    assert Cleaner([r"ACME-\d{4}"]).clean({"prompt": "use ACME-1234 now"}) == {"prompt": "use [REDACTED] now"}


def test_secret_fields_and_keys_are_redacted():
    cleaned = Cleaner().clean({"tool_input": {"apiKey": "plain", "input_tokens": 5, TOKENS[0]: 1}})
    assert cleaned == {"tool_input": {"apiKey": "[REDACTED]", "input_tokens": 5, "[REDACTED]": 1}}


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({"password": 123456, "token": 512}, {"password": "[REDACTED]", "token": 512}),
        ({"credentials": ["me", "hunter2", None]}, {"credentials": ["[REDACTED]", "[REDACTED]", None]}),
        ({"name": "DB_PASSWORD", "value": "hunter2"}, {"name": "DB_PASSWORD", "value": "[REDACTED]"}),
        ({"Value": "hunter2", "n": 1, "Key": "api_key"}, {"Value": "[REDACTED]", "n": 1, "Key": "api_key"}),
        ({"secret": {"value": "hunter2", "id": "a"}}, {"secret": {"value": "[REDACTED]", "id": "a"}}),
        ({"SecretString": "a", "db_pass": "b"}, {"SecretString": "[REDACTED]", "db_pass": "[REDACTED]"}),
        ({"element": "Password box", "text": "hunter2"}, {"element": "Password box", "text": "[REDACTED]"}),
        ({"headers": [["X-Api-Key", "abcdef"]]}, {"headers": [["X-Api-Key", "[REDACTED]"]]}),
        ({"required": ["password", "email"]}, {"required": ["password", "email"]}),
        ({"args": ["--token", "abc123def456", "-v", 1]}, {"args": ["--token", "[REDACTED]", "-v", 1]}),
        (
            {"lines": [" a", "+-----BEGIN PRIVATE KEY-----", f"+{PEM_LINE}", "+-----END PRIVATE KEY-----", " b"]},
            {"lines": [" a", "+[REDACTED]", "[REDACTED]", "[REDACTED]", " b"]},
        ),
        (
            {"lines": ["+- name: API_TOKEN", "", "+  value: abcdef"]},
            {"lines": ["+- name: API_TOKEN", "", "+  value: [REDACTED]"]},
        ),
        ({"Type": "SecureString", "Value": "a"}, {"Type": "SecureString", "Value": "[REDACTED]"}),
        ({"data": {"url": "YQ=="}, "kind": "Secret"}, {"data": {"url": "[REDACTED]"}, "kind": "Secret"}),
        ({"name": "PORT", "value": "8080"}, {"name": "PORT", "value": "8080"}),
    ],
)
def test_secrets_in_numbers_lists_and_named_pairs(fields, kept):
    assert Cleaner().clean({"tool_input": fields}) == {"tool_input": kept}
    assert fields == kept or needs_cleaning(compact(fields))


@pytest.mark.parametrize("length", [20_000, 300_000])
@pytest.mark.parametrize("shift", range(-30, 11, 10))
def test_a_secret_across_a_cut_leaves_no_part(length, shift):
    edge = " " * (CAP // 2 + shift)
    kept = Cleaner().text(f"{edge}ghp_{BODY}{' ' * length}ghp_{BODY}{edge}", CAP)
    assert BODY[:6] not in kept and BODY[-6:] not in kept


def test_a_string_is_whole_up_to_the_limit_and_past_it_keeps_its_head_tail_and_length():
    whole, long = "x " * (WHOLE_CAP // 2), "start " + "x " * WHOLE_CAP + "end"
    cleaned = Cleaner().clean({"stdout": long, "content": whole})
    assert cleaned["stdout"].startswith("start") and cleaned["stdout"].endswith("end")
    assert str(len(long)) in cleaned["stdout"] and len(cleaned["stdout"]) < WHOLE_CAP + 100
    assert cleaned["content"] == whole


def test_whole_file_copies_and_addresses_are_not_kept():
    image = {"type": "image", "source": {"type": "base64", "data": "PIXELS"}}
    payload = {"user_email": "PIXELS", "r": [image, {"inlineData": {"mimeType": "image/png", "data": "PIXELS"}}]}
    payload["image_url"] = "data:image/png;base64," + "PIXELS" * 100
    assert "PIXELS" not in json.dumps(Cleaner().clean({**payload, "tool_response": {"originalFile": "PIXELS"}}))


def test_a_body_of_many_small_parts_is_capped_and_keeps_its_names():
    cleaned = Cleaner().clean({"tool_response": ["line of output"] * 800_000, "tool_use_id": "call-1"})
    assert len(json.dumps(cleaned)) < BODY_CAP and cleaned["tool_use_id"] == "call-1"


def test_the_cap_on_a_body_also_bounds_what_is_read(monkeypatch):
    read = []
    monkeypatch.setattr(cleaning, "secrets_in", lambda text, _: read.append(len(text)) or [])
    Cleaner().clean({"tool_response": ["x" * 80_000] * 400})
    assert BODY_CAP / 2 < sum(read) < BODY_CAP * 1.1


@pytest.mark.parametrize("cleaner", [Cleaner, BulkCleaner])
@pytest.mark.parametrize(
    "crowded",
    [
        {"tool_response": "token=" * 5000},
        {"tool_response": "password,id\n" + "hunter2horse,1\n" * 5000},
        {"tool_response": {"lines": ["token=a"] * 5000}},
        {"tool_input": {"command": "gh auth token"}, "tool_response": "token\n" * 9000},
        {"tool_input": {"command": "token=" * 5000}, "tool_response": "hunter2horse"},
    ],
)
def test_text_that_is_too_much_work_is_left_out_and_its_neighbours_are_kept(monkeypatch, cleaner, crowded):
    monkeypatch.setattr(budget, "WORK_PER_PAYLOAD", 100_000)
    cleaned = cleaner().clean(crowded | {"note": "use DB_PASSWORD=hunter2"})
    assert re.search(r"\[not stored: \d+ characters]", stored := json.dumps(cleaned["tool_response"]))
    assert "token" not in stored and "hunter2" not in stored
    assert cleaned["note"] == "use DB_PASSWORD=[REDACTED]"


def test_a_text_that_one_payload_had_no_budget_for_is_kept_in_the_next(monkeypatch):
    monkeypatch.setattr(budget, "WORK_PER_PAYLOAD", 10)
    cleaner, payload = Cleaner(), {"note": "the token is missing"}
    assert cleaner.clean(payload) != payload
    monkeypatch.undo()
    assert cleaner.clean(payload) == payload


def test_a_long_list_of_version_ranges_is_judged_without_backtracking():
    redact('password="1.0' + ",<1" * 50 + ' x"')


@pytest.mark.parametrize("padding", [b"", b"other words " * 200])
def test_a_hooks_search_finds_each_needle_in_short_and_long_text(padding):
    search = search_for(ALL_NEEDLES)
    for needle in ALL_NEEDLES:
        text = padding + b"x" + needle + b"x"
        assert search(text) == {other for other in ALL_NEEDLES if other in text}


NAMES = [
    "token",
    "Secret",
    "password",
    "_pass",
    "api_key",
    "Secret-Key",
    "_pwd",
    "bearer",
    "Authorization",
    "credentials",
]
NAMES += [
    "--token",
    "https://u",
    "curl -u a",
    "ghp_",
    "-----BEGIN PRIVATE KEY-----",
    "originalFile",
    "user_email",
    "pass_word",
    *("PASSWORD", "PASS", "X_KEY", "?key", "A_PAT", ";Pwd", "TOKEN2", "TOKEN\x1b[0m", '"auth', "https://", "--db-pwd"),
    *("name: DB_PASSWORD", "Key=apiKey2", "set('API_TOKEN", 'f(\\"X_SECRET_B'),
]
SIGNS = [
    " '",
    " `",
    " string = '",
    " ?= ",
    ":-",
    "",
    "=",
    " = ",
    ": ",
    ":",
    " ",
    "\t=\t",
    '": "',
    '\\":\\"',
    "']='",
    "_PROD=",
    ": str = '",
    "\n",
    ", 'basic ",
    *("\n  7\tvalue: ", '", "Value": "', "', '", '\\", \\"', ",ParameterValue="),
]


@given(
    st.lists(
        st.tuples(*map(st.sampled_from, (NAMES, SIGNS, ["", "abc123def456", BODY], ["", '"', "'", "@h", '\\"', "')"]))),
        min_size=60,
        max_size=60,
    )
)
def test_the_quick_look_never_passes_what_cleaning_would_change(parts):
    for text in map("".join, parts):
        for payload in ({"text": text}, {text: "some value"}, {"value": "plain", "n": 1, "name": text}):
            assert needs_cleaning(compact(payload)) or Cleaner().clean(payload) == payload


@pytest.mark.parametrize("name", ["n" * 1001, ":" + "n" * 1000, '":' * 501, "\\" * 1001, "n" * 1000 + '"', "é" * 1001])
def test_an_import_cuts_a_long_field_name_as_a_hook_does(name):
    payload = {"text": "plain", "fields": [{name: 1}]}
    assert BulkCleaner().clean_and_encode(payload)[0] == Cleaner().clean(payload) != payload
    assert not needs_cleaning(compact({"text": name, "n" * 999: 1}))


@given(st.randoms(use_true_random=True))
def test_nor_does_it_pass_a_known_secret_in_a_changed_setting(chance):
    for template, secret in chance.sample(SECRETS, 40):
        pieces = re.findall(r"(?s)[A-Za-z0-9]+|.", template.format(secret))
        at = chance.randrange(len(pieces))
        pieces[at] = chance.choice(["", pieces[at].swapcase(), *SIGNS, chance.choice(NAMES)])
        text = "".join(pieces)
        for payload in ({"text": text}, {"lines": text.split("\n")}, {"args": text.split(" ")}):
            assert needs_cleaning(compact(payload)) or Cleaner().clean(payload) == payload
            assert BulkCleaner().clean_and_encode(payload)[0] == Cleaner().clean(payload)


@pytest.mark.parametrize(
    "unit",
    [
        *("token=", 'password="', "://a:", "bearer ", "sk-", "eyJ", "-----BEGIN PRIVATE KEY-----", "token 1 "),
        *(f"{PEM_LINE}\n-----END PRIVATE KEY-----\n", "kind: Secret\ndata:\n", "curl -u ", "echo a | sudo -S "),
        *(
            "a,password\n",
            "password,",
            "token:\n",
            "INTO t (password) VALUES (",
            "the password is ",
            "密码",
            "connect('",
        ),
    ],
)
def test_the_work_on_hostile_text_grows_linearly(unit):
    """Counts calls; `make bench` times such strings, which also covers the work inside each pattern."""

    def calls(repeats):
        counted = []
        sys.setprofile(lambda *_: counted.append(None))
        try:
            redact(unit * repeats)
        finally:
            sys.setprofile(None)
        return len(counted)

    calls(500)
    assert calls(2000) <= 4.5 * calls(500)
