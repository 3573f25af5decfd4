"""Ties the store to Aegra's tables, so that PostgreSQL itself holds two rules that Aegra does not."""

from .database import Database, migrate_database

ONE_RUN = "folkmoot_one_run_per_thread"
_OWNERS = {"threads": "id", "requests": "thread_id", "calls": "thread_id", "events": "thread_id"}


def attach_to_aegra(database: Database) -> None:
    """To be called after Aegra's own migrations, by one worker at a time."""
    with database.begin_transaction() as execute:
        # Not plain "folkmoot": a schema with the name of the database user would capture Aegra's tables.
        execute("CREATE SCHEMA IF NOT EXISTS folkmoot_store")
    migrate_database(database, "The PostgreSQL database")
    with database.begin_transaction() as execute:
        if database.has_table(execute, f"public.{ONE_RUN}"):
            return
        # Aegra would let two runs, such as two decisions on one draft, work on a thread at once.
        execute(f"CREATE UNIQUE INDEX {ONE_RUN} ON public.runs (thread_id) WHERE status IN ('pending', 'running')")
        # A deleted thread's id can be taken by another user, who must not inherit its ledger.
        for table, column in _OWNERS.items():
            execute(f"ALTER TABLE {table} ADD FOREIGN KEY ({column}) REFERENCES public.thread ON DELETE CASCADE")
