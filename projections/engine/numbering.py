"""Creates and drops the views' tables. In SQLite a large one stores a number for each session, in place of its id.

Queries never see that. The rows are in `NAME_rows`, and `NAME` is an SQL view that can also be written to.
"""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

_NUMBERS = sa.Table(
    "session_numbers",
    sa.MetaData(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("session_id", sa.Text, nullable=False, unique=True),
)


def numbered(table: sa.Table) -> sa.Table:
    """Marks a table as one with so many rows for each session that the ids would take much of its room."""
    table.info["numbered"] = True
    return table


def create_table(connection: sa.Connection, table: sa.Table) -> None:
    if not _is_numbered(connection, table):
        table.create(connection)
        return
    _NUMBERS.create(connection, checkfirst=True)
    stored = table.to_metadata(sa.MetaData(), name=f"{table.name}_rows")
    stored.c.session_id.type = sa.Integer()
    stored.create(connection)
    name, columns, key = table.name, table.c.keys(), table.primary_key.columns.keys()
    shown = ", ".join(f'{"numbers" if column == "session_id" else name}."{column}"' for column in columns)
    for statement in (
        f"""CREATE VIEW {name} AS SELECT {shown} FROM {name}_rows AS {name}
            JOIN session_numbers AS numbers ON numbers.number = {name}.session_id""",
        # An outer OR REPLACE would turn an OR IGNORE here into one that gives the session another number.
        f"""CREATE TRIGGER {name}_insert INSTEAD OF INSERT ON {name} BEGIN
            INSERT INTO session_numbers (session_id) SELECT NEW.session_id WHERE {_number_in("NEW")} IS NULL;
            INSERT INTO {name}_rows VALUES ({_values_of("NEW", columns)}); END""",
        f"""CREATE TRIGGER {name}_delete INSTEAD OF DELETE ON {name} BEGIN
            DELETE FROM {name}_rows WHERE ({", ".join(key)}) = ({_values_of("OLD", key)}); END""",
    ):
        connection.exec_driver_sql(statement)


def drop_table(connection: sa.Connection, name: str) -> None:
    if connection.dialect.name == "sqlite" and name in sa.inspect(connection).get_view_names():
        connection.exec_driver_sql(f"DROP VIEW {name}")
        name = f"{name}_rows"
    connection.execute(sa.schema.DropTable(sa.Table(name, sa.MetaData()), if_exists=True))


def copy_rows(connection: sa.Connection, table: sa.Table, database: str) -> None:
    """Adds the rows of a plain table with the same name in an attached database."""
    source = f"{database}.{table.name}"
    if not _is_numbered(connection, table):
        connection.exec_driver_sql(f"INSERT INTO main.{table.name} SELECT * FROM {source}")
        return
    # The trigger would do the same, but takes twice as long.
    connection.exec_driver_sql(
        f"INSERT OR IGNORE INTO session_numbers (session_id) SELECT DISTINCT session_id FROM {source}"
    )
    values = _values_of("given", table.c.keys())
    connection.exec_driver_sql(f"INSERT INTO main.{table.name}_rows SELECT {values} FROM {source} AS given")


def drop_unused_numbers(connection: sa.Connection, tables: Sequence[sa.Table], session_ids: Collection[str]) -> None:
    """Forgets the ids of those sessions that no table has rows of any more."""
    own = _NUMBERS.c.session_id == sa.bindparam("id")
    numbered_tables = [table for table in tables if _is_numbered(connection, table)]
    in_use = (sa.exists().where(table.c.session_id == sa.bindparam("id")) for table in numbered_tables)
    if session_ids and numbered_tables:
        connection.execute(_NUMBERS.delete().where(own, ~sa.or_(*in_use)), [{"id": name} for name in session_ids])


def _is_numbered(connection: sa.Connection, table: sa.Table) -> bool:
    return connection.dialect.name == "sqlite" and bool(table.info.get("numbered"))


def _number_in(row: str) -> str:
    return f"(SELECT number FROM session_numbers WHERE session_id = {row}.session_id)"


def _values_of(row: str, columns: Sequence[str]) -> str:
    return ", ".join(_number_in(row) if column == "session_id" else f'{row}."{column}"' for column in columns)
