import pytest

from hookledger.events.store.log import Log
from hookledger.projections.local_views import open_views
from hookledger.projections.usage.storage import KINDS
from hookledger.projections.usage.view import FURTHER_GROUPS, usage
from tests.builders import NOON, SECOND, append, record
from tests.projections.usage.test_usage import RANDOM, total

MINUTE = 60 * SECOND


def response(minute, read, written, *tools, **fields):
    used = {
        "input_tokens": 7,
        "output_tokens": 101,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }
    message = {"id": f"{RANDOM}{minute}", "model": "claude-sonnet-4-5", "stop_reason": "tool_use", "usage": used}
    calls = [
        {"type": "tool_use", "id": f"call{minute}{tool}", "name": tool, "input": {"subagent_type": "Explore"}}
        for tool in tools
    ]
    return [record("assistant", [one], NOON + minute * MINUTE, message=message, **fields) for one in calls or [{}]]


def a_day(log):
    append(log, *response(0, 0, 50_000, "Read", "Grep"), *response(1, 50_000, 2000, "Task"))
    append(log, *response(2, 0, 9000, agentId="a"))
    append(log, *response(20, 10_000, 45_000))  # the cache had held 52,000
    append(log, *response(40, 55_000, 3000, "Read"))  # this cache lives an hour
    append(log, {**record("system", "", NOON + 41 * MINUTE), "subtype": "compact_boundary"}, *response(42, 0, 8000))


def rows_by(log, name):
    with open_views(log) as views:
        return {row[name]: row for row in usage(views, by=[name])["rows"]}


def test_only_what_the_cache_had_held_counts_as_written_again(log):
    a_day(log)
    rows = rows_by(log, "cause")
    assert {cause: row["cache_write"] for cause, row in rows.items()} == {
        "turn": 58_000,
        "long_context": 0,
        "cache_rewrite": 42_000,
        "subagent": 9000,
        "compaction": 8000,
    }
    assert (rows["cache_rewrite"]["cost"], rows["cache_rewrite"]["responses"]) == (0.1575, 1)


def test_a_response_is_shared_among_the_tools_that_it_called(log):
    a_day(log)
    assert {tool: row["cache_write"] for tool, row in rows_by(log, "tool").items()} == {
        "Read": 28_000,
        "Grep": 25_000,
        "Task": 2000,
        "(no tool)": 62_000,
    }


@pytest.mark.parametrize("by", [*([name] for name in FURTHER_GROUPS), FURTHER_GROUPS])
@pytest.mark.parametrize("has_a_total", [False, True])
def test_every_grouping_adds_up(log, by, has_a_total):
    a_day(log)
    append(log, *[total(2, 232_648, NOON)] * has_a_total)
    with open_views(log) as views:
        whole, rows = usage(views)["totals"], usage(views, by=by)["rows"]
    for kind in (*KINDS, "cost"):
        assert sum(row[kind] for row in rows) == pytest.approx(whole[kind], abs=1e-5)


def test_a_hosts_total_is_shared_by_what_each_kind_of_token_costs(log):
    a_day(log)
    listed = rows_by(log, "cause")
    append(log, total(2 * sum(row["cost"] for row in listed.values()), 232_648, NOON))
    assert rows_by(log, "cause")["cache_rewrite"]["cost"] == pytest.approx(2 * 0.1575)


def test_pruning_keeps_causes_and_tools(machine):
    with Log(machine.home) as log:
        a_day(log)
    before = [machine.json("usage", "--by", name)["rows"] for name in ("cause", "tool")]
    assert machine.json("prune", "--older-than", "0s", "--yes")
    assert machine.json("replay", "s")[0]["pruned"]
    assert [machine.json("usage", "--by", name)["rows"] for name in ("cause", "tool")] == before
