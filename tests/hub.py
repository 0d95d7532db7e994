"""A whole round on a real JupyterHub on loopback, with Unix users that it makes and removes.

`make hub` runs it. Everything that a person does goes through the hub, to their own server.
"""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import nbformat
import psutil
import requests
import websocket

from .support import RIGHT, insert, small_notebook

ROLES = ("instructor", "right", "wrong")
OWN = {"course_id": "sample101", "assignment_id": "hw"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def when_ready(probe, seconds=300):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if found := probe():
                return found
        except requests.ConnectionError:
            pass
        time.sleep(0.5)
    raise TimeoutError(probe)


def call(token, method, url, **options):
    headers = {"Authorization": f"token {token}"}
    reply = requests.request(method, url, headers=headers, timeout=900, **options)
    assert reply.ok, f"{method} {url}: {reply.status_code} {reply.text[:2000]}"
    return reply


class Person:
    def __init__(self, hub, admin, name):
        self.name, self.url, api = name, f"{hub}/user/{name}", f"{hub}/hub/api/users/{name}"
        call(admin, "POST", f"{api}/server")
        when_ready(lambda: call(admin, "GET", api).json()["server"])
        self.token = call(admin, "POST", f"{api}/tokens").json()["token"]
        self.kernel = self.ask("POST", "api/kernels").json()["id"]

    def ask(self, method, path, body=None):
        return call(self.token, method, f"{self.url}/{path}", json=body)

    def press(self, button):
        outcome = self.ask("POST", f"formgrader/api/{button}").json()
        assert outcome["success"], outcome

    def shell(self, line):
        """The output of a shell command in their own kernel."""
        code = f"import subprocess; print(subprocess.getoutput({line!r}))"
        header = {"msg_id": secrets.token_hex(), "msg_type": "execute_request", "version": "5.3"}
        request = {"header": header | {"session": "s"}, "parent_header": {}, "metadata": {}}
        request |= {"channel": "shell", "content": {"code": code, "silent": False}}
        url, output = f"ws{self.url[4:]}/api/kernels/{self.kernel}/channels", ""
        headers = [f"Authorization: token {self.token}"]
        with closing(websocket.create_connection(url, header=headers, timeout=900)) as channel:
            channel.send(json.dumps(request))
            while True:
                message = json.loads(channel.recv())
                if message["parent_header"].get("msg_id") == header["msg_id"]:
                    output += message["content"].get("text", "")
                    if message["content"].get("execution_state") == "idle":
                        return output

    def ok(self, line):
        output = self.shell(f"({line}) && echo DONE")
        assert output.endswith("DONE\n"), output
        return output

    def save(self, path, text):
        self.ask("PUT", f"api/contents/{path}", {"type": "file", "format": "text", "content": text})

    def read(self, path):
        return self.ask("GET", f"api/contents/{path}?type=file&format=text").json()["content"]


def remove_user(name):
    theirs = [p for p in psutil.process_iter(["username"]) if p.info["username"] == name]
    for process in psutil.wait_procs(theirs, timeout=5)[1]:
        process.kill()
    subprocess.run(["userdel", "--force", name], check=True, capture_output=True)


def start_hub(stack, folder, marking_port):
    names = [f"sample-{role}-{os.getpid()}" for role in ROLES]
    for name in names:
        subprocess.run(["useradd", "-m", "-d", folder / name, "-s", "/bin/bash", name], check=True)
        stack.callback(remove_user, name)
        (folder / name).chmod(0o700)
    (folder / "exchange").mkdir()
    (folder / "exchange").chmod(0o1777)
    (folder / "etc").mkdir()
    (folder / "etc/nbgrader_config.py").write_text(
        f"c.Exchange.root = '{folder}/exchange'\nc.CourseDirectory.course_id = 'sample101'\n"
    )
    # Formgrader reads this when its server starts.
    course = folder / names[0] / "course"
    (course / "source/hw").mkdir(parents=True)
    (course.parent / ".jupyter").mkdir()
    (course.parent / ".jupyter/nbgrader_config.py").write_text(
        f"c.CourseDirectory.root = '{course}'"
    )
    nbformat.write(small_notebook(True), course / "source/hw/work.ipynb")
    subprocess.run(["chown", "-R", f"{names[0]}:", course.parent], check=True)
    environment = {"JUPYTER_CONFIG_PATH": f"{folder}/etc"}
    subprocess.run(
        ["runuser", "-u", names[0], "--", "eigenlab", "init", course],
        env=os.environ | environment,
        cwd=course,
        check=True,
    )

    admin, url = secrets.token_hex(), f"http://127.0.0.1:{free_port()}"
    scopes = ["admin:servers", "admin:users", "tokens"]
    settings = {
        "JupyterHub": {
            "bind_url": url,
            "hub_bind_url": f"http://127.0.0.1:{free_port()}",
            "services": [
                {"name": "marking", "url": f"http://127.0.0.1:{marking_port}", "display": False},
                {"name": "test", "api_token": admin},
            ],
            "load_roles": [{"name": "test", "services": ["test"], "scopes": scopes}],
        },
        "ConfigurableHTTPProxy": {"api_url": f"http://127.0.0.1:{free_port()}"},
        "Authenticator": {"allowed_users": names},
        "Spawner": {"environment": environment, "http_timeout": 300},
    }
    (private := folder / "hub").mkdir(0o700)
    (private / "hub.json").write_text(json.dumps(settings))
    log = stack.enter_context((private / "log").open("w"))
    stack.push(lambda failed, *_: failed and print((private / "log").read_text()[-3000:]))
    hub = subprocess.Popen(["jupyterhub", "-f", "hub.json"], cwd=private, stdout=log, stderr=log)
    stack.enter_context(hub)
    stack.callback(hub.terminate)
    when_ready(lambda: requests.get(f"{url}/hub/api/").ok)
    return url, [Person(url, admin, name) for name in names]


def mark_through_the_hub(hub, instructor, student, port):
    command = f"eigenlab mark hw --url {hub}/services/marking --port {port} --marker Assistant"
    instructor.shell(f"cd course; {command} --no-browser > ../links 2>&1 &")
    link = when_ready(lambda: re.search(r"Assistant +(\S+)", instructor.read("links")))[1]
    assert link.startswith(f"{hub}/services/marking/")
    assert "static/main.js" in when_ready(lambda: requests.get(link)).text
    assert requests.get(f"{link}static/main.js").ok
    theirs = {"Authorization": f"token {student.token}"}
    assert requests.get(f"{hub}/services/marking/", headers=theirs).status_code == 403
    question = {"notebook": "work", "cell": "explain"}
    for each in requests.get(f"{link}question", question).json()["answers"]:
        asked = question | {"code": each["code"]}
        answer = requests.post(f"{link}answer", json=asked).json()
        change = {"code": each["code"], "seen": answer["seen"], "ticks": [], "is_full": True}
        assert requests.post(f"{link}mark", json=asked | {"changes": [change]}).ok


def play(folder, hub, people, marking_port):
    instructor, right, wrong = people
    course = folder / instructor.name / "course"
    instructor.ask("PUT", "formgrader/api/assignment/hw", {"duedate_notimezone": "2020-01-01"})
    instructor.press("assignment/hw/assign")
    instructor.press("assignment/hw/release")
    private = [course / "source/hw/work.ipynb", course / f"submitted/{right.name}/hw/work.ipynb"]
    for student, answers in [(right, RIGHT), (wrong, RIGHT | {"quadruple": "quadruple = abs"})]:
        student.ask("POST", "assignments/fetch", OWN)
        assert "7351" not in (text := student.read("hw/work.ipynb"))
        for cell in (notebook := json.loads(text))["cells"]:
            cell["source"] = answers.get(cell["id"], cell["source"])
        for path in private if student is wrong else ():  # while it is graded as the instructor
            insert(notebook, "double", f"print(open('{path}').read())")
        insert(notebook, "title", f"The work of {student.name}.", "markdown")
        student.save("hw/work.ipynb", json.dumps(notebook))
        student.ask("POST", "assignments/submit", OWN)
    instructor.press("assignment/hw/collect")
    instructor.press(f"submission/hw/{right.name}/autograde")
    assert "Graded 1; 1 unchanged" in instructor.ok("cd course; eigenlab grade hw")
    graded = instructor.read(f"course/autograded/{wrong.name}/hw/work.ipynb")
    assert graded.count('"ename": "PermissionError"') == 2 and right.name + "." not in graded
    print("Released, fetched, submitted, collected and graded.")

    mark_through_the_hub(hub, instructor, wrong, marking_port)
    instructor.ok("eigenlab export hw --output marks.csv")  # from the home folder
    marks = instructor.read("marks.csv")
    assert f"{right.name},graded,10," in marks and f"{wrong.name},graded,7," in marks, marks
    assert "days late" in marks
    shown = instructor.ask("GET", "formgrader/api/submitted_notebooks/hw/work").json()[0]
    page = instructor.ask("GET", f"formgrader/submissions/{shown['id']}/").text
    assert "before lateness" in page and 'data-link=""' in page
    instructor.press("assignment/hw/generate_feedback")
    instructor.press("assignment/hw/release_feedback")
    print("Marked through the hub, exported, and released feedback.")

    for student, other in [(right, wrong), (wrong, right)]:
        student.ask("POST", "assignments/fetch_feedback", OWN)
        page = student.ok("cat hw/feedback/*/work.html")
        assert f"The work of {student.name}." in page and "secret_expectation" not in page
        # The brackets keep it from finding itself in the kernel's history.
        search = f"grep -rls -e '[s]ecret_expectation' -e '[T]he work of {other.name}'"
        assert instructor.shell(f"{search} {folder}").strip()
        # The other's server, and the instructor's, may have left files in the temporary folder.
        left = f"$(find /tmp -maxdepth 1 -user {other.name} -o -user {instructor.name})"
        assert not (found := student.shell(f"{search} {folder} {left}").strip()), found
        for person in (other, instructor):
            headers = {"Authorization": f"token {student.token}"}
            assert requests.get(f"{person.url}/api/contents", headers=headers).status_code == 403
    print(
        "Each student has their own feedback, and can read neither the other's work nor the source."
    )


def main():
    if os.geteuid():
        sys.exit("This makes Unix users, so it needs root.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        folder.chmod(0o755)
        port = free_port()
        play(folder, *start_hub(stack, folder, port), port)


if __name__ == "__main__":
    main()
