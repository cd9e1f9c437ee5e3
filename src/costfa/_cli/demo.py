"""``costfa demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._base.messages import aligned, money
from costfa._cli.terminal import progress, say

FOLDS = 5


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path("costfa-demo"),
) -> None:
    """Try costfa on bundled data. It trains, and writes a report, with illustrative prices."""
    from costfa._cli.demo_files import TARGET, write_demo_files
    from costfa._compare.comparison import compare
    from costfa._compare.tables import finding_as_text
    from costfa._estimators.classifier import CostAwareClassifier, from_config
    from costfa._io import read_table
    from costfa._stats.estimates import Proportion
    from costfa._storage.saving import save

    with progress("Training"):
        write_demo_files(out)
        train, new = read_table(out / "data.csv"), read_table(out / "new_cases.csv")
        ours = from_config(out / "config.toml")
        everything = CostAwareClassifier(ours.prices, method="single-all", learner="auto")
        rows = [("", "held-out accuracy", "mean price per new case", "training bill")]
        intervals = []
        for name, classifier in ((f"costfa ({ours.method})", ours), ("buy everything", everything)):
            classifier.fit(train.drop("id", TARGET), train[TARGET])
            decisions = classifier.decide(new)
            accuracy = Proportion.of(decisions.label == new[TARGET])
            intervals.append(f"{accuracy.low:.3f} to {accuracy.high:.3f}")
            bills = money(decisions.bill.mean), money(classifier.training_bill_.total)
            rows.append((name, f"{accuracy.value:.3f}", *bills))
        save(ours, out / "model.costfa")
    print(
        f"Wisconsin breast-cancer data: {len(train)} cases to train on and {len(new)} held out.\n"
        "The data is real. The prices are illustrative.\n"
    )
    print(aligned(rows, right=(1, 2, 3)))
    print(f"\nThe accuracies' 95% intervals are {' and '.join(intervals)}.")
    say(f"\nComparing methods in {FOLDS} folds of the training cases...")
    comparison = compare(train.drop("id", TARGET), train[TARGET], out / "prices.csv", folds=FOLDS)
    comparison.save(out)
    print(f"\n{finding_as_text(comparison._finding)}")
    say(
        f"\nThe files are in {out}. To do the same by hand:\n  cd {out}\n"
        f"  costfa fit data.csv --target {TARGET} --id id --config config.toml --out model.costfa\n"
        "  costfa show model.costfa\n"
        "  costfa predict model.costfa new_cases.csv --id id\n"
        f"The comparison is: costfa compare data.csv --target {TARGET} --id id "
        f"--prices prices.csv --folds {FOLDS} --out .\n"
        f"\nOpen the report in a browser: {(out / 'report.html').absolute().as_uri()}"
    )
