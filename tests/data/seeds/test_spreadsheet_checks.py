"""Rows and numbers from spreadsheets that are not data, and data that only resembles them."""

import pytest

ROWS = "1,Ann,1.5,10\n2,Bo,2.25,20\n3,Cy,4,35\n"
HEADER = "id,name,price,weight\n"
SALES = "region,item,amount\nNorth,a,10\nNorth,b,25\n{}\nSouth,a,7\nSouth,b,9\n{}\n"
REGIONS = "region,amount\n{}North,10\nSouth,20\nWest,30\n{}"
YEARS = "year,region,amount\n2023,N,1\n2023,S,5\n{}2024,N,2\n2024,S,7\n{}"
DAYS = "1,45322\n2,45323\n3,45371\n"


@pytest.mark.parametrize(
    ("text", "line", "cause", "declared"),
    [
        (HEADER + ROWS + "Total,,7.75,65\n", 5, "sum of column 'price'", {"id": "text"}),
        (HEADER + ROWS + "\n,Grand Total:,,65\n", 6, "sum of column 'weight'", {"name": "text"}),
        (HEADER + ROWS + ",,7.75,65\n", 5, "count twice", {"id": "integer"}),
        ("k;v\na;1.000,33\nb;2,33\nSumme;1.002,67\n", 4, "count twice", {"k": "text"}),
        (HEADER + ",,$,-\n" + ROWS, 2, "units, such as '$' for 'price'", {"price": "text"}),
        (HEADER + ",(full),(EUR),kg\n" + ROWS, 2, "units", {"price": "text"}),
        (HEADER + ROWS + HEADER + ROWS, 5, "repeats the header", {"weight": "text"}),
        ("id,cohort\n1,45292\n2,45323\n3,45352\n4,45383\n", 2, "Excel's", {"cohort": "integer"}),
        (SALES.format("North Total,,35", "South Total,,16"), 4, "twice", {"region": "text"}),
        (SALES.format("North,Subtotal,35", "South,Subtotal,16"), 4, "twice", {"item": "text"}),
        (SALES.format("Total,,35", "Total,,16"), 4, "count twice", {"region": "text"}),
        (SALES.format(",,35", ",,16"), 4, "column 'amount'", {"region": "text"}),
        (HEADER + "Total,,7.75,65\n" + ROWS, 2, "column 'price'", {"id": "text"}),
        (REGIONS.format("", "All,60\n"), 5, "twice", {"region": "text"}),
        (REGIONS.format("", "Total sales,60\n"), 5, "twice", {"region": "text"}),
        (REGIONS.format("Total,60\n", ""), 2, "twice", {"region": "text"}),
        (REGIONS.format("", "Subtotal,60\nTax,6\n"), 5, "twice", {"region": "text"}),
        (REGIONS.format("", "East,5\nYhteensä,65\n"), 6, "twice", {"region": "text"}),
        (REGIONS.format("World,65\n", "East,5\n"), 2, "twice", {"region": "text"}),
        (HEADER + ROWS + ",Di,7.75,65\n", 5, "twice", {"id": "integer"}),
        (YEARS.format("2023,Total,6\n", "2024,Total,9\n"), 4, "twice", {"region": "text"}),
        (YEARS.format("", "2023,All,6\n2024,All,9\n"), 6, "twice", {"region": "text"}),
        (SALES.format("North,Total,35", "South,Total,16"), 4, "twice", {"item": "text"}),
        (REGIONS.format("", "total_sales,60\n"), 5, "twice", {"region": "text"}),
        (REGIONS.format("All Saints,40\n", "Total,100\n"), 6, "twice", {"region": "text"}),
        (SALES.format("N,Subtotal,35", "S,Subtotal,16\nTotal,,51"), 8, "twice", {"region": "text"}),
        ("k,share\na,33.3\nb,33.3\nc,33.3\nTotal,100.0\n", 5, "twice", {"k": "text"}),
        ("k,v\n" + "a,1\n" * 10_001 + "All,10001\n", 10_003, "twice", {"k": "text"}),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_it_is_refused_until_the_column_is_declared(read, refusal, text, line, cause, declared):
    error, [(name, kind)] = refusal(text), declared.items()
    assert cause in error.message and error.places[0].line == line
    assert f"{{{name!r}: {kind}}}" in error.hint
    assert read(text, **declared).rows.num_rows == len(text.replace("\n\n", "\n").splitlines()) - 1


@pytest.mark.parametrize(
    "text",
    [
        "company,staff\nShell,90\nEni,30\nTotal,100\n",
        "n,fibonacci\n1,1\n2,2\n3,3\n",
        "company,listed\nShell,1\nEni,0\nTotal,1\n",
        "company,listed\nShell,1\nTotal,0\nEni,1\n",
        "company,listed\nTotal,1\nShell,0\nEni,1\n",
        "scope,active\nall,1\nall,1\nall,1\nown,1\nown,1\nown,1\n",
        REGIONS.format("", "East,60\n"),
        "id,amount\n1,10\n2,20\n3,35\n4,65\n",
        "entry,amount\nsale,5\nrefund,-5\nsale,125\nsale,125\n",
        "side,amount\ndebit,15\ndebit,22\ncredit,30\ncredit,7\n",
        "code,label\nm,missing\n1,low\n2,high\n",
        "a,b\nn/a,\n1,2\n3,4\n",
        "unit,grams\nkg,1000\nlb,453\noz,28\n",
        "name,kind\nname,noun\nrun,verb\nkind,kind\n",
        "zip,salary,date_id,update,date\n45322,45322,45322,45322,20240131\n",
        "id,film,minutes\n1,Up,50\n2,Heat,63\n3,Total Recall,113\n4,Jaws,124\n",
        "id,company,staff\n1,Shell,90\n2,Eni,30\n3,Total,100\n",
        "id,v\n1,4\n2,1\n,5\n3,7\n,2\n4,1\n",
        "id,v\n" + "1,1\n2,1\n,2\n" * 2 + "3,1\n4,1\n,1\n" * 3,
        "item,eur\nRent,5\nWages,7\nTotal costs,12\nTax,1\n",
        "id,tickets_created\n" + DAYS,
        "id,visits_per_day\n" + DAYS,
        "flat,month\na,45000\nb,38500\nc,41250\n",
        "week,created\n1,45322\n2,28011\n3,61007\n",
        "id,date\n1,19753\n2,19754\n3,19790\n",
    ],
)
def test_data_that_only_resembles_them_loads(read, text):
    assert read(text).rows.num_rows == text.count("\n") - 1


def test_a_serial_number_is_never_guessed_to_be_a_date(refusal):
    assert "Excel's number for a date" in refusal("day\n45322\n", day="date").message


@pytest.mark.parametrize("name", ["sales_year_to_date", "depends_on", "response_time", "amount"])
def test_numbers_of_the_size_of_excel_dates_load_with_no_note(read, name):
    seed = read(f"id,{name}\n1,40123\n2,39877\n3,41051\n")
    assert (seed.rows[name].to_pylist(), seed.notes) == (["40123", "39877", "41051"], [])


@pytest.mark.parametrize("name", ["order_date", "seen_at", "sold_on", "day", "DateOfBirth"])
def test_under_the_name_of_a_date_they_load_with_a_note(read, name):
    seed = read(f"id,{name}\n{DAYS}")
    assert seed.types == ["integer", "integer"]
    assert "may hold Excel's numbers for dates, such as 45322" in seed.notes[0]
