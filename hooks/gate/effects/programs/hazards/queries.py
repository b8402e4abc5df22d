"""Reads a query, or a script that talks to a database, to see whether it removes or overwrites data wholesale."""

import re

from ......events.shell.limits import MAX_COMMAND_LENGTH
from ....limits import MAX_CODE_LENGTH
from ....paths.names import is_throwaway

_NOT_CODE = r"""--[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|'(?:[^'\\]|\\[\s\S])*+'?"""
_NAME = r"""[`"\[]?([\w.$#@\ue000-\ue002?%-]+(?:[`"\]]\.[`"\[]?[\w$-]+)*)"""
_RUNS_TEXT = r"(?i)\\gexec|\bexec(?:ute)?[ (]|sp_msforeachtable"
_STARTS_A_STATEMENT = r"(?i)(\bis not null|\bthen|\bloop|\n)(?=\s{0,20}(?:drop (?:table|database)|truncate table) )"
_DROPS = r"drop (?:foreign |external )?(table|database|schema|keyspace|tablespace|owned by|bucket|measurement) "
_AFTER_THE_NAMES = (
    r"|(?:cascade|restrict|restart|continue|purge|sync|no delay|on cluster|with|force|drop|reuse|\(|\W).*"
)
_DROPS_A_COLUMN = r" drop (?!constraint|index|key|foreign|primary|default|not null|check|identity|expression|trigger)"
_CHANGES = (
    rf"(?:^|[()] ?)(?:delete (?:\w+ |\* )?from|delete(?= [\w.\[\]]+$)|update(?= .{{1,300}}? set )) (?:only )?{_NAME}"
)
_ALWAYS_TRUE = (
    r"true|1|(\S+?) ?= ?\1|(?:\w+\.)?(?:row)?id (?:is not null|>=? ?(?:0|-1)|>= ?1|(?:!=|<>) ?0)|[\w.]+ i?like '%'"
)
_CALLS = (
    r"\.(?:dropDatabase|drop_database|drop_all|dropAllTables|drop_collection|dropCollection|flush(?i:all|db))\b",
    r"\bdb\b[\w.\[\]()'\"]{0,80}\.drop\(\)|\)\s*=>\s*[\w.\[\]()]{1,80}\.drop\(\)",
    r"\.(?:deleteMany|delete_many|remove)\(\s*\{\s*\}\s*[,)]|\.deleteMany\(\s*\)",
    r"\.(?:updateMany|update_many)\(\s*\{\s*\}\s*,",
    r"\.objects(?:\.all\(\))?\.(?:delete|update)\(|\.query(?:\(\w+\))?\.delete\(",
    r"\b[A-Z]\w*(?:\.all|\.unscoped)?\.(?:delete_all|destroy_all|update_all)\b|::truncate\(",
    r"\.sync\(\s*\{\s*force: ?true|\.synchronize\(true|\bsequelize\.drop\(",
    r"\.destroy\(\s*\{\s*(?:where: ?\{\s*\}|trunc)",
    r"\bRepo\.(?:delete|update)_all\([A-Z][\w.]*[,)]|\.(?:dropTable|dropTableIfExists|dropSchema|drop_table)\(",
    r"\b(?:table|knex|db|query)\('?'?\)(?:->|\.)(?:truncate|delete|del)\(\)(?!\s*\.)|Schema::drop|\.delete\(\)\.neq\(",
)
STRINGS = r'''"""[\s\S]*?(?:"""|\Z)|\'\'\'[\s\S]*?(?:\'\'\'|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`]*+`?'''
_NAMES_A_STORE = r"(?i:(?:database|db|name|bucket|namespace|index|connect|client|table)\w*)['\"]?\s*[(\[=:]\s*f?$"
_RUNS_SQL = r"(?i:exec\w*|query\w*|run|raw\w*|sql|text|statement|unprepared|prepare|command)!?\(?\s*[rf]?$"


def destructive_statement(sql: str, *, undoes_drops: bool = True) -> str:
    """Returns the first destructive statement, or "". `undoes_drops` is True if a rollback brings a table back."""
    if len(sql) > MAX_COMMAND_LENGTH:
        return "a query that is too long to read"
    if not re.search(r"drop|delete|update|truncate", sql.lower()):
        return ""
    if re.search(_RUNS_TEXT, sql) and (built := built_statement(sql)):
        return built
    plain = re.sub(_NOT_CODE, _without_content, sql)
    plain = re.sub(_STARTS_A_STATEMENT, r"\1;", plain)
    found, made, pending = "", set[str](), None
    for part in re.split(r"(?im);|^[ \t]*+(?:(?:go|/)[ \t\r]*+$|[\\.]\w.*$)|\$\$", plain):
        statement = " ".join(part.split())
        if statement[:6].lower() in ("", "insert", "select"):
            continue
        words = re.sub(r"^(?:explain (?:\(?analyze\b[^()]{0,40}?\) ?|analyze )|begin (?=[dtu]))", "", statement.lower())
        if re.fullmatch(r"(?:begin|start transaction)\b.{0,30}", words):
            pending = found
        elif words in ("rollback", "rollback transaction", "commit") and pending is not None:
            stands = words == "commit" or (not undoes_drops and not found.lower().startswith(("delete", "update")))
            found, pending = found if stands else pending, None
        elif created := re.match(rf"create (?:temp\w* )?(?:table|database|schema) (?!if ){_NAME}", words):
            made.add(created[1])
        elif used := re.match(rf"use {_NAME}", words):
            made = made | {"*"} if is_throwaway(used[1]) else made - {"*"}
        elif not found and "*" not in made and _destroys(words, made):
            found = statement
    return found


