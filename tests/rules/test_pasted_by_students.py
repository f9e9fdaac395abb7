import plainleaf


def test_a_set_in_r_code():
    model = plainleaf.from_rules('if (g %in% c("a", "b)")) 1 else 2')
    assert model.predict({"g": ["a", "b)", "c"]}).tolist() == [1, 1, 2]


def test_an_rpart_term_with_a_sign_of_its_own():
    text = "1) root 4 4 2\n  2) I(t > 80)< 0.5 2 0 1 *\n  3) I(t > 80)>=0.5 2 0 3 *"
    assert plainleaf.from_rules(text).predict({"I(t > 80)": [0, 1]}).tolist() == [1, 3]


def test_a_printout_needs_no_str():
    model = plainleaf.fit({"x": [1, 2, 3, 4], "y": [1, 1, 5, 5]}, "y", max_depth=1)
    assert plainleaf.from_rules(model.summary(full=True)).predict({"x": [4]}) == 5


def test_worked_names_the_columns_that_it_does_not_try():
    rows = {"x": [1, 2, 3, 4], "z": [1, 2, 1, 2], "y": [1, 9, 2, 10]}
    assert "rules: predictors: x, z" in plainleaf.from_rules("x<=2.5\nx>2.5", rows, "y").worked(
        rows
    )
    assert "not tried" not in plainleaf.from_rules(
        "predictors: x, z\nx<=2.5\nx>2.5", rows, "y"
    ).worked(rows)
