"""Serve the simulated runtime on a unix socket until killed."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from dra_conformance.backends.local.runtime.services import Images, Runtime
from dra_protos import cri_pb2_grpc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--socket", type=Path, required=True)
    parser.add_argument(
        "--cdi-dir",
        type=Path,
        action="append",
        required=True,
        help="where drivers write specs; the last wins",
    )
    parser.add_argument("--record", type=Path, required=True, help="the file that events are appended to")
    options = parser.parse_args()

    # No call blocks, so one thread serves them all and the state needs no lock.
    server = grpc.server(ThreadPoolExecutor(max_workers=1))
    cri_pb2_grpc.add_RuntimeServiceServicer_to_server(Runtime(options.cdi_dir, options.record), server)
    cri_pb2_grpc.add_ImageServiceServicer_to_server(Images(options.record.absolute().parent), server)
    server.add_insecure_port(f"unix:{options.socket}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
