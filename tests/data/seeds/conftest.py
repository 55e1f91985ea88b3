import pytest

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.data.seeds.seed_reader import read_seed


@pytest.fixture(scope="session")
def read():
    def read(content, delimiter=None, **column_types):
        data = content.encode() if isinstance(content, str) else content
        text = decode(data, "seeds/s.csv", verbatim=True)
        return read_seed(text, "seeds/s.csv", delimiter=delimiter, column_types=column_types)

    return read


@pytest.fixture(scope="session")
def read_column(read):
    """Reads `cells` as the column `v`, beside another that keeps each row from being blank."""

    def read_column(cells, separator=",", **column_types):
        lines = [f"v{separator}other", *(f"{cell}{separator}x" for cell in cells)]
        return read("\n".join(lines), **column_types)

    return read_column


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(*arguments, **options):
        with pytest.raises(SqlmagicError) as caught:
            read(*arguments, **options)
        assert caught.value.places[0].path == "seeds/s.csv"
        return caught.value

    return refusal