def built_statement(text: str) -> str:
    """Describes a destructive statement that is built from a literal, as in `SELECT 'DROP TABLE ' || name`."""
    built = re.search(r"""(?i)['"/](drop table|drop database|truncate|delete from) (?![^'"]{0,200}where)""", text)
    return f"{built[1]} each" if built else ""


def _without_content(match: re.Match[str]) -> str:
    """Blanks a comment or a literal. A short literal is kept, for a condition such as `'a' = 'a'`."""
    text = match[0]
    return " " if text[0] != "'" else text if re.fullmatch(r"'[\w%]{0,8}'", text) else "'...'"


def _destroys(words: str, made: set[str]) -> bool:
    if dropped := re.match(rf"(?:{_DROPS}|truncate (?:table )?)(?:if exists |only )?(.+)", words):
        names = re.findall(rf"(?:^|, ?){_NAME}", dropped[2]) or [""]
        if (
            not re.fullmatch(_AFTER_THE_NAMES, dropped[2][:2000].rpartition(",")[2].strip().partition(" ")[2])
            and not dropped[1]
            and not words.startswith("truncate table")
        ):
            return False  # a sentence that starts with "truncate"
        is_store = dropped[1] in ("database", "schema", "keyspace")
        return not all(_is_scratch(name, made) or (is_store and is_throwaway(name)) for name in names)
    if altered := re.match(rf"alter table (?:if exists |only )?{_NAME}", words):
        deletes_all = " delete where " in words and not _is_narrow(words)  # as ClickHouse has it
        return not _is_scratch(altered[1], made) and (deletes_all or bool(re.search(_DROPS_A_COLUMN, words)))
    if re.match(r"match \(\w+\) (?:detach )?delete ", words):  # Cypher
        return True
    changed = re.search(_CHANGES, words) if words.startswith(("delete", "update", "with")) else None
    return bool(changed and not _is_scratch(changed[1], made) and not _is_narrow(words[changed.end() :]))


def _is_scratch(name: str, made: set[str]) -> bool:
    """True for a temporary table. One called `test_results` is real data, but one in the schema `test` is not."""
    schema, _, table = name.rpartition(".")
    return name in made or is_throwaway(schema) or bool(re.search(r"^[#@]|^_?(?:te?mp|scratch)(?:_|$)|_te?mp$", table))


def _is_narrow(rest: str) -> bool:
    """True if the text after the table's name limits the rows. A subquery's own condition does not."""
    for _ in range(6):
        rest = re.sub(r"\(([^()]*+)\)", lambda inner: "[]" if " where " in inner[1] else f"[{inner[1]}]", rest)
    if re.search(r" (?:limit \d|join )", rest):
        return True
    condition = rest.replace(" where[", " where [").partition(" where ")[2].partition(" returning ")[0][:2000]
    return bool(condition) and not any(
        re.fullmatch(_ALWAYS_TRUE, term.strip("[] ")) for term in condition.split(" or ")
    )


def destructive_call(code: str) -> str:
    """Returns the first destructive call in a database's shell, or in Python, JavaScript, Ruby or PHP, or else ""."""
    if len(code) > MAX_CODE_LENGTH:
        return "a script that is too long to read" if re.search("|".join(_CALLS), code) else ""
    if ":memory:" in code:
        return ""
    found = ""
    for string in re.finditer(STRINGS, code):
        width = 3 if string[0][:3] in ('"""', "'''") else 1
        text = string[0][width:-width]
        if re.search(_RUNS_SQL, code[max(0, string.start() - 30) : string.start()]):
            # The rest of it may follow in more literals.
            rest = re.match(r"""(?:\s*\+?\s*f?(?:"[^"\n]*"|'[^'\n]*'))*""", code[string.end() : string.end() + 2000])
            found = found or destructive_statement(text + re.sub(r"""\s*\+?\s*f?["']""", " ", rest[0] if rest else ""))
    call = re.search("|".join(_CALLS), without_text(code))
    return "" if is_throwaway(*stores_named(code)) else found or (call[0] if call else "")


def stores_named(code: str) -> list[str]:
    """Returns the literals that say which database, bucket or the like a script works on."""
    names = re.findall(r"(?m)^[ \t]*+use (\w+)", code)
    for string in re.finditer(STRINGS, code):
        before = code[max(0, string.start() - 30) : string.start()]
        is_a_persons = re.search(r"(?i)(?<![a-z_])(?:user)?name['\"]?\s*:", before[-12:])
        if " " not in string[0] and ("://" in string[0] or (re.search(_NAMES_A_STORE, before) and not is_a_persons)):
            names.append(re.sub(r"//[^/@]*@", "//", string[0][:2000]))
    return names


def without_text(code: str) -> str:
    """Returns the code without its strings and comments."""
    return re.sub(r"(?m)(?:^|\s)(?:#|//).*", "", re.sub(STRINGS, "''", code))
