"""speedscope, in Chromium, finds the report's times in Chrome JSON."""

from harness import wisp
from peer_readers import speedscope_table
from scripted import play


def test_totals_and_self_times():
    play(
        "0 begin frame;1000000 begin é%22;1000000 int n 1;1000000 write x;4000000 end;"
        "4000000 count c 1;4000000 begin é%22;4000000 read x;4000000 mark m;6000000 end;"
        "6000000 begin empty;6000000 end;9500000 end"
    )
    wisp("export", "-o", "out.json.gz")
    found = speedscope_table("out.json.gz")
    assert found["frame"] == ["9.50ms", "4.50ms"] and found['é"'] == ["5.00ms", "5.00ms"]
