"""Flags the commands of frameworks and migration tools that empty a database, or change its schema at a loss."""

from ..run import Run
from .tables import Table, is_listed, operands_of
from .targets import ask_unless_throwaway

_SCRIPTS = "db[:_-]reset*|db[:_-]drop*|db[:_-]wipe*|db[:_-]nuke*|reset[:_-]db*|drop[:_-]db*|*migrate[:_-]reset*"
_RAKE = (
    "db:drop*|db:reset*|db:purge*|db:migrate:reset*|db:schema:load*|db:structure:load*|db:truncate_all|db:seed:replant"
)
COMMANDS: Table = {
    "prisma": ("migrate reset", "db push --accept-data-loss|--force-reset"),
    "drizzle-kit": ("push|push:* --force",),
    "supabase": ("db reset", "stop --no-backup", "migration down --linked"),
    "knex": ("migrate:rollback --all",),
    "sequelize sequelize-cli": ("db:drop|db:migrate:undo:all|db:seed:undo:all",),
    "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm": ("schema:drop",),
    "mikro-orm": ("schema:drop|schema:fresh -r|--run", "migration:fresh"),
    "ace": ("migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate",),
    "alembic": ("downgrade base !--sql",),
    "flask": ("db downgrade base !--sql",),
    "manage.py django-admin": ("flush|reset_db|reset_schema", "migrate * zero !--plan|--fake"),
    "rails rake": (f"... {_RAKE}|db:setup !-T|-D|--tasks", "db:migrate version=0"),
    "artisan": ("migrate:fresh|migrate:reset|migrate:refresh|db:wipe",),
    "console": (
        "doctrine:database:drop|d:d:d|doctrine:schema:drop -f|--force",
        "doctrine:fixtures:load !--append",
        "doctrine:migrations:migrate first|0",
    ),
    "mix": ("ecto.reset|ecto.drop|ash.reset|ash_postgres.drop", "do ... ecto.reset*|ecto.drop*", "ecto.rollback --all"),
    "dotnet": ("ef database drop", "ef database update 0"),
    "dotnet-ef": ("database drop", "database update 0"),
    "flyway": ("... clean",),
    "liquibase": ("dropall|drop-all",),
    "mvn mvnw gradle gradlew sbt": ("... flyway:clean|*flywayclean|dropall|*:dropall|liquibasedropall",),
    "diesel sqlx": ("database|db reset|drop", "migration revert|redo -a|--all"),
    "sea-orm-cli": ("migrate fresh|reset|refresh",),
    "goose": ("... reset", "... down-to 0"),
    "migrate": ("drop", "down -all"),
    "airflow wasp hanami redwood rw": ("db reset|drop",),
    "payload spark yii": ("migrate:fresh|migrate:reset|migrate:refresh|migrate/fresh", "migrate/down all"),
    "graphile-migrate db-migrate soda": ("reset|drop|db:drop",),
    "buffalo": ("pop|db reset|drop",),
    "kysely": ("migrate:rollback --all", "migrate rollback --all"),
    "drush": ("sql:drop|sql-drop|sql:create|site:install|site-install|si",),
    "magento": ("setup:uninstall", "setup:install --cleanup-database"),
    "phinx cake": ("... rollback -t=0|--target=0",),
    "sqitch": ("revert !--to|--to-change",),
    "yoyo": ("rollback -a|--all",),
    "gel edgedb": ("branch|database wipe|drop",),
    "skeema": ("push --allow-unsafe",),
    "sqlpackage": ("... /p:blockonpossibledataloss=false",),
    "dbmate": ("drop",),
    "atlas": ("schema clean", "schema apply --auto-approve"),
    "hasura": ("migrate apply --down=all",),
    # A project's own script is not opened, but these names leave no doubt.
    "npm pnpm yarn bun mise composer": (f"run {_SCRIPTS}", _SCRIPTS),
    "make just task": (f"{_SCRIPTS} !-n",),
}
TABLES = (COMMANDS,)


def check(run: Run) -> None:
    if is_listed(run, COMMANDS):
        ask_unless_throwaway(run, "migration.reset", operands=operands_of(run, COMMANDS))
