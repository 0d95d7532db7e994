# Eigenlab for a system with no sandbox of its own. docs/sandbox.md has the commands.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libseccomp2 python3-venv && rm -rf /var/lib/apt/lists/*
# Docker Desktop ignores the modes of a shared folder, so the course goes below one that is ours.
RUN install -d -m 700 /private && python3 -m venv /opt/eigenlab
COPY . /private/eigenlab
RUN /opt/eigenlab/bin/pip install --no-cache-dir --constraint /private/eigenlab/requirements.txt /private/eigenlab
# The package holds the solutions, and students' code runs as another user.
RUN chmod o= /opt/eigenlab/lib/python3*/site-packages/eigenlab
ENV PATH=/opt/eigenlab/bin:$PATH
WORKDIR /private/course
ENTRYPOINT ["eigenlab"]
