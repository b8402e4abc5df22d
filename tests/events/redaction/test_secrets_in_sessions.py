"""Secrets and look-alikes in the places where a session meets them. All are model-written, and made up."""

import json

import pytest

from hookledger.events.redaction.cleaning import Cleaner
from hookledger.events.redaction.screening import BulkCleaner
from hookledger.events.redaction.secrets import redact

RANDOM = "Vb7Kq2Xn9Rw4Ls8Md3Tz6Hy1Pc5Gf0Ja"
HEX = "9f2c7e41b8a05d63c1e97f24a6b3d850"
UUID = "6f1d3c2a-8b47-4e95-a0d2-7c53e9b14f68"
CHOSEN = "Maple!Otter42"
PHRASE = "copper-walrus-seven-lanterns"

# `@@` stands for the secret.
ANY_SECRET = [
    *("ENCRYPTION_KEY=@@", "export HMAC_KEY='@@'", "  signing_key: @@", "spring.datasource.password=@@"),
    *("const s = process.env.JWT_SECRET || '@@';", 'const s = process.env["API_TOKEN"] ?? "@@";'),
    *("os.getenv('DB_PASSWORD') or '@@'", 'os.environ.get("app_secret", "@@")', "${SMTP_PASSWORD:-@@}"),
    *(': "${API_TOKEN:=@@}"', "secret: ${JWT_SECRET:@@}", 'ENV.fetch("SECRET_KEY_BASE") { "@@" }'),
    *('env::var("API_KEY").unwrap_or_else(|_| "@@".to_string())', 'config("SECRET_KEY", default="@@")'),
    *("env('DB_PASSWORD', '@@')", "getenv('DB_PASS') ?: '@@'", 'System.getenv().getOrDefault("DB_PASSWORD", "@@")'),
    *("JWT_SECRET: z.string().default('@@')", "const jwtSecret =\n  process.env.JWT_SECRET ||\n  '@@';"),
    *('val apiKey: String = "@@"', 'db_password <- "@@"', "'password' => '@@',", 'password: "@@",', ':secret => "@@"'),
    *("<key>APIToken</key>\n\t<string>@@</string>", "Server=db;User Id=sa;Password=@@;Encrypt=true"),
    *("Client secret: @@", "Admin password : @@", "[INFO] Generated root password: @@", "password    @@"),
    *('{"db": {"sensitive": true, "type": "string", "value": "@@"}}', '{"value": {"a": "@@"}, "sensitive": true}'),
    *('{"out": {"sensitive": true, "type": ["list", "string"], "value": [\n"@@"]}}', '"db_password": {"value": "@@"}'),
    *(
        "id,email,password\n1,ann@example.com,@@\n",
        "name\tpassword\trole\nann\t@@\tadmin",
        '"user";"password"\n"a";"@@"',
    ),
    " id | name | password \n----+------+----------\n  1 | ann  | @@\n(1 row)",
    "+----+----------+\n| id | password |\n+----+----------+\n|  1 | @@ |\n+----+----------+",
    *("USER   PASSWORD   ROLE\nann    @@   admin", "     1\tuser,password\n     2\tann,@@"),
    "INSERT INTO users (id, name, password) VALUES (1, 'ann', 'x'), (2, 'bob', '@@');",
    *("ALTER ROLE app WITH LOGIN PASSWORD '@@';", "rabbitmqctl add_user app @@", "echo '@@' > secrets/db_password.txt"),
    *("a senha do banco é @@", "数据库密码是@@，请登录", "Das Passwort lautet @@.", "le mot de passe est @@"),  # noqa: RUF001
    *("la contraseña es @@", "Пароль: @@", "パスワード：@@", "set the staging password to @@ and retry"),  # noqa: RUF001
    *("kubectl create secret generic db --from-literal=password=@@", "helm install --set auth.rootPassword=@@ db"),
]
RANDOM_OR_STRONG = [
    *("MAILER_KEY=@@", 'var jwtKey = []byte("@@")', "jwt.sign(payload, '@@', { expiresIn: '1h' })"),
    *('DriverManager.getConnection(url, "app", "@@")', "crypto.createHmac('sha256', '@@')", "smtp_password,@@"),
    *('if (password === "@@") {', "Your new API token (it is shown once):\n\n    @@\n", "use @@ as the password"),
    *("api_keys:\n  - @@\n", "The password for the elastic user has been reset to @@"),
]
ONLY_RANDOM = [
    *(
        "DD_APP_KEY=@@",
        "AZURE_STORAGE_KEY=@@",
        'Created token "ci" with value @@',
        "algoliaAdminKey: '@@'",
        "Unseal Key 1: @@",
        "API key ...... : @@",
        "Root Token: @@",
    ),
    *("here is the api key for staging: @@", "-H 'Ocp-Apim-Subscription-Key: @@'", "Signing secret  @@"),
    *("tenant,api_key\nacme,@@", '[{"keyName": "key1", "value": "x"}, {"name": "MAPS_KEY", "value": "@@"}]'),
    *("-[ RECORD 1 ]--\nid      | 1\napi_key | @@", "aws configure set aws_secret_access_key @@"),
]
IN_TEXT = [
    *((setting, secret) for setting in ANY_SECRET for secret in (RANDOM, CHOSEN, PHRASE)),
    *((setting, secret) for setting in RANDOM_OR_STRONG for secret in (RANDOM, CHOSEN)),
    *((setting, secret) for setting in ONLY_RANDOM for secret in (RANDOM, HEX, UUID)),
    *((f"{prefix}@@", RANDOM * 2) for prefix in ("glsa_", "dp.st.prd.", "ATATT3", "sntryu_", "acme_live_", "ops_eyJ")),
    *(("abc8Q" + "~@@", RANDOM), ("1234567890:A" + "A@@x", RANDOM), ("@@-u" + "s14", HEX), ("S" + "K@@", HEX)),
    ('MNEMONIC="@@"', "ripple oven satisfy tunnel margin exotic ladder pupil canyon velvet orbit thumb"),
    ("DB_PASSWORD=@@ make migrate\nconnecting with @@", CHOSEN),
]
PRINTED_BY = [
    "kubectl get secret db -o yaml | grep url | awk '{print $2}' | base64 --decode",
    *("heroku auth:token", "gcloud auth print-access-token 2>/dev/null", "aws ecr get-login-password --region eu"),
    "kubectl -n shop get secret db -o jsonpath='{.data.url}' | base64 -d; echo",
    *("cd infra && terraform output -raw db_password", "vault kv get -field=dsn secret/db", "op read op://a/b/c"),
    *("printenv STRIPE_SECRET", 'echo "$API_TOKEN"', "cat ~/.vault-token", "docker exec db cat /run/secrets/db"),
    *("security find-generic-password -s app -w", "aws configure get aws_secret_access_key", "pass show work/db"),
    *("jq -r .client_secret creds.json", "grep DB_PASSWORD .env | cut -d= -f2", "heroku config:get SECRET_KEY_BASE"),
    *('psql -tAc "select api_key from tenants limit 1"', "az account get-access-token --query accessToken -o tsv"),
]
LOOK_ALIKES = [
    *('"jsonwebtoken": "^9.0.2"', '"next-auth": "4.24.5", "csrf-token": "~1.2.0"', "jsonwebtoken: 9.0.2"),
    *("API_KEY=your-api-key-here", "GITHUB_TOKEN=ghp_" + "x" * 36, "DB_PASSWORD=changeme", "SECRET_KEY=<generate one>"),
    *("postgres://user:password@localhost/db", "password = (sensitive value)", "Password: ********"),
    *(f"STRIPE_PUBLISHABLE_KEY=pk_live_{RANDOM}", f"PUBLIC_KEY={RANDOM}", f"CACHE_KEY={HEX}", f"key: deps-{HEX}"),
    *(f"Idempotency-Key: {UUID}", f'"nextPageToken": "{RANDOM}"', f"KMS_KEY_ID={UUID}", f"client_id: {UUID}"),
    *(
        'STORAGE_KEY = "app.settings.v2"',
        "SORT_KEY=created_at",
        'TOKEN_KEY = "auth_token"',
        "ssh_key: ~/.ssh/id_ed25519",
    ),
    *('"password": "Password"', '"password": "Mot de passe"', '"password": "Password must be 8 characters"'),
    *('ACCESS_TOKEN = "access_token"', "forgotPassword: '/forgot-password'", 'RESET_PASSWORD = "auth/resetPassword"'),
    *("secretName: db-credentials-v2", "existingSecret: pg-auth-2", "secret: my-tls-secret", "TOKEN_TTL=3600"),
    *(
        "PASSWORD_MIN_LENGTH=12",
        "PASSWORD_HASHER=argon2id",
        "POSTGRES_PASSWORD_FILE=/run/secrets/db",
        "id-token: write",
    ),
    *("token: ${{ secrets.GITHUB_TOKEN }}", "DB_PASSWORD=op://prod/db/password", "apiKey: process.env.API_KEY || ''"),
    *("process.env.TOKEN_ISSUER || 'shop-api'", 'os.getenv("SECRET_BACKEND", "vault")', 'token: "keyword.control"'),
    *(
        'eos_token = "<|endoftext|>"',
        f"token: 0x{HEX}12ab34cd",
        "PublicKeyToken=b77a5c561934e089",
        "token_count: 48213",
    ),
    *(f"Fixed the token refresh in commit {HEX}", "The password is hashed with PBKDF2-HMAC-SHA256", "auth: oauth2"),
    *(
        "The key fingerprint is:\nSHA256:" + RANDOM,
        "Password last changed: 2031-04-02",
        "Token expires: 2031-04-02T10:00Z",
    ),
    *('{"vpc": {"sensitive": false, "type": "string", "value": "vpc-0a1b2c3d4e5f"}}', "password = form.password1"),
    *(f"id,token_count,key_id\n1,48213,{HEX}", "| Token | Meaning |\n|---|---|\n| `IDENT` | A name |"),
    " Column   | Type\n----------+------\n password | varchar(255)\n api_key  | text",
    *("NAME       TYPE     DATA   AGE\ndb-secret  Opaque   2      41d", "--- PASS: TestToken2Refresh (0.01s)"),
    *("const token = await getToken2(user);", "password: Optional[str] = None", "secret = settings.SECRET_KEY"),
    *(
        f"secret_arn = arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-{RANDOM[:6]}",
        "signingkey = 3AA5C34371567BD2",
    ),
]


