import io

import polars as pl
import pytest

from wayfolk.core.errors import InputError
from wayfolk.core.parquet import require_whole, streamed, to_parquet

TRIPS = pl.DataFrame({"person_id": range(50), "mode": ["walk", "car"] * 25})


def test_table_reads_back_and_a_change_to_any_byte_of_its_data_is_found(tmp_path):
    data, path = to_parquet(TRIPS), tmp_path / "trips.parquet"
    path.write_bytes(data)
    require_whole(path, remedy="")
    assert pl.read_parquet(path).equals(TRIPS)
    for at in range(0, data.index(b"wayfolk_checksum"), 7):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(InputError, match=r"trips\.parquet is damaged\. Restore it\."):
            require_whole(path, remedy="Restore it.")


@pytest.mark.parametrize("rows", [7, 50])
def test_table_that_is_written_in_parts_reads_back_whole(rows):
    table = streamed(TRIPS.iter_slices(rows)).select("mode", "person_id")
    assert pl.read_parquet(to_parquet(table)).equals(TRIPS.select("mode", "person_id"))


def test_table_without_a_checksum_must_decode(tmp_path):
    TRIPS.write_parquet(content := io.BytesIO())
    data, path = content.getvalue(), tmp_path / "trips.parquet"
    path.write_bytes(data)
    require_whole(path, remedy="")
    path.write_bytes(data[:10] + b"\xff" * 100 + data[110:])
    with pytest.raises(InputError, match="is damaged"):
        require_whole(path, remedy="")
