from tests.posts.support import add, picture


def test_a_listed_board_and_location_can_be_posted_to(app):
    board, (place,) = app.json("account", "boards")[0], app.json("account", "locations")
    assert board == {"account": "pinterest:@acme", "id": "1055599906727", "name": "Recipes"}
    options = (
        "--option",
        f"pinterest.board={board['id']}",
        "--option",
        f"google_business_profile.location={place['id']}",
    )
    add(app, "--media", picture("a.jpg"), *options, accounts=[board["account"], place["account"]])
    app.tick()
    assert {value for post in app.posts for value in post.controls.values()} == {board["id"], place["id"]}


def test_one_account_can_be_named(app):
    app.sandbox.postfast.add_account("pinterest", "shop").destinations = {"7": "Sale"}
    assert len(app.json("account", "boards")) == 3
    assert [each["name"] for each in app.json("account", "boards", "pinterest:@shop")] == ["Sale"]
    assert "Did you mean pinterest:@shop?" in app("account", "boards", "pinterest:@shpo", fails=True)
    assert "Only Pinterest" in app("account", "boards", "x:@acme", fails=True)
