"""The shipped parts. They register exactly as anyone else's do."""

from costfa.plugin import Part, hookimpl


def _part(name: str, factory: str, summary: str) -> Part:
    return Part(name, summary, f"{__name__}.{factory}")


@hookimpl
def costfa_methods() -> list[Part]:
    return [
        _part("auto", "auto.method:Auto", "The least price per new case, for any goal"),
        _part("frugal", "auto.frugal:Frugal", "auto, within a budget for training"),
        _part("adaptive", "adaptive.method:Adaptive", "The best next item, from whatever is known"),
        _part("tree", "tree.method:Tree", "A small decision tree, to follow on paper"),
        _part("cfa", "papers.cascades:CFA", "The paper's cascade: buy for the unsure cases"),
        _part("efa", "papers.cascades:EFA", "The paper's failed variant of cfa, for comparison"),
        _part("rfa", "papers.cascades:RFA", "A cascade of cfa's sizes, on random cases"),
        _part("disc-cfa", "papers.cascades:DiscCFA", "cfa with naive Bayes on binned features"),
        _part("cascade-all", "papers.cascades:CascadeAll", "A cascade trained on every case"),
        _part("single-all", "papers.cascades:SingleAll", "One model, with everything bought"),
        _part("fixed-subset", "papers.fixed_subset:FixedSubset", "One subset for every case"),
        _part("afa", "papers.afa:AFA", "Buys selectively to train, and everything to predict"),
        _part("csnb", "papers.csnb:CSNB", "Buys everything to train, and selectively to predict"),
        _part("goda", "papers.training_only:GODA", "Completes the misclassified training cases"),
        _part("avid", "papers.training_only:AVID", "Completes the cases hardest to impute"),
        _part(
            "afa-utility", "papers.training_only:AFAUtility", "Buys the most useful single values"
        ),
    ]


@hookimpl
def costfa_learners() -> list[Part]:
    return [
        _part("auto", "learners.auto:AutoLearner", "Boosted trees blended with smooth models"),
        _part("naive-bayes", "learners.naive_bayes:NaiveBayes", "Naive Bayes for mixed types"),
        _part(
            "discrete-naive-bayes",
            "learners.discrete_naive_bayes:DiscreteNaiveBayes",
            "Naive Bayes on numbers binned by MDL",
        ),
        _part("j48", "learners.j48:J48", "A C4.5 decision tree"),
        _part("svm", "learners.svm:SVM", "A linear or RBF support vector machine"),
        _part("xgboost", "learners.boosted:XGBoost", "Gradient-boosted trees"),
        _part("lightgbm", "learners.lightgbm_trees:LightGBM", "LightGBM, from the extra lightgbm"),
        _part("catboost", "learners.catboost_trees:CatBoost", "CatBoost, from the extra catboost"),
        _part("logistic", "learners.logistic:Logistic", "Logistic regression"),
    ]


@hookimpl
def costfa_selectors() -> list[Part]:
    return [
        _part("confidence", "selectors:Unsure", "The cases below the confidence threshold"),
        _part("error", "selectors:Misclassified", "The misclassified cases"),
        _part("random", "selectors:Random", "As many cases as are unsure, drawn at random"),
        _part("all", "selectors:Everyone", "Every case"),
    ]


@hookimpl
def costfa_orderers() -> list[Part]:
    return [
        _part("cheapest-first", "orderers.cheapest_first:CheapestFirst", "By rising list price"),
        _part(
            "value-for-money",
            "orderers.value_for_money:ValueForMoney",
            "By out-of-fold gain for the price",
        ),
        _part("fcs-rf", "orderers.fcs_rf:FCSRF", "By importance in a cost-sensitive forest"),
    ]


@hookimpl
def costfa_calibrators() -> list[Part]:
    return [
        _part("platt", "calibrators:Platt", "A sigmoid; suits few cases"),
        _part("isotonic", "calibrators:Isotonic", "Any rising curve; needs many cases"),
    ]


@hookimpl
def costfa_cost_models() -> list[Part]:
    return [
        _part("grouped", "cost_models:Grouped", "A group's fee is paid once"),
        _part("per-feature", "cost_models:PerFeature", "Always the list price"),
        _part("weighted", "cost_models:Weighted", "Money, time and other burdens, weighted"),
    ]


@hookimpl
def costfa_stop_rules() -> list[Part]:
    return [
        _part("confidence", "stop_rules:Confident", "Stop on reaching the confidence threshold"),
        _part("learned", "auto.stopping.rule:Learned", "Stop where more is not worth its price"),
    ]
