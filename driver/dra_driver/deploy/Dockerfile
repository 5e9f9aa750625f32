# `dra-driver image` builds this, from the installed packages. The base needs Python 3.11 or later, pip and sh.
ARG BASE
FROM ${BASE}
COPY requirements.txt /opt/dra-driver/
RUN PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir -r /opt/dra-driver/requirements.txt
COPY packages /opt/dra-driver
ENV PYTHONPATH=/opt/dra-driver PYTHONUNBUFFERED=1
# A pod's file system is read-only, so leave the byte code of what is imported now.
RUN python3 -m compileall -q /opt/dra-driver && \
    python3 -c "import dra_driver.agent.server, kubernetes.client.rest, kubernetes.config"
ENTRYPOINT ["python3", "-m", "dra_driver"]
