# Made from project.py and the verbs' options by `python -m tests.support.project_stub`. Do not edit.

from collections.abc import Iterable, Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pandas import DataFrame

from sqlmagic_models.frontends.views.cards import Card
from sqlmagic_models.services.workspace import Workspace

class Project:
    """A dbt project. Every call sees its files as they are at that moment."""

    def run(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        changed: bool = False, full_refresh: bool = False, empty: bool = False,
        sample: str | None = None, event_time_start: str | date | None = None,
        event_time_end: str | date | None = None, threads: int | None = None,
        fail_fast: bool | None = None, no_raise: bool = False, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Build models, in DAG order."""

    def build(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        changed: bool = False, resource_type: str | Iterable[str] | None = None,
        exclude_resource_type: str | Iterable[str] | None = None, full_refresh: bool = False,
        empty: bool = False, sample: str | None = None, event_time_start: str | date | None = None,
        event_time_end: str | date | None = None, store_failures: bool = False, show: bool = False,
        threads: int | None = None, fail_fast: bool | None = None, no_raise: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Load seeds, build models and snapshots, and test each before its children are built."""

    def test(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        resource_type: str | Iterable[str] | None = None,
        exclude_resource_type: str | Iterable[str] | None = None, store_failures: bool = False,
        threads: int | None = None, fail_fast: bool | None = None, no_raise: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Run data tests and unit tests."""

    def seed(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        full_refresh: bool = False, frame: DataFrame | None = None, overwrite: str | None = None,
        show: bool = False, threads: int | None = None, fail_fast: bool | None = None,
        no_raise: bool = False, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Load CSV files into tables."""

    def snapshot(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        empty: bool = False, threads: int | None = None, fail_fast: bool | None = None,
        no_raise: bool = False, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Record how rows have changed since the last snapshot."""

    def source_freshness(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        threads: int | None = None, fail_fast: bool | None = None, no_raise: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Check how old the newest row of each source is."""

    def clone(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        resource_type: str | Iterable[str] | None = None,
        exclude_resource_type: str | Iterable[str] | None = None, full_refresh: bool = False,
        threads: int | None = None, fail_fast: bool | None = None, no_raise: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Make views here of the relations that the run in --state built elsewhere."""

    def run_operation(
        self, macro: str, *, args: Mapping[str, Any] | str | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> Any:
        """Call a macro, and give back what it returns."""

    def docs_generate(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        compile: bool = True, empty_catalog: bool = False, static: bool = False,
        threads: int | None = None, fail_fast: bool | None = None, no_raise: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> None:
        """Write the docs site as one index.html, with manifest.json and catalog.json."""

    def docs_serve(
        self, *, port: int | None = None, browser: bool = True, stop: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> str | None:
        """Serve the docs site on 127.0.0.1. In a notebook or in Python, it runs in the background."""

    def docs(
        self, name: str, *, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> Card:
        """Show the docs page of a model, seed, snapshot, source, exposure or macro."""

    def dag(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> Card:
        """Draw the graph, with how each node and its tests last fared."""

    def deps(
        self, *, upgrade: bool = False, lock: bool = False, add_package: str | None = None,
        source: Literal['hub', 'git', 'local'] = 'hub', target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> None:
        """Install the packages that packages.yml or dependencies.yml lists."""

    def retry(
        self, *, state: str | PathLike[str] | None = None, threads: int | None = None,
        fail_fast: bool | None = None, no_raise: bool = False, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Run again what failed or was skipped in the last command, with that command's options."""

    def results(
        self, *, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """The results of the last command that ran nodes, even if it raised."""

    def show(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        inline: str | None = None, cte: str | None = None, limit: int = 100,
        max_rows: int = 5000000, full_refresh: bool = False, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Preview the rows of a model's current SQL. Nothing that exists is changed."""

    def ref(
        self, name: str, *, version: str | float | None = None, max_rows: int = 5000000,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """All rows of a built model, seed or snapshot."""

    def source(
        self, source: str, table: str, *, max_rows: int = 5000000, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """All rows of a source's table."""

    def failures(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        whole: bool = False, max_rows: int = 5000000, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """A test's failing rows, or the whole rows of a model that fail any of its tests."""

    def ls(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        resource_type: str | Iterable[str] | None = None,
        exclude_resource_type: str | Iterable[str] | None = None, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """List nodes."""

    def compile(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        inline: str | None = None, full_refresh: bool = False, empty: bool = False,
        threads: int | None = None, fail_fast: bool | None = None, no_raise: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> Any:
        """Write the SQL of nodes to target/compiled. For one node, also return it."""

    def parse(
        self, *, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> None:
        """Read the whole project, report all that is wrong with it, and write manifest.json."""

    def debug(
        self, *, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> None:
        """Show which files and target are in use, and try to connect."""

    def clean(
        self, *, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> None:
        """Delete the project's `clean-targets`, but never its own files."""

    def load(
        self, name: str, *, version: str | None = None, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> str:
        """Load a file into this cell, to edit and save it again."""

    def status(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """List what is unbuilt, edited or out of date, and why."""

    def diff(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        key: str | Iterable[str] | None = None, no_key: bool = False, limit: int = -1,
        max_rows: int = 5000000, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """The rows that would differ if a model were rebuilt now. Nothing is changed."""

    def cost(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        full_refresh: bool = False, threads: int | None = None, no_raise: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Check models' SQL without running it: its bytes and price, or the rows that are expected."""

    def lineage(
        self, name: str, *, upstream: bool = False, downstream: bool = False,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Where the columns of a model, seed or source come from, and where they go."""

    def promote(
        self, name: str, *, to: str | PathLike[str] = '', dry_run: bool = False,
        unchecked: bool = False, overwrite: str | None = None, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Make a scratch query a model, and what it reads models, seeds and sources."""

    def describe(
        self, *selectors: str | Iterable[str], select: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None, selector: str | None = None,
        indirect_selection: Literal['eager', 'cautious', 'buildable', 'empty'] | None = None,
        state: str | PathLike[str] | None = None, defer: bool = False,
        defer_state: str | PathLike[str] | None = None, favor_state: bool = False,
        save: bool = False, overwrite: str | None = None, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """Profile the columns of a model, seed, snapshot or source, and suggest tests that hold."""

    def mv(
        self, old: str, new: str, *, overwrite: str | None = None, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> None:
        """Rename or move a model or seed, and rewrite the refs and YAML that name it."""

    def history(
        self, name: str, *, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> DataFrame:
        """List the saved versions of a file, and of its YAML entry, oldest first."""

    def undo(
        self, name: str, *, overwrite: str | None = None, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> None:
        """Bring back the version of a file before its last save."""

    def __init__(
        self, path: str | PathLike[str] | None = None, target: str | None = None, *,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False
    ) -> None:
        """Open the project at `path`, or the nearest."""

    @classmethod
    def init(
        cls, path: str | PathLike[str], *, target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False
    ) -> Self:
        """Make a project on DuckDB, unless one is there, and open it."""

    @classmethod
    def of(
        cls, workspace: Workspace
    ) -> Self:
        ...

    @property
    def root(
        self
    ) -> Path:
        ...

    def query(
        self, sql: str, frames: Mapping[str, DataFrame] | None = None, *, write: bool = False,
        out: str | None = None, limit: int = -1, max_rows: int = 5000000, target: str | None = None,
        profile: str | None = None, profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> Any:
        """All rows of a scratch query, which may use dbt's Jinja and read `frames` by name."""

    def model(
        self, name: str, sql: str, *, python: bool = False, draft: bool = False,
        build: bool = False, overwrite: str | None = None, full_refresh: bool = False,
        no_raise: bool = False, out: str | None = None, limit: int = 100, max_rows: int = 5000000,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> Any:
        """Check, save and preview a model, as `%%model` does."""

    def save(
        self, kind: str, name: str, text: str, *, draft: bool = False, build: bool = False,
        overwrite: str | None = None, full_refresh: bool = False, no_raise: bool = False,
        out: str | None = None, limit: int = 100, max_rows: int = 5000000,
        target: str | None = None, profile: str | None = None,
        profiles_dir: str | PathLike[str] | None = None,
        vars: Mapping[str, Any] | str | None = None, quiet: bool = False,
        target_path: str | PathLike[str] | None = None, print: bool = True, debug: bool = False,
        log_level: Literal['debug', 'info', 'warn', 'error', 'none'] | None = None,
        partial_parse: bool = True, max_bytes: int | str | None = None,
        warn_error: bool | None = None, warn_error_options: Mapping[str, Any] | str | None = None,
        write_json: bool = True
    ) -> Any:
        """Check and save another kind of file, as `%%dbt KIND NAME` does."""

    def close(
        self
    ) -> None:
        """Close the connections. A later call opens them again."""

    def __enter__(
        self
    ) -> Self:
        ...

    def __exit__(
        self, *exception: object
    ) -> None:
        ...