def stored_result(command, output):
    payload = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": output}}
    cleaned = Cleaner().clean(payload)
    assert BulkCleaner().clean_and_encode(payload)[0] == cleaned
    return cleaned["tool_response"]["stdout"]


@pytest.mark.parametrize(("setting", "secret"), IN_TEXT)
def test_a_secret_is_removed_wherever_a_session_meets_it(setting, secret):
    payload = {"prompt": setting.replace("@@", secret)}
    cleaned = Cleaner().clean(payload)
    assert secret[:6] not in cleaned["prompt"] and secret[-6:] not in cleaned["prompt"]
    assert BulkCleaner().clean_and_encode(payload)[0] == cleaned


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_a_look_alike_is_kept(text):
    assert redact(text) == text


def test_a_version_in_a_field_with_a_secrets_name_is_kept():
    dependencies = {"jsonwebtoken": "^9.0.2", "generate-password": "1.7.1"}
    assert Cleaner().clean(dependencies) == dependencies


def test_only_the_secret_column_of_a_table_goes():
    table = f"id,password,commit\n1,{CHOSEN},{HEX}\n2,sunshine,{HEX}\n3,NULL,{HEX}"
    assert redact(table) == table.replace(CHOSEN, "[REDACTED]").replace("sunshine", "[REDACTED]")


