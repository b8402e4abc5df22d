import pytest

from hookledger.projections.engine.selection import Selection
from hookledger.projections.local_views import open_views
from hookledger.projections.search.query import search
from hookledger.projections.search.ranking import OCCURRENCES, rank
from tests.agent import command, command_json, folded
from tests.builders import NOON, SECOND, answer, append, record, tool_result, tool_use
from tests.searching import QUERIES, SESSION, searchable


def hits(log, text, *, newest_first=True, only_typed=False, **selection):
    with open_views(log) as views:
        return search(views, text, Selection(**selection), newest_first=newest_first, only_typed=only_typed)


def best(log, text, **options):
    """Returns the sessions in their order, as a search with the usual limit gives them."""
    return list(dict.fromkeys(hit["session_id"] for hit in hits(log, text, newest_first=False, limit=50, **options)))


def tell(log, session, prompt, said="Done.", output="", failed=False):
    """Appends a session that is later than all before it."""
    place = {"session": session, "at": NOON + log.last_position() * SECOND}
    append(log, record("user", prompt, **place))
    append(log, tool_use("make", session, **place), tool_result(output, session, failed, **place))
    append(log, answer(said, session, **place))


@pytest.mark.parametrize(("text", "snippets"), QUERIES)
def test_what_is_found(log, text, snippets):
    append(log, *searchable())
    found = hits(log, text)
    assert len(found) == len(snippets)
    assert all(part in hit["snippet"] for part, hit in zip(snippets, found, strict=True))


def test_pages_count_only_true_hits(log):
    append(log, *(record("user", f"{'red-fox' if number % 2 else 'fox red'} {number}") for number in range(200)))
    assert [hit["snippet"] for hit in hits(log, "red-fox", limit=2, offset=60)] == ["red-fox 79", "red-fox 77"]


def test_the_index_holds_no_text(log):
    append(log, *searchable())
    with open_views(log) as views:
        assert search(views, SESSION[:8])
        assert views.connection.exec_driver_sql("SELECT count(*) FROM search_words").scalar() == 0


def test_a_word_deep_in_a_huge_prompt_is_found(log):
    append(log, record("user", " ".join(f"word{number}" for number in range(90_000))))
    assert "word61234 " in hits(log, "word61234 word7")[0]["snippet"]


@pytest.mark.parametrize(("text", "snippets"), [query for query in QUERIES if query[1]])
def test_ranking_still_leads_to_the_exact_step(log, text, snippets):
    append(log, *searchable())
    assert snippets[0] in hits(log, text, newest_first=False, limit=50)[0]["snippet"]


def test_any_word_is_enough_and_a_rare_one_counts_most(log):
    tell(log, "zoom", "The picture flickered while zooming")
    for number in range(4):
        tell(log, f"other-{number}", "Make the picture larger")
    assert best(log, "that time the pictures kept flickering on a zoom")[0] == "zoom"
    assert len(best(log, "pictures")) == 5


def test_what_the_person_typed_outweighs_what_the_agent_said(log):
    tell(log, "typed", "refunds are wrong", "taxes are fine")
    tell(log, "said", "taxes are wrong", "refunds are fine")
    assert best(log, "refunds") == ["typed", "said"] and best(log, "taxes") == ["said", "typed"]


def test_chinese_is_ranked_by_pairs_of_signs(log):
    tell(log, "zoom", "縮放的時候畫面會閃爍")
    tell(log, "pages", "換頁的時候太靈敏了")
    assert best(log, "上次那個縮放閃爍的問題") == ["zoom"]


def test_a_phrase_comes_first_unasked_and_quotes_require_it(log):
    tell(log, "exact", "Clone it", output="noise " * 300 + "fatal: exit status 128 from git", failed=True)
    tell(log, "longer", "Clone it", output="exit status 1280")
    tell(log, "scattered", "What status does line 128 give on exit? The exit status matters.")
    first, *_ = hits(log, "exit status 128", newest_first=False, limit=50)
    assert first["session_id"] == "exact" and 40 < first["snippet"].index("exit status 128") < 80
    assert set(best(log, "exit status 128")) == {"exact", "longer", "scattered"}
    assert best(log, '"exit status 128"') == best(log, "\u201cexit status 128\u201d clone") == ["exact"]
    assert best(log, '"exit status 128" "no such words"') == []


@pytest.mark.parametrize("part", ["SessionEnded", "sessionended", "Ended", "HTTPReply", "Reply"])
def test_a_part_of_an_identifier_is_found(log, part):
    tell(log, "s", "Look", output="func markSessionEnded(sendHTTPReply bool) and suspended")
    assert best(log, part) == ["s"] and len(hits(log, part)) == 1


def test_only_what_was_typed_can_be_searched(log):
    tell(log, "typed", "mend the refunds")
    tell(log, "other", "mend the cart", "refunds too", "refunds")
    tell(log, "plan", "Implement the following plan:\n# Refunds")
    assert best(log, "refunds", only_typed=True) == ["typed"]
    assert [hit["session_id"] for hit in hits(log, "refunds", only_typed=True)] == ["typed"]


def test_a_session_shows_three_steps_with_its_failure_among_them_or_all_on_request(log):
    tell(log, "s", "Test it", output="--- FAIL: TestRefund", failed=True)
    for number in range(30):
        append(log, tool_use("go test -run TestRefund", f"c{number}", at=NOON + (9 + number) * SECOND))
    shown = hits(log, "TestRefund", newest_first=False, limit=50)
    assert len(shown) == 3 and "FAIL" in shown[0]["snippet"] and shown[0]["title"] == "Test it"
    assert len(hits(log, "TestRefund", newest_first=False)) == 31


def test_the_session_in_which_a_test_failed_comes_before_those_in_which_it_passed(log):
    tell(log, "failed", "Test it", output="--- FAIL: TestRefund", failed=True)
    tell(log, "passed", "Test it", output="--- PASS: TestRefund")
    assert best(log, "TestRefund") == ["failed", "passed"]


def test_a_search_says_when_no_step_holds_every_word(agent, inside):
    agent.prompt("Mend the refunds")
    assert "No step holds every word" in command("search", "refunds", "zebra")
    assert command("search", "refunds", "mend").splitlines()[1].endswith(" you    Mend the refunds")


def test_the_ranking_follows_a_growing_session_and_an_erasure(agent, inside):
    def sessions(words):
        return {hit["session_id"] for hit in command_json("search", f"{words} elsewhere")}

    agent.prompt("Mend the refunds")
    assert sessions("refund") == {"session-1"}
    agent.prompt("Now the zebras")
    assert sessions("zebra") == sessions("refund") == {"session-1"}
    agent.machine.run("forget", "--text", "zebras", "--yes")
    with folded(agent.machine) as views:
        assert [list(rank(views, [stem], Selection()).scores) for stem in ("zebra", "refund")] == [[], ["session-1"]]
    agent.machine.run("forget", "--session", "session-1", "--yes")
    with folded(agent.machine) as views:
        assert views.connection.execute(OCCURRENCES.select()).all() == []
