"""Every setting of the course, for eigenlab, nbgrader's own commands and Formgrader alike.

nbgrader's own settings may be here too, or wherever nbgrader looks for them.
"""

c = get_config()

# The course's name, as students read it on every page.
c.Course.name = "Eigenlab"
# The assignments whose tests run out of students' reach, such as ["ps1"]. PCA and NMF, and those
# that `eigenlab new` starts, have this already.
c.Course.trusted_tests = []
# Each assignment's weight in `eigenlab export --all`, such as {"pca": 40, "nmf": 60}. With none,
# each weighs as much as its points.
c.Course.weights = {}
# The encoding of sheets and CSV files that are not in Unicode, such as "cp1250". With none, they
# are read as Windows-1252, and you are told.
c.Course.encoding = ""
# Files or cells that students are meant to see, though `release` takes them for a leak.
c.Course.not_secret = []

# The course's name in nbgrader's exchange on JupyterHub.
c.CourseDirectory.course_id = "eigenlab"

# --- Limits on students' code. Changing one makes the marks stale, until the next `grade`. ---

# Seconds of CPU time for one cell, and for one notebook.
c.Limits.cell_seconds = 60
c.Limits.notebook_seconds = 600
# Code that sleeps or blocks uses no CPU, so it is stopped after this many times as long.
# Waiting for a turn on a busy machine does not count.
c.Limits.wall_clock_factor = 3
# Memory for one notebook, on top of what Python and its libraries take.
c.Limits.memory_mb = 2048
# Output kept from one cell. The rest is dropped, which costs no points.
c.Limits.output_mb = 1
# The size of one handed-in file.
c.Limits.file_mb = 100
# All that one hand-in's code may write to disk.
c.Limits.disk_mb = 2048

# Students' code runs in the first sandbox that passes a trial here: see `eigenlab doctor`. With
# none, real hand-ins are refused, unless this is False. Do that only in a disposable account.
c.Sandbox.required = True
c.Sandbox.backend = "auto"  # or "landlock", "bubblewrap", "user" or "seatbelt"

# --- The learning management system. ---

# `eigenlab connect` pairs assignments by name. To choose, give the LMS's name, or the number in the
# address of its page, such as {"pca": "Homework 3", "nmf": 9051}.
c.Lms.assignments = {}
# Limits on a download, once unpacked.
c.Downloads.max_mb = 2_000
c.Downloads.max_files = 100_000

# --- Lateness. A change shows at once in the marks; no notebook runs again. ---

# Or set them in Formgrader. For example {"pca": "2027-02-12 17:00"}. A bare date ends at 23:59.
c.Lateness.due = {}
# The zone of due dates, extensions and the times in downloads, such as "Europe/Berlin".
# A time that names no zone needs one.
c.Lateness.time_zone = ""
# Work that is no later than this is on time. Later work is counted from the due date.
c.Lateness.grace_minutes = 0
# Each day or part of a day costs this percentage of the assignment's points, up to the cap.
c.Lateness.percent_per_day = 10
c.Lateness.cap_percent = 100
# Above 0, this is charged for each hour or part of an hour, in place of percent_per_day.
c.Lateness.percent_per_hour = 0
# This many days after the due date, the last attempt so far counts. None means no cut-off.
c.Lateness.cutoff_days = None
# Late days that cost nothing: each student's budget for the whole term.
c.Lateness.slip_days = 0
# Other rules for one assignment, such as {"nmf": {"percent_per_hour": 2, "cutoff_days": 1}}.
c.Lateness.by_assignment = {}
# A CSV file with the columns student, assignment, and either due or days. It need not exist.
c.Lateness.extensions = "extensions.csv"