@pytest.mark.parametrize("command", PRINTED_BY)
@pytest.mark.parametrize("secret", [HEX, UUID, "sunshine"])
def test_what_a_command_prints_as_its_job_is_removed(command, secret):
    assert stored_result(command, f"{secret}\n") == "[REDACTED]\n"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (
            "printf 'host=a\\n' | git credential fill",
            "protocol=https\nhost=git2.example.com\nusername=ann7\npassword=@@",
        ),
        ("git status -s; gh auth token; ls", " M app.py\n@@\nMakefile\nsetup2.py"),
        ("kubectl get secret db -o jsonpath='{.data}'", '{"dsn":"@@"}'),
        ("vault kv get secret/db", "Key    Value\n---    -----\ndsn    @@\nversion    3"),
        ("openssl rand -hex 16", "@@"),
        ("./scripts/issue-token.sh ann", "@@\n"),
        (f"DB_PASSWORD={HEX}; ./migrate.sh $DB_PASSWORD", "+ connect app @@ db"),
    ],
)
def test_the_rest_of_such_an_output_is_kept(command, output):
    assert stored_result(command, output.replace("@@", HEX)) == output.replace("@@", "[REDACTED]")


@pytest.mark.parametrize(
    ("command", "output"),
    [
        *(("git rev-parse HEAD", HEX), ("terraform output -raw vpc_id", HEX), ("gh auth token | md5sum", HEX)),
        *(("TOKEN=$(gh auth token); git rev-parse HEAD", HEX), ("grep -rl 'gh auth token' .", "Makefile")),
        *(("heroku auth:token", "Error: not logged in"), ("kubectl get secrets -o name", "secret/db-2")),
        *(("cat /etc/passwd", "root:x:0:0:root:/root:/bin/sh"), ("echo ${API_TOKEN:+present}", "present")),
        *(("gh auth token > token.txt && echo saved", "saved"), ("printenv TOKEN_ISSUER", "shop-api")),
    ],
)
def test_the_output_of_other_commands_is_kept(command, output):
    assert stored_result(command, output) == output


@pytest.mark.parametrize(
    "payload",
    [
        {"command": "heroku auth:token", "output": f"{HEX}\n"},
        {"tool_input": {"command": "heroku auth:token"}, "tool_output": json.dumps({"output": f"{HEX}\n"})},
        {"tool_input": {"command": "heroku auth:token"}, "error": f"Exit code 1\n{HEX}"},
        {"tool_input": {"command": "heroku auth:token"}, "tool_response": {"llmContent": f"Output: {HEX}\nSignal: 0"}},
        {"toolArgs": '{"command": "heroku auth:token"}', "toolResult": {"textResultForLlm": f"{HEX}\n<exited with 0>"}},
        {"tool_calls": [{"tool_input": {"command": "heroku auth:token"}, "tool_response": HEX}]},
        {"payload": {"command": ["bash", "-lc", "heroku auth:token"], "aggregated_output": HEX, "stdout": HEX}},
        {"tool_input": {"file_path": "/app/config/master.key"}, "tool_response": {"file": {"content": HEX}}},
    ],
)
def test_each_hosts_way_of_giving_a_command_with_its_output_is_understood(payload):
    cleaned = Cleaner().clean(payload)
    assert HEX not in json.dumps(cleaned)
    assert BulkCleaner().clean_and_encode(payload)[0] == cleaned
