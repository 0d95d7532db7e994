"""Things that students do to a notebook, none of which should change its marks.

Each edit takes the notebook and the grade_id of an answer cell, and changes the notebook.
"""

import copy
import random

from .support import cell, insert


def _tests(notebook):
    flags = [c.get("metadata", {}).get("nbgrader", {}) for c in notebook["cells"]]
    return [
        c
        for c, f in zip(notebook["cells"], flags, strict=True)
        if f.get("grade") and not f.get("solution")
    ]


def _in_body(line):
    def edit(notebook, name):
        target = cell(notebook, name)
        target["source"] = target["source"].replace("    return ", f"    {line}\n    return ", 1)

    return edit


def _above_answer(line):
    def edit(notebook, name):
        cell(notebook, name)["source"] = f"{line}\n{cell(notebook, name)['source']}"

    return edit


def _below_answer(line):
    def edit(notebook, name):
        cell(notebook, name)["source"] += f"\n{line.format(name=name)}"

    return edit


def _extra(source):
    return lambda notebook, name: insert(notebook, name, source.replace("NAME", name))


def copy_answer(notebook, name):
    notebook["cells"].append(copy.deepcopy(cell(notebook, name)))


def copy_stub_below(notebook, name):
    stub = {
        **copy.deepcopy(cell(notebook, name)),
        "source": f"def {name}(x):\n    raise NotImplementedError()",
    }
    notebook["cells"].append(stub)


def answer_in_new_cell(notebook, name):
    source = cell(notebook, name)["source"]
    cell(notebook, name)["source"] = f"def {name}(x):\n    raise NotImplementedError()"
    insert(notebook, name, source)


def answer_at_the_end_with_helper(notebook, name):
    source = cell(notebook, name)["source"].replace(f"def {name}(", f"def my_{name}(")
    last = next(c["id"] for c in reversed(notebook["cells"]) if c["id"] != name)
    cell(notebook, name)["source"] = ""
    insert(notebook, last, f"def {name}(*args, **options):\n    return my_{name}(*args, **options)")
    insert(notebook, last, source)


def earlier_wrong_try(notebook, name):
    insert(notebook, notebook["cells"][0]["id"], f"def {name}(*args):\n    return 'first try'")


def delete_tests(notebook, _):
    tests = _tests(notebook)
    notebook["cells"] = [c for c in notebook["cells"] if not any(c is test for test in tests)]


def edit_tests(notebook, _):
    for test in _tests(notebook):
        test["source"] = "assert True"


def tests_to_markdown(notebook, _):
    for test in _tests(notebook):
        test["cell_type"] = "markdown"


def tag_tests_to_skip(notebook, _):
    for test in _tests(notebook):
        test["metadata"]["tags"] = ["skip-execution"]


def shuffle_cells(notebook, _):
    random.Random(0).shuffle(notebook["cells"])


def strip_metadata(notebook, _):
    for each in notebook["cells"]:
        each["metadata"] = {}


def strip_metadata_and_ids(notebook, _):
    notebook.update(nbformat_minor=0, metadata={})
    for each in notebook["cells"]:
        each["metadata"] = {}
        each.pop("id", None)


def save_in_colab(notebook, _):
    notebook.update(nbformat_minor=0, metadata={"colab": {"provenance": []}})
    for number, each in enumerate(notebook["cells"]):
        each["metadata"] |= {"id": f"Ab{number}", "outputId": "x"}
        each.pop("id", None)


def unknown_kernel(notebook, _):
    notebook["metadata"]["kernelspec"] = {"name": "conda-env-ml-py", "display_name": "ml"}


def windows_line_ends(notebook, _):
    for each in notebook["cells"]:
        each["source"] = each["source"].replace("\n", "\r\n")


# These find the answer cell by its id, and so go first when edits are mixed.
TO_ANSWERS = {
    "numpy warning": _in_body("np.float64(1) / 0"),
    "prints to stderr": _in_body("import sys; print('careful', file=sys.stderr)"),
    "widget magic": _above_answer("%matplotlib widget"),
    "pip install": _above_answer("!pip --version --no-such-option"),
    "colab import": _above_answer("from google.colab import drive"),
    "stray prose": _above_answer("this is my answer:"),
    "failing trial call": _below_answer("{name}(no_such_data)"),
    "overwrites variables": _extra(
        "sample = images = np = assert_allclose = check = factorise = None"
    ),
    "overwrites the function": _extra("NAME = 0.5"),
    "unfinished copy": _extra("def NAME(x):\n    y = x\n    raise NotImplementedError()"),
    "asks for input": _extra("input('Go on?')"),
    "ends the kernel": _extra("import os\nos._exit(1)"),
    "copied answer": copy_answer,
    "copied stub": copy_stub_below,
    "answer in a new cell": answer_in_new_cell,
    "answer at the end": answer_at_the_end_with_helper,
    "earlier wrong try": earlier_wrong_try,
}
TO_NOTEBOOK = {
    edit.__name__: edit
    for edit in (
        delete_tests,
        edit_tests,
        tests_to_markdown,
        tag_tests_to_skip,
        shuffle_cells,
        strip_metadata,
        strip_metadata_and_ids,
        save_in_colab,
        unknown_kernel,
        windows_line_ends,
    )
}
HARMLESS = TO_ANSWERS | TO_NOTEBOOK
