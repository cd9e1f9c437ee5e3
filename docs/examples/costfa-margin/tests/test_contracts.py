from costfa.testing import contract_test

test_margin = contract_test("selector", "margin")
test_centroid = contract_test("learner", "centroid")
