"""The examples of docs/guides/packages.md, with servers on loopback in the place of their hosts."""

import shlex

from tests.services.deps.shelf import package_files, tarball
from tests.support.manual import blocks


def test_each_kind_of_source_and_each_command(shop, hub, repository):
    hub.publish("dbt-labs/dbt_utils", "1.3.0", "1.4.0")
    repository.commit({f"dbt/{p}": text for p, text in package_files("shared").items()}, tag="v2.1")
    shop.write({f"../common/{path}": text for path, text in package_files("common").items()})
    [listed] = blocks("docs/guides/packages.md", "yaml")
    for theirs, ours in {
        "https://{{ env_var('DBT_ENV_SECRET_TOKEN') }}@git.example.com/data/shared.git": repository.url,
        "https://files.example.com/audit.tar.gz": hub.serve(
            "a.tar.gz", tarball(package_files("audit"))
        ),
    }.items():
        listed = listed.replace(theirs, ours)
    assert "https:" not in listed
    shop.write({"packages.yml": listed})
    versions = []
    for line in blocks("docs/guides/packages.md")[0].splitlines():
        shop.deps(*shlex.split(line)[2:])
        versions.append(shop.installed()["dbt_utils"])
    assert versions == ["1.4.0", "1.4.0", "1.3.0"]
    assert shop.installed().keys() == {"dbt_utils", "shared", "audit", "common"}
