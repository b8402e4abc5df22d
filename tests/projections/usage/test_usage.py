import pytest

from hookledger.projections.local_views import open_views
from hookledger.projections.usage.prices import Price
from hookledger.projections.usage.view import usage
from tests.builders import NOON, SECOND, answer, append, hook, record, tool_result

RANDOM = "msg_01XFDUDYJgAACzvnptvVoYEL"


def totals(log, **options):
    with open_views(log) as views:
        return usage(views, **options)["totals"]


def response(id=RANDOM, model="claude-sonnet-4-5", stop="end_turn", at=NOON, fields=None, **used):
    message = {"id": id, "model": model, "stop_reason": stop, "usage": {"input_tokens": 1000, **used}}
    return record("assistant", [], at, message=message, **fields or {})


def total(cost, tokens, started):
    used = {"claude-sonnet-4-5": {"inputTokens": tokens, "costUSD": cost}}
    return {"type": "cost-state", "uuid": f"{cost}", "sessionId": "s", "startTime": started // 1000, "modelUsage": used}


@pytest.mark.parametrize("id", ["chatcmpl-1", RANDOM])
def test_one_id_with_two_requests_is_two_responses(log, id):
    for request in ("one", "one", "two", "two"):
        append(log, response(id, fields={"requestId": request}))
    assert totals(log)["input"] == 2000


def test_a_gateways_id_counts_each_response_once_within_and_across_sessions(log):
    blocks = [answer(words, "chatcmpl-1", output) for words, output in (("Let me", 2), ("look.", 10))]
    append(log, *blocks, tool_result("x"), answer("Found.", "chatcmpl-1"))
    append(log, record("user", "again"), answer("Found.", "chatcmpl-1", at=NOON + SECOND))
    append(log, answer("Hello.", "chatcmpl-1", session="other"))
    append(log, *(one | {"uuid": one["uuid"][::-1], "sessionId": "fork"} for one in blocks))
    assert (totals(log)["input"], totals(log)["output"]) == (400, 40)


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3),
        ("global.anthropic.claude-opus-4-6-v1", 5),
        ("claude-3-5-sonnet-v2@20241022", 3),
        ("anthropic/claude-sonnet-4.5", 3),
        ("claude-4.5-sonnet-thinking", 3),
        ("anthropic/claude-opus-4.6-fast", 30),
        ("claude-opus-5-6[1m]", 4),
        ("claude-sonnet-5-6", 2),
        ("openai/gpt-5", 1.25),
        ("gpt-5-high", 1.25),
        ("gemini-3-pro", 2),
        ("models/gemini-2.5-pro", 1.25),
    ],
)
def test_each_providers_spelling_is_priced(log, model, dollars):
    append(log, response(model=model))
    assert totals(log)["cost"] == pytest.approx(dollars / 1000)


def test_a_long_request_is_priced_by_its_own_size_and_not_by_a_sum(log):
    append(
        log,
        *(response(f"{RANDOM}{number}", input_tokens=size) for number, size in enumerate([150_000] * 2 + [300_000])),
    )
    assert totals(log)["cost"] == pytest.approx(0.3 * 3 + 0.3 * 6)


@pytest.mark.parametrize("name", ["claude-opus-4-8", "Claude-Opus-4.8", "us.anthropic.claude-opus-4-8-v1:0"])
def test_the_users_price_wins_under_any_spelling(log, name):
    append(log, response(model="anthropic/claude-opus-4.8", speed="fast"))
    assert totals(log, prices={name: Price(1000, 0)})["cost"] == 1


def test_what_is_only_a_lower_bound_says_so(log):
    append(log, response(stop=None, output_tokens=1))
    assert (totals(log)["output_lower_bound"], totals(log)["cost_lower_bound"]) == (True, True)
    append(log, response(output_tokens=500))
    assert (totals(log)["output_lower_bound"], totals(log)["cost_lower_bound"]) == (False, False)
    append(log, response(RANDOM + "2", "claude-opus-5-6", speed="fast"))
    assert (totals(log)["output_lower_bound"], totals(log)["cost_lower_bound"]) == (False, True)


def test_each_of_the_hosts_totals_covers_only_its_own_run(log):
    def at(minutes):
        return NOON + minutes * 60 * SECOND

    append(log, response(RANDOM + "1", at=at(1)), total(1, 1000, at(0)))
    append(log, response(RANDOM + "2", at=at(11)))  # this run crashed, and left no total
    append(log, response(RANDOM + "3", at=at(21)), total(2, 1000, at(20)))
    assert (totals(log)["cost"], totals(log)["cost_source"]) == (3.003, "host+table")


@pytest.mark.parametrize(("sent", "fresh"), [(1000, 100), (50, 50)])
def test_cursors_stop_gives_the_turns_tokens(log, sent, fresh):
    used = {"input_tokens": sent, "output_tokens": 7, "cache_read_tokens": 800, "cache_write_tokens": 100}
    for turn in "ab":
        append(log, hook("stop", conversation_id="c", generation_id=turn, model="claude-4.5-sonnet", **used))
    assert [totals(log)[kind] for kind in ("input", "output", "cache_read", "cache_write")] == [
        2 * fresh,
        14,
        1600,
        200,
    ]


def test_a_total_covers_a_subagent_that_went_on_after_the_main_agent(log):
    append(log, response(), total(1, 2000, NOON), response(RANDOM + "2", at=NOON + SECOND, fields={"agentId": "a"}))
    assert (totals(log)["cost"], totals(log)["cost_source"]) == (1, "host")


def test_a_forks_total_does_not_pay_again_for_a_parent_without_one(log):
    parent = response(fields={"session": "parent", "parentUuid": None})
    append(log, parent, response(RANDOM + "2", fields={"parentUuid": parent["uuid"]}), total(0.006, 2000, NOON))
    assert totals(log)["cost"] == 0.006
