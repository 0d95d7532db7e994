"""The notebooks, their releases and the reference values."""

import ast
import json
import re
import zipfile

import nbformat
import numpy as np
import pytest
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

import labkit
from eigenlab.authoring.expected_outcomes import models_of
from eigenlab.authoring.generate import generate
from eigenlab.course.bank import bank_files, load_bank
from eigenlab.course.folder import CourseFolder
from eigenlab.files import files_under
from eigenlab.notebooks.master import squeezed

from .lms import snapshot
from .support import REPO, answer_cell, hidden_test_cell

pytestmark = pytest.mark.slow

COURSE = CourseFolder(REPO)
MASTERS = {
    name: [
        generate(COURSE, name, path.stem, nbformat.read(path, 4), path.parent)[0]
        for path in sorted(COURSE.path("source", name).glob("*.ipynb"))
    ]
    for name in ("pca", "nmf")
}
REFERENCE_DIGITS = "1.265056 2.491410 3.188713 0.092671234 45.28 30.465 27.128 0.80333 0.0570 0.10888 0.07084 0.07085"
each_assignment = pytest.mark.parametrize("assignment", MASTERS)


def models(assignment):
    (master,) = MASTERS[assignment]
    return models_of(master, set(master.functions))


@each_assignment
def test_the_committed_release_and_checks_are_up_to_date(real_template, assignment):
    notebooks = [f"release/{assignment}/{master.name}.ipynb" for master in MASTERS[assignment]]
    for name in (*notebooks, f"source/{assignment}/checks.json"):
        fresh = (real_template.root / name).read_text()
        assert (REPO / name).read_text() == fresh, "run `make release`, and commit"


