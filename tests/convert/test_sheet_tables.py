import pytest

from tests.convert.making import convert, refusal, rendered, saved
from tests.convert.test_sheets import workbook


def sheet(layout):
    """Rows end with "/" and cells with ",". Digits are saved as numbers."""
    rows = [[int(cell) if cell.isdigit() else cell or None for cell in row.split(",")] for row in layout.split("/")]
    return saved(workbook(*rows))


def blocks(layout):
    return [
        "/".join(",".join(cell.text_content() for cell in row) for row in block.iter("tr")) or block.text_content()
        for block in rendered(convert(sheet(layout)).markdown)[1:]
    ]


ONE_TABLE = {
    "empty corner": (",2021,2022/Income/Teas,210,260", ",2021,2022/Income,,/Teas,210,260"),
    "remark": ("Tree,Age/Apple,12/Plum,7,leans", "Tree,Age,/Apple,12,/Plum,7,leans"),
    "remark after a gap": ("Tree,Age/Apple,12/Plum,7,,leans/Fig,2", "Tree,Age,/Apple,12,/Plum,7,leans/Fig,2,"),
    "spacer columns": ("Line,,Plan,,Spent/Seeds,,4,,3/Tools,,2,,5", "Line,Plan,Spent/Seeds,4,3/Tools,2,5"),
    "groups of columns": (
        "Site,Lo,Hi,,Min,Max/Pond,3,9,,5,8/Wood,4,7,,9,6",
        "Site,Lo,Hi,Min,Max/Pond,3,9,5,8/Wood,4,7,9,6",
    ),
    "spacer rows": ("Route,Stops//North,7//Hill,4//Total,11", "Route,Stops/North,7/Hill,4/Total,11"),
    "both spacers": ("Line,,Plan//Seeds,,4/Hoes,,6//Total,,10", "Line,Plan/Seeds,4/Hoes,6/Total,10"),
    "named groups": ("Line,Plan/Teas,4//Costs//Heat,6", "Line,Plan/Teas,4/Costs,/Heat,6"),
    "only words": ("Name,Team/Ann,Red//Bob,Blue/Cy,Blue", "Name,Team/Ann,Red/Bob,Blue/Cy,Blue"),
    "one header cell": (",Kilos/Apple,12/Pear,8", ",Kilos/Apple,12/Pear,8"),
}
APART = {
    "title": ("Yield/Autumn/Tree,Kilos/Apple,120", ["Yield", "Autumn", "Tree,Kilos/Apple,120"]),
    "title over years": ("Yield/Tree,2021,2022/Apple,12,30", ["Yield", "Tree,2021,2022/Apple,12,30"]),
    "source": ("Tree,Kilos/Apple,12/Source: the scales", ["Tree,Kilos/Apple,12", "Source: the scales"]),
    "side by side": ("Tree,Kg,,Tool,No/Fig,9,,Hoe,2/Elm,5,,Saw,3", ["Tree,Kg/Fig,9/Elm,5", "Tool,No/Hoe,2/Saw,3"]),
    "one above another": ("Tree,Kilos/Fig,9//Tool,Count/Hoe,2", ["Tree,Kilos/Fig,9", "Tool,Count/Hoe,2"]),
    "under a header of years": (
        "Tree,A,B/Fig,9,4//Crop,2021,2022/Rye,2,6",
        ["Tree,A,B/Fig,9,4", "Crop,2021,2022/Rye,2,6"],
    ),
    "each with a title": (
        "Name,Team/Ann,Red//Rooms/Room,Use/Hall,Talks",
        ["Name,Team/Ann,Red", "Rooms", "Room,Use/Hall,Talks"],
    ),
}


@pytest.mark.parametrize(("layout", "table"), ONE_TABLE.values(), ids=ONE_TABLE)
def test_gaps_within_a_table_do_not_part_it(layout, table):
    assert blocks(layout) == [table]


@pytest.mark.parametrize(("layout", "parts"), APART.values(), ids=APART)
def test_what_only_stands_near_a_table_stays_apart(layout, parts):
    assert blocks(layout) == parts


def test_the_empty_cells_of_a_sparse_table_count_toward_the_limit():
    staircase = "/".join("," * step + "1,2" for step in range(30))
    assert refusal(sheet(staircase), max_cells=500).code == "too_large"


def test_a_sheet_is_streamed_and_so_is_not_bound_by_the_limit_on_markup():
    assert convert(sheet("/".join(["Fig,9"] * 1000)), max_markup_bytes=20_000).markdown.count("| Fig | 9 |") == 1000
