"""Shops in which only the order, only one type or only the dislikes tell what is bought."""

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from tests.suggest.graphs import frame, pairs_of, recall

USERS = np.arange(500)
TYPED = {"type": "type", "rel": "BOUGHT"}


def rows(users, items, type="BOUGHT", **columns):
    """A row for each cell of the arrays, which are broadcast together."""
    users, items, *values = map(np.ravel, np.broadcast_arrays(users, items, *columns.values()))
    ends = {"source": [f"u{each}" for each in users], "target": [f"i{each}" for each in items]}
    return pd.DataFrame(ends | dict(zip(columns, values, strict=True))).assign(type=type)


def fitted(events, include_linked=False, **kind):
    graph = nl.Graph.from_edges(events, bipartite=True, **kind)
    return graph, nl.LinkPredictor(include_linked=include_linked).fit(graph)


def found(events, wanted, k=10, **options):
    graph, model = fitted(events, **options)
    return recall(model.suggest(graph, k), wanted)


def test_what_follows_what_is_learned_from_the_order_alone():
    rng = np.random.default_rng(0)
    items = rng.integers(200, size=(len(USERS), 9))
    for step in range(1, 9):  # Half of the time, an item leads to the one with the next number.
        follows = (rng.random(len(USERS)) < 0.5) | (step == 8)
        items[follows, step] = (items[follows, step - 1] + 1) % 200
    past, wanted = rows(USERS[:, None], items[:, :8], time=np.arange(8)), rows(USERS, items[:, 8])
    assert found(past, wanted, 1, time="time") > 0.8
    assert found(past, wanted, 1) < 0.3


def test_what_is_due_again_is_learned_from_the_gaps():
    """Each user buys three staples in turn, so the one bought longest ago is next."""
    rng = np.random.default_rng(0)
    staples = np.argsort(rng.random((200, 90)))[:, :3]
    users, steps = USERS[:200, None], np.arange(10)
    past, wanted = rows(users, staples[:, steps % 3], time=steps), rows(users, staples[:, [1]])
    assert found(past, wanted, 1, time="time", include_linked=True) > 0.9
    assert found(past, wanted, 1, include_linked=True) < 0.6  # Two staples look the same.


@pytest.fixture(scope="module")
def carts():
    """Purchases at random. Each follows its cart by a while; views lead nowhere."""
    rng = np.random.default_rng(0)
    users, (items, viewed) = rng.integers(300, size=2400), rng.integers(400, size=(2, 2400))
    time = np.arange(2400)
    events = [
        rows(users, items, time=time),
        rows(users, items, "CARTED", time=time - 400),
        rows(users, viewed, "VIEWED", time=time - 400),
    ]
    events = pd.concat(events)
    past = events[events.time < 2000]
    return past, rows(users[2000:], items[2000:]), *fitted(past, time="time", **TYPED)


def test_a_cart_is_worth_more_than_a_view(carts):
    past, wanted, graph, model = carts
    assert recall(model.suggest(graph, 4), wanted) > 0.85
    assert found(past[past.type == "BOUGHT"], wanted, 4, time="time") < 0.05
    assert "CARTED" in model.feature_importances_.index[0]


@pytest.mark.parametrize("imported_until", [1650, 1820])
def test_carts_are_learned_from_the_days_since_an_import(carts, imported_until):
    """What was imported has one time."""
    past = carts[0]
    past = past.assign(time=past.time.clip(lower=imported_until))
    assert fitted(past, time="time", **TYPED)[1].quality_.model > 0.5


def test_links_of_one_moment_are_hidden_at_random(carts):
    quality = fitted(carts[0].assign(time=7), time="time", **TYPED)[1].quality_
    assert "at random" in quality.split and quality.lists > 100


def test_a_saved_model_keeps_its_types_and_asks_for_them(carts, tmp_path):
    past, _, graph, model = carts
    model.save(tmp_path / "model")
    loaded = nl.LinkPredictor.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.suggest(graph), model.suggest(graph))
    uncarted = nl.Graph.from_edges(
        past[past.type != "CARTED"], bipartite=True, time="time", **TYPED
    )
    with pytest.raises(nl.NeolinkError, match=r"the context 'CARTED' \(--context\)"):
        loaded.suggest(uncarted)


def test_a_shop_too_small_to_learn_from_gets_its_carts_first():
    events = [
        rows(USERS[:12], USERS[:12] % 5, time=USERS[:12] + 1),
        rows(USERS[:12], USERS[:12] % 5, "CARTED", time=USERS[:12]),
        rows(0, 7, "CARTED", time=13),
    ]
    graph, model = fitted(pd.concat(events), time="time", **TYPED)
    assert model.quality_.ranked_by == "carted_then_viewed"
    assert pairs_of(model.suggest(graph, 1, sources=["u0"])) == [("u0", "i7")]


def test_the_one_useful_walk_is_found_among_fifty_types():
    """A user buys from one category. There are too many items for co-purchases to show it."""
    rng = np.random.default_rng(0)
    items = (USERS % 250)[:, None] + 250 * np.argsort(rng.random((len(USERS), 12)))[:, :4]
    bought, wanted = rows(USERS[:, None], items[:, :3]), rows(USERS, items[:, 3])
    keys = [f"i{item}" for item in range(3000)]
    tags = [
        frame(
            (keys[item], f"tag {type} {rng.integers(40)}") for item in rng.integers(3000, size=300)
        ).assign(type=f"TAG{type}")
        for type in range(49)
    ]
    categories = frame((key, f"category {item % 250}") for item, key in enumerate(keys))
    graph, model = fitted(pd.concat([bought, *tags, categories.assign(type="IN")]), **TYPED)
    assert recall(model.suggest(graph), wanted) > 0.9
    assert found(bought, wanted) < 0.4
    walks = {name.partition(":")[0] for name in model.feature_importances_.index}
    assert {name for name in walks if name.startswith("walk")} == {"walk BOUGHT, IN, IN reversed"}


def test_dislikes_tell_what_not_to_suggest():
    """A user dislikes one of two genres, and likes any film of the other."""
    rng = np.random.default_rng(0)
    genre, films = USERS[:, None] % 2, 2 * np.argsort(rng.random((len(USERS), 100)))[:, :8]
    liked = rows(USERS[:, None], films[:, :1] + genre, stars=5)
    disliked = rows(USERS[:, None], films[:, 1:] + 1 - genre, stars=1)

    def share_in_liked_genre(graph, model):
        lists = model.suggest(graph)
        user, film = (lists[end].str[1:].astype(int) for end in ("source", "target"))
        return np.mean(user % 2 == film % 2)

    graph, model = fitted(pd.concat([liked, disliked]), rel_where="stars >= 4")
    assert share_in_liked_genre(graph, model) > 0.95
    assert share_in_liked_genre(*fitted(liked)) < 0.6
    assert recall(model.suggest(graph, 200), disliked) == 0


def test_a_film_with_only_one_star_ratings_tops_no_list():
    rng = np.random.default_rng(0)
    films = 1 + rng.geometric(0.05, (len(USERS), 5))
    events = pd.concat([rows(USERS[:, None], films, stars=5), rows(USERS[::2], 0, stars=1)])
    graph, model = fitted(events, rel_where="stars >= 4")
    assert "i0" not in set(model.suggest(graph).target)
