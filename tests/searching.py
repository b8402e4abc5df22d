"""One session, and what searching it must give on every database."""

from tests.builders import answer, call_of, record, tool_result, tool_use

SESSION = "5eac4ed0-1111-4222-8333-444455556666"
FILLER = "ok   example.com/pkg 0.01s\n" * 200
# Each query, and a part of each snippet.
QUERIES = [
    ("TestDeepDown/empty_cart", ["--- FAIL: TestDeepDown/empty_cart"]),
    ("testdeep", ["TestDeepDown"]),
    ("DeepDown", ["TestDeepDown"]),
    ("eepDown", []),
    ("helper", ["renamedHelper"]),
    ('"rollback strategy"', ["rollback strategy"]),
    ('"strategy rollback"', []),
    ("empty_cart/TestDeepDown", []),
    ("vet TestDeepDown", ["go vet"]),
    ("colourful", ["colourful_failure"]),
    ("needle_in_file", ["needle_in_file"]),
    ("renamedHelper", ["renamedHelper"]),
    ("rollback strategy", ["rollback strategy"]),
    ("数据库", ["修复数据库连接"]),
    ("库", ["数据库"]),
    ("数库", []),
    ("API 修正", ["APIのテストを修正"]),
    ("apiのテスト", ["APIのテスト"]),
    ("테스트", ["테스트를"]),
    ("Redis 연결", ["Redis에"]),
    ("ทดสอบ", ["การทดสอบ"]),
    ("परीक्षण", ["परीक्षणों"]),
    ("اختبار", ["والاختبار"]),
    ("ОШИБ", ["ошибку"]),
    ("strasse cafe", ["Straße"]),
    (SESSION[:8], [SESSION]),
    (SESSION, [SESSION]),
]


def searchable():
    words = ["请修复数据库连接", "APIのテストを修正して", "Redis에 연결하는 테스트를 고쳐", "แก้การทดสอบนี้"]
    words += ["परीक्षणों को ठीक करो", "الكود والاختبار", "исправь ошибку", "Straße zum Café"]
    output = f"Exit code 1\n{FILLER}--- FAIL: TestDeepDown/empty_cart (0s)\n\x1b[31mcolourful_failure\x1b[0m\n{FILLER}"
    records = [
        *(record("user", one) for one in words),
        tool_use("go vet && go test", "a"),
        tool_result(output, "a", True),
        call_of("Write", "b", {"file_path": "a.py", "content": f"{FILLER}needle_in_file\n{FILLER}"}),
        call_of(
            "Edit", "c", {"file_path": "a.py", "old_string": "x", "new_string": f"{FILLER}renamedHelper()\n{FILLER}"}
        ),
        call_of("ExitPlanMode", "d", {"plan": f"{FILLER}The rollback strategy.\n{FILLER}"}),
        answer("Done."),
    ]
    return [one | {"sessionId": SESSION} for one in records]
