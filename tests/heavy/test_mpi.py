"""--mpi on MPICH and Open MPI. The launchers have a network of their own, with only loopback."""

import struct
from pathlib import Path

import pytest
import spec_reader as spec
from harness import WISP, csv_rows, pick, run, spans, wisp, wisp_json
from known_paths import MS, build, expect_path

APART = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
LAUNCHERS = {
    "mpich": "mpirun.mpich -launcher fork -hosts 127.0.0.1".split(),
    "openmpi": "mpirun.openmpi --oversubscribe --bind-to none --mca btl self,vader".split(),
}
# Each scene's ranks, length and work.
SCENES = {name: (2, 200, 200) for name in "wildcard polling probing persistent order".split()}
SCENES |= dict(collectives=(4, 200, 200), halves=(4, 100, 300))
FORTRAN = """use {}
integer :: rank, error, number, total
call MPI_Init(error)
call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
number = 5
if (rank == 0) call MPI_Send(number, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
if (rank == 1) call MPI_Recv(number, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &
    MPI_STATUS_IGNORE, error)
call MPI_Allreduce(number, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
if (total /= 10) stop 1
call MPI_Finalize(error)
end
"""


@pytest.fixture(scope="module", params=LAUNCHERS)
def program(request, tmp_path_factory):
    name = tmp_path_factory.mktemp("built") / request.param
    return build(f"mpicc.{request.param}", "mpi.c", name=name)


def record(family, ranks, *command):
    launch = [*LAUNCHERS[family], "-n", ranks, *command]
    assert "wisp:" not in run(*APART, WISP, "record", "-q", "--mpi", *launch, env=AS_ROOT).stderr


def traffic(*files):
    return pick(wisp_json("report", *files)["traffic"], "from_rank", "to_rank", "messages", "bytes")


def test_work_between_polls_counts(program):
    record(program.name, 2, program, "working")
    assert wisp_json("path")["work_ns"] > 150 * MS


@pytest.mark.parametrize("scene", SCENES)
def test_length_and_work(program, scene):
    ranks, *times = SCENES[scene]
    record(program.name, ranks, program, scene)
    rows = expect_path(*times)["threads"]
    assert [row["thread"] for row in rows if row["busy_ns"]] == [f"rank {n}" for n in range(ranks)]


def test_a_large_send_waits_for_its_receiver(program):
    record(program.name, 2, program, "receiver")
    expect_path(200, 200)
    assert spans()["MPI_Send"]["waiting_ns"] > 50 * MS


def test_traffic_is_between_ranks_of_the_world(program):
    record(program.name, 4, program, "halves")
    assert traffic() == [(n, n ^ 2, 6, 5 * 8 * (10 + n) + 4) for n in (3, 2, 1, 0)]
    assert len(csv_rows("report", "--traffic", "--top", 3)) == 3
    rows = wisp_json("sql", "select sum(bytes) as sum from flows")["rows"]
    assert rows[0]["sum"] == sum(row[3] for row in traffic())


@pytest.mark.parametrize("family", LAUNCHERS)
@pytest.mark.parametrize("module", ["mpi", "mpi_f08"])
def test_fortran(family, module):
    Path("pair.f90").write_text(FORTRAN.format(module))
    run(f"mpif90.{family}", "pair.f90", "-o", "pair")
    record(family, 2, "./pair")
    assert traffic() == [(0, 1, 1, 4)] and spans()["MPI_Allreduce"]["count"] == 2
    assert wisp_json("path")["unmatched_reads"] == 0


def move_to_another_host(path, offset_ns):
    data = bytearray(path.read_bytes())
    data[56:124] = struct.pack("<Q60s", spec.number(data, 56, 8) + offset_ns, b"elsewhere")
    data[124:128] = struct.pack("<I", spec.checksum(bytes(data[:124])))
    path.write_bytes(data)


def test_a_file_for_each_rank_and_a_skewed_clock(program):
    each = [WISP, "record", "-q", "--mpi", "-o", "rank.%p.wisp", program, "wildcard"]
    run(*APART, *LAUNCHERS[program.name], "-n", 2, *each, env=AS_ROOT)
    files = sorted(Path().glob("rank.*.wisp"))
    expect_path(200, 200, *files)
    assert "1 of the job's 2 ranks" in wisp("path", files[0]).stdout

    move_to_another_host(files[1], 7 * 10**9)
    expect_path(200, 200, *files)
    fit = wisp_json("info", *files)["clocks"][1]
    assert abs(fit["offset_ns"] + 7e9) <= fit["error_ns"] + MS
    rows = wisp_json("sql", "select min(to_ns - from_ns) as least from flows", *files)["rows"]
    assert rows[0]["least"] >= 0