@each_assignment
def test_nothing_released_gives_an_answer_away(real_template, assignment):
    with zipfile.ZipFile(real_template.root / "release" / f"{assignment}.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    folder = files_under(real_template.root / "release" / assignment)
    assert files == {f"{assignment}/{name}": path.read_bytes() for name, path in folder.items()}
    prose = [
        "".join(cell["source"])
        for name, data in files.items()
        if name.endswith(".ipynb")
        for cell in json.loads(data)["cells"]
    ]
    others = [
        data.decode() for name, data in files.items() if not name.endswith((".ipynb", ".npz"))
    ]
    everything = squeezed(" ".join(prose + others))

    secrets = set(REFERENCE_DIGITS.split())
    for cell in (cell for master in MASTERS[assignment] for cell in master.cells):
        withheld = set(cell.model.split("\n")) - set(cell.released.split("\n"))
        secrets |= {
            squeezed(line) for line in withheld if len(squeezed(line)) > (40 if cell.hidden else 20)
        }
    assert len(secrets) > 80
    assert [secret for secret in secrets if secret in everything] == []
    assert not re.search(r"\b(579|205|4\.31|103)\b", " ".join(prose))
    assert "eigenlab" not in " ".join(others).lower() and "CC BY-SA" in everything.replace(
        "Creative Commons Attribution-ShareAlike", "CC BY-SA"
    )


@each_assignment
def test_the_conventions_hold(assignment):
    masters = MASTERS[assignment]
    exercises = [exercise for master in masters for exercise in master.exercises()]
    assert sum(e.points for e in exercises) == 100
    assert sum(e.points for e in exercises if not e.is_manual) == 75
    for master in masters:
        text = "\n".join(cell.model for cell in master.cells)
        for exercise in master.exercises():
            cells = master.cells[
                : master.cells.index(master.functions.get(exercise.name, exercise.cells[0]))
            ]
            lead = next(
                cell.model for cell in reversed(cells) if re.search(r"\(\d+ points\)", cell.model)
            )
            assert re.findall(r"\((\d+) points\)", lead)[-1] == f"{exercise.points:g}"
            if exercise.is_manual:
                assert "Marking guide" in exercise.cells[0].model
                continue
            assert lead.count("<summary>Hint") == 2 and f'check("{exercise.name}")' in text
            assert master.functions[exercise.name].released.startswith("## EDIT THIS FUNCTION")
            for test in exercise.cells:
                # nbgrader would read a last value as partial credit. An assertion's call has none.
                last = ast.parse(test.hidden).body[-1]
                assert not isinstance(last, ast.Expr) or ".assert_" in ast.unparse(last.value.func)
    for path in (REPO / "source" / assignment).glob("*.ipynb"):
        assert not any(cell.get("outputs") for cell in json.loads(path.read_text())["cells"])


def test_the_bank_has_enough_answers_for_all_22_functions():
    banks = {name: load_bank(path) for a in MASTERS for name, path in bank_files(REPO, a).items()}
    assert banks.keys() == {name for a in MASTERS for m in MASTERS[a] for name in m.functions}
    assert len(banks) == 22
    for bank in banks.values():
        right = sum(entry.kind == "right" for entry in bank.entries)
        assert right >= 3 and len(bank.entries) - right >= 4


def test_one_mistake_costs_one_exercise(pca):
    wrong = {
        "blank": "def {}(*args):\n    raise NotImplementedError()",
        "wrong": "def {}(*args):\n    return 0",
        "unparsable": "def {}(*args)\n    return 0",
    }
    called_by_others = ["principal_axes", "standardise", "covariance_matrix", "reconstruct"]
    for name, source in wrong.items():
        pca.hand_in_model(name, **{f: source.format(f) for f in called_by_others})
    for student, standing in pca.grade().items():
        assert standing.score == 75 - 5 - 6 - 5 - 4
        assert sorted(name.partition("/")[2] for name in standing.result.mistakes) == sorted(
            called_by_others
        )
        assert pca.graded_text(student, "pca").count('"image/png"') == 10


def final_cost(rule, rank, replacement=""):
    names = models("nmf")
    exec(replacement, names)
    X, W, H = labkit.nmf_problem(rank)
    for _ in range(500):
        W, H = names[f"{rule}_update"](X, W, H)
    return names[f"{rule}_cost"](X, W, H)


@pytest.mark.parametrize(
    ("rank", "textbook", "slipped"),
    [(2, 0.1088822834264439, 0.10888229870847117), (10, 0.07085395966747654, 0.07084365237320929)],
)
def test_both_kl_rules_give_their_reference_costs(rank, textbook, slipped):
    entries = load_bank(bank_files(REPO, "nmf")["kl_update"]).entries
    (slipped_rule,) = (e.source for e in entries if e.label == "source_of_the_reference_costs")
    with threadpool_limits(1):
        assert final_cost("kl", rank) == pytest.approx(textbook, rel=1e-12, abs=0)
        assert final_cost("kl", rank, slipped_rule) == pytest.approx(slipped, rel=1e-12, abs=0)


def test_the_euclidean_rule_gives_its_reference_cost():
    assert final_cost("euclidean", 2) == pytest.approx(0.057035312210066795, rel=1e-12, abs=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("rule", "loss"), [("euclidean", "frobenius"), ("kl", "kullback-leibler")])
@pytest.mark.parametrize("seed", range(5))
def test_a_step_agrees_with_scikit_learn_and_never_raises_the_cost(rule, loss, seed):
    names, rng = models("nmf"), np.random.default_rng(seed)
    X, W, H = (rng.uniform(0.1, 2, shape) for shape in [(7, 5), (7, 3), (3, 5)])
    new_W, new_H = names[f"{rule}_update"](X, W, H, 1e-14)
    their_H, their_W, _ = non_negative_factorization(
        X.T, H.T.copy(), W.T.copy(), 3, init="custom", solver="mu", beta_loss=loss, max_iter=1
    )
    np.testing.assert_allclose(new_W, their_W.T, rtol=1e-9)
    np.testing.assert_allclose(new_H, their_H.T, rtol=1e-9)
    assert names[f"{rule}_cost"](X, new_W, new_H) < names[f"{rule}_cost"](X, W, H)


def test_the_audit_finds_a_weak_test_and_a_strict_one(pca):
    assert "missed: 0" in pca.ok("audit", "--function", "reconstruct", "--mutants")
    pca.edit_source(
        "labkit.assert_keeps_arguments(reconstruct, X @ V, V, 2)",
        "assert reconstruct(X, V, 1).ndim == 2",
        "pca",
    )
    status, output = pca.run("audit", "--function", "reconstruct")
    assert status == 1
    assert (
        "zeroes_in_place is wrong, but passes" in output
        and "row_by_row is right, but is rejected" in output
    )


def test_the_manuals_new_exercise_passes_an_audit_that_changes_nothing(pca):
    manual = (REPO / "docs/checks.md").read_text()
    answer, test, bank = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    cells = [answer_cell("def centre(X):\n"), hidden_test_cell("test_centre", 2, "")]
    cells[0].source, cells[1].source = answer, test
    notebook = nbformat.read(pca.root / "source/pca/pca.ipynb", as_version=4)
    notebook.cells += cells
    nbformat.write(notebook, pca.root / "source/pca/pca.ipynb")
    (pca.root / "bank/pca/centre.py").write_text(bank)
    before = snapshot(pca.root / "source")
    assert "missed: 0" in pca.ok("audit", "--function", "centre", "--mutants")
    assert snapshot(pca.root / "source") == before
    pca.ok("release")
    assert '"centre"' in (pca.root / "release/pca/checks.json").read_text()


def test_an_assignment_with_no_visible_checks_can_be_audited(small):
    assert "Right answers rejected: 0" in small.ok("audit")
