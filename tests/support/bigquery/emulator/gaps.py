"""Where local-bigquery differs from the service as Google documents it, or is needlessly slow."""

import re

import duckdb
from local_bigquery.catalog import datasets
from local_bigquery.engine import database, sessions
from local_bigquery.errors import BigQueryError, from_exception
from local_bigquery.jobs import load, query, runner, store
from local_bigquery.models import JobStatistics, JobStatistics3


def without_geography():
    """Its functions would download an extension of DuckDB, and no test needs them."""
    database.FUNCTIONS = [path for path in database.FUNCTIONS if path.stem != "geography"]


def projects_in_memory():
    """In place of a DuckLake on disk for each, which takes several times as long."""

    def attach(connection, project):
        connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {database.quote(project)}")
        database._attached.add(project)

    database._attach = attach
    database.projects = lambda: sorted(database._attached)
    connect = duckdb.connect
    offline = {"autoinstall_known_extensions": False, "threads": 1}
    duckdb.connect = lambda config=None: _WithoutDuckLake(connect(config=(config or {}) | offline))


class _WithoutDuckLake:
    def __init__(self, connection):
        self._connection = connection

    def execute(self, sql, *arguments):
        if sql.startswith("SET ducklake"):
            return None
        if sql.endswith("emulator.duckdb' AS emulator"):
            sql = "ATTACH ':memory:' AS emulator"
        return self._connection.execute(sql, *arguments)

    def __getattr__(self, name):
        return getattr(self._connection, name)


def jobs_in_memory():
    jobs = {}

    def save(job):
        jobs[job.jobReference.projectId, job.jobReference.jobId] = job
        return job

    store.save, store.load = save, lambda *key: jobs.get(key)


def dry_runs_in_sessions():
    outside = runner._dry_run

    def dry_run(project, configuration):
        if not configuration.query.connectionProperties:
            return outside(project, configuration)
        session = runner._session(project, configuration.query)
        try:
            with session.lock:
                statistics, _, _ = query.execute(
                    session.cursor, project, None, configuration.query, True, session
                )
        except Exception as error:
            raise runner.synchronous(from_exception(error)) from error
        job = runner._job(project, None, configuration)
        job = job.replace(jobReference=job.jobReference.without("jobId"))
        return runner._done(job, JobStatistics(query=statistics))

    runner._dry_run = dry_run


def dry_runs_with_temporary_functions():
    execute = query._execute

    def with_functions(cursor, project, job_id, config, dry_run, isolated, context, statements):
        functions = [each for each in statements if dry_run and each.kind == "TEMP_FUNCTION"]
        if functions and len(statements) == len(functions) + 1:
            execute(cursor, project, None, config, False, isolated, context, functions)
            statements = statements[-1:]
        return execute(cursor, project, job_id, config, dry_run, isolated, context, statements)

    query._execute = with_functions


def loads_into_sessions():
    def run(cursor, config, upload):
        if config.destinationTable.datasetId != "_SESSION":
            return load.run(cursor, config, upload)
        session, fields = sessions.get(config.connectionProperties[0].value), config.schema_.fields
        with session.lock, load._reading({upload: None}):
            reader = load._reader(session.cursor, f"['{upload}']", config, fields)
            values, bad = load._projection(config, fields, [])
            if session.cursor.sql(f"SELECT 1 FROM {reader} WHERE {bad} LIMIT 1").fetchall():
                raise BigQueryError("invalid", "Error while reading data")
            table = database.quote(config.destinationTable.tableId)
            session.cursor.execute(f"INSERT INTO temp.{table} SELECT {values} FROM {reader}")
        return JobStatistics3()

    runner.HANDLERS["load"] = run


def loads_of_intervals():
    decoded = load._decoded
    canonical = r"^(-?)(\d+)-(\d+) (-?\d+) "

    def with_intervals(expression, field, depth=0):
        if field.type != "INTERVAL" or field.mode == "REPEATED":
            return decoded(expression, field, depth)
        return rf"regexp_replace({expression}, '{canonical}', '\1\2 years \1\3 months \4 days ')"

    load._decoded = with_intervals


def positions_of_unknown_names():
    """BigQuery says where each is. Here it is where the name first stands."""
    execute = query.execute

    def with_position(cursor, project, job_id, config, *rest, **named):
        try:
            return execute(cursor, project, job_id, config, *rest, **named)
        except BigQueryError as error:
            name = re.fullmatch(r"Unrecognized name: (\w+)", error.message)
            if name and (found := re.search(rf"\b{name[1]}\b", config.query)):
                above = config.query[: found.start()].split("\n")
                error.message += f" at [{len(above)}:{len(above[-1]) + 1}]"
            raise

    query.execute = with_position


def dataset_named_main():
    """DuckDB has one in every catalog, which the emulator leaves out of listings."""
    others = datasets.list_

    def listed(project, *arguments, **named):
        main = [datasets.get(project, "main")] if datasets.exists(project, "main") else []
        return [*main, *others(project, *arguments, **named)]

    datasets.list_ = listed


def forget_project(project):
    """Every lookup reads the whole catalog, so each project that is kept slows the others."""
    if project in database._attached:
        database._attached.discard(project)
        database.execute(f"DETACH {database.quote(project)}")
    for kind in database.RESOURCES:
        database.execute(f"DELETE FROM emulator.{kind} WHERE project_id = ?", [project])


def apply():
    without_geography()
    projects_in_memory()
    jobs_in_memory()
    dry_runs_in_sessions()
    dry_runs_with_temporary_functions()
    loads_into_sessions()
    loads_of_intervals()
    positions_of_unknown_names()
    dataset_named_main()
