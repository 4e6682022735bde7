from myra_llm.embedded.prefixes import AWAITED_S, SYSTEM_TOKENS, Prefixes


def test_system_messages_are_bounded():
    prefixes, large = Prefixes(0), "a" * (SYSTEM_TOKENS - 2)
    offered = [large, "xyz", large, "", "de", "f", "de"]
    assert [prefixes.admit_system(tuple(each)) for each in offered] == [True, False, True, False, True, False, True]


def test_the_longest_prefix_of_the_same_salt_is_found():
    prefixes = Prefixes(20)
    for salt, text in [("a", "ab"), ("a", "abc"), ("a", "abcx"), ("b", "abcd"), ("a", "abcde")]:
        assert prefixes.admit(salt, tuple(text))
    assert prefixes.admit("a", tuple("xyz")) is None
    assert prefixes.claim("a", tuple("abcde"))[0] == 3
    assert prefixes.claim("c", tuple("abcde")) is None


def test_conversations_stop_pushing_each_other_out():
    now = [0]
    prefixes = Prefixes(3, lambda: now[0])
    prefixes.admit("", tuple("abc"))
    assert prefixes.may_clear()
    prefixes.clear()
    prefixes.admit("", tuple("xyz"))
    assert prefixes.claim("", tuple("abc?")) is None
    assert not prefixes.may_clear()
    prefixes.claim("", tuple("xyz?"))
    assert prefixes.may_clear()
    prefixes.clear()
    prefixes.admit("", tuple("uvw"))
    assert not prefixes.may_clear()
    now[0] = AWAITED_S
    assert prefixes.may_clear()
