from neolink.neo4j.queries.inlined_conditions import inlined


def test_only_parameters_are_replaced():
    text = "$a + $`a` + $ab + '$a' + \"\\\" $a\" + n.`$a` /* $a */ // ' $a\n- $a"
    expected = "(-1) + (-1) + $ab + '$a' + \"\\\" $a\" + n.`$a` /* $a */ // ' $a\n- (-1)"
    assert inlined(text, {"a": -1}) == expected


def test_only_variables_that_a_query_has_are_renamed():
    text = "(n)-[r:r|s]->(`u`:entry {s: s, v : x}) AND [w IN n.w[0..s] WHERE w:A | w] = u_own"
    expected = (
        "(n)-[r*:r|s]->(u*:entry {s: s*, v : x}) AND [w* IN n.w[0..s*] WHERE w*:A | w*] = u_own"
    )
    assert inlined(text, {}, {*"rsuvw", "entry"}) == expected.replace("*", "_own_")
