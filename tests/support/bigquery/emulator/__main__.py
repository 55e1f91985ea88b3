"""local-bigquery behind Google's parser, on loopback. It runs in .venv/bigquery-emulator.

It prints its two ports, and serves until its standard input closes.
"""

import collections
import logging
import os
import shutil
import socket
import sys
import tempfile
import threading
from pathlib import Path

HOST = "127.0.0.1"


def check_and_record_statements(app):
    import gaps
    from grammar import Grammar
    from local_bigquery.errors import BigQueryError
    from local_bigquery.jobs import query, runner

    grammar, sent = Grammar(), collections.defaultdict(list)
    execute, submit = query.execute, runner.submit

    def checked(cursor, project, job_id, config, *rest, **named):
        if complaint := grammar.complaint(config.query):
            raise BigQueryError("invalidQuery", complaint, "query")
        return execute(cursor, project, job_id, config, *rest, **named)

    def recorded(project, job_id, configuration, upload=None):
        if configuration.query and not configuration.query.defaultDataset:  # else the test's own
            sent[project].append(configuration.query.query)
        return submit(project, job_id, configuration, upload)

    query.execute, runner.submit = checked, recorded
    app.get("/statements/{project}")(lambda project: sent[project])
    app.delete("/statements/{project}")(lambda project: sent.pop(project, None) and None)
    app.delete("/projects/{project}")(gaps.forget_project)


def serve(home):
    os.environ["HOME"] = str(home)  # so that DuckDB loads none of the user's extensions
    import gaps
    import uvicorn
    from local_bigquery import app
    from local_bigquery.engine import database
    from local_bigquery.grpc import server
    from local_bigquery.settings import settings

    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of options that DuckDB lacks
    settings.data_dir = home / "data"
    gaps.apply()
    import sql_gaps  # noqa: F401 - it patches the emulator, on top of `gaps`

    check_and_record_statements(app)
    database.connection()
    _storage, storage_port = server.start(HOST, 0)
    listener = socket.create_server((HOST, int(sys.argv[1]) if sys.argv[1:] else 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], storage_port, flush=True)
    config = uvicorn.Config(app, log_level="warning", timeout_keep_alive=600)
    threading.Thread(target=uvicorn.Server(config).run, args=[[listener]], daemon=True).start()
    sys.stdin.read()


if __name__ == "__main__":
    home = Path(tempfile.mkdtemp(prefix="sqlmagic-bigquery-"))
    try:
        serve(home)
    except KeyboardInterrupt:
        pass
    finally:
        shutil.rmtree(home)
    os._exit(0)  # without waiting for jobs that still run
