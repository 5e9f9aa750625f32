# A kind node from Debian's packages and a Kubernetes release's binaries. build-images fills the context.
ARG BASE
FROM ${BASE} AS images
COPY images.tar /
RUN containerd >/dev/null 2>&1 & \
    until ctr version >/dev/null 2>&1; do sleep 0.2; done; \
    ctr --namespace k8s.io images import --no-unpack /images.tar && kill $! && wait

FROM ${BASE}
ARG VERSION
ARG ETCD_TAG
COPY --from=images /var/lib/containerd /var/lib/containerd
COPY kubelet kubectl kubeadm.real kubeadm entrypoint /usr/local/bin/
COPY kubelet.service /etc/systemd/system/
COPY containerd.toml /etc/containerd/config.toml
COPY cni.template /etc/containerd/
# kind applies a network and a storage class from these files. This image needs neither.
COPY nothing.yaml /kind/manifests/default-cni.yaml
COPY nothing.yaml /kind/manifests/default-storage.yaml
# The masked units would change the host's kernel, devices or clock, or take etcd's port.
RUN echo "${VERSION}" >/kind/version && echo "${ETCD_TAG}" >/kind/etcd-tag && \
    mkdir -p /etc/kubernetes/manifests && \
    update-alternatives --set iptables /usr/sbin/iptables-legacy && \
    sed -i '/^OOMScoreAdjust=/d; /^Limit/d; /modprobe/d' /usr/lib/systemd/system/containerd.service && \
    systemctl enable containerd kubelet && \
    systemctl mask etcd.service systemd-sysctl.service systemd-udevd.service systemd-modules-load.service \
        systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-timesyncd.service \
        systemd-pstore.service getty.target console-getty.service timers.target \
        sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
ENV container=docker PATH=/usr/local/bin:/usr/sbin:/usr/bin
STOPSIGNAL SIGRTMIN+3
ENTRYPOINT ["/usr/local/bin/entrypoint"]
