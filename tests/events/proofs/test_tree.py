from hashlib import sha256

import pytest

from hookledger.events.proofs import tree
from hookledger.events.proofs.tree import Tree, root_from_proof
from tests.builders import append, own_draft


def by_the_rfc(entries):
    if len(entries) == 1:
        return sha256(b"\0" + entries[0]).digest()
    left = max(2**power for power in range(len(entries)) if 2**power < len(entries))
    return sha256(b"\1" + by_the_rfc(entries[:left]) + by_the_rfc(entries[left:])).digest()


@pytest.fixture
def links(log, monkeypatch):
    monkeypatch.setattr(tree, "TILE", 4)
    append(log, *(own_draft() for _ in range(37)))
    return [event.chain_hash for event in log.read()]


def test_every_size_has_the_rfcs_root_and_every_place_a_proof_of_it(log, links, tmp_path):
    for size in [*range(1, 38), 5, 16]:
        ours = Tree(log, log.origin, str(tmp_path / "cache"))
        assert (root := ours.root(size)) == by_the_rfc(links[:size])
        for index in range(size):
            proof = ours.proof(index, size)
            assert root_from_proof(links[index], index, size, proof) == root
            assert root_from_proof(links[index], index + 1, size, proof) != root
            assert root_from_proof(links[index], index, size, [*proof, root]) is None


def test_a_damaged_cache_changes_no_root(log, links, tmp_path):
    cache = tmp_path / "cache"
    Tree(log, log.origin, str(cache)).root(37)
    whole = cache.read_bytes()
    for damaged in (whole[:-32], whole[:40] + bytes(8) + whole[48:], b"", whole + bytes(32)):
        cache.write_bytes(damaged)
        assert Tree(log, log.origin, str(cache)).root(37) == by_the_rfc(links)
