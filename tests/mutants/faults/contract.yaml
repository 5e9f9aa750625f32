# At least one for each rule of check-driver: in `dra-driver` as examples/check-driver runs it, or in nri_driver/.
- name: the driver lists no DRAPlugin service
  file: dra_driver/services.py
  old: f"{version}.DRAPlugin" for
  new: version for
  suspects: [DRV-01]

- name: the driver registers under another name than it publishes
  file: dra_driver/services.py
  old: name=config.name, endpoint
  new: name="x" + config.name, endpoint
  suspects: [DRV-02]

- name: a slice has an invalid device name
  file: dra_driver/publisher.py
  old: "            wanted.update(desired)\n"
  new: |2
                wanted.update(desired)
                with contextlib.suppress(ApiError):
                    self._write(slices, f"{stem}-more", specs[0] | {"devices": [{"name": "GPU 0"}]}, None)
  suspects: [DRV-05]

- name: each slice announces that it is the only one
  file: dra_driver/slices.py
  old: '"resourceSliceCount": len(contents)'
  new: '"resourceSliceCount": 1'
  suspects: [DRV-06]

- name: every node's pool has one name
  file: dra_driver/slices.py
  old: '{"name": pool.name_on(node),'
  new: '{"name": "pool",'
  suspects: [DRV-07]

- name: a pool keeps its generation when it changes
  file: dra_driver/publisher.py
  old: generation += 1
  new: pass
  suspects: [DRV-11]

- name: every prepare fails
  file: dra_driver/services.py
  old: "if not devices:"
  new: "if devices:"
  suspects: [DRV-12]

- name: a claim that fails gets no entry
  file: dra_driver/services.py
  old: 'answers[claim.uid] = {"error": call.error}'
  new: pass
  suspects: [DRV-13]

- name: prepare always names the first device
  file: dra_driver/services.py
  old: '"device_name": device.device,'
  new: '"device_name": "gpu-0",'
  suspects: [DRV-14]

- name: every device is tied to the first request
  file: dra_driver/services.py
  old: "[device.parent_request]"
  new: "[devices[0].parent_request]"
  suspects: [DRV-16]

- name: a subrequest goes on the wire as it is
  file: dra_driver/services.py
  old: "[device.parent_request]"
  new: "[device.request]"
  suspects: [DRV-17]

- name: an unknown device is prepared
  file: dra_driver/prepare_checks.py
  old: "        self.check_known(devices)\n"
  new: ""
  suspects: [DRV-18]

- name: unprepare leaks the device
  file: dra_driver/services.py
  old: self._specs.remove(claim.uid)
  new: pass
  suspects: [DRV-23]

- name: unprepare reads the claim
  file: dra_driver/services.py
  old: self._specs.remove(claim.uid)
  new: self._specs.remove(self._client.resource(CLAIM, claim.namespace).get(claim.name)["metadata"]["uid"])
  suspects: [DRV-24]

- name: unprepare removes the spec of every claim
  file: dra_driver/services.py
  old: self._specs.remove(claim.uid)
  new: list(map(self._specs.remove, self._specs.claim_uids()))
  suspects: [DRV-25]

- name: each prepare gives the container something else
  file: dra_driver/cdi.py
  old: '{"env": [_variable(name, device)]}'
  new: '{"env": [_variable(name, device), f"SLOT={secrets.token_hex()}"]}'
  suspects: [DRV-26]

- name: unprepare fails for an unknown claim
  file: dra_driver/cdi.py
  old: unlink(missing_ok=True)
  new: unlink()
  suspects: [DRV-27]

- name: an old socket stops the start
  file: dra_driver/listener.py
  old: "if not os.access(path.parent, os.W_OK):"
  new: "if path.exists():"
  suspects: [DRV-28]

- name: CDI names are made from the time of the start
  file: dra_driver/cdi.py
  old: "        self._driver = driver\n"
  new: "        self._driver = f'{driver}{Path(\"/proc/self\").stat().st_mtime_ns}'\n"
  suspects: [DRV-29]

- name: only the process that prepared a claim unprepares it
  file: dra_driver/cdi.py
  old: "        self._path(claim_uid).unlink(missing_ok=True)\n"
  new: |2
            if self._path(claim_uid).stat().st_mtime_ns > Path("/proc/self").stat().st_mtime_ns:
                self._path(claim_uid).unlink()
  suspects: [DRV-30]

- name: the spec of a checkpointed claim is not written again
  file: dra_driver/cdi.py
  old: "        write_spec(path, KIND, entries)\n"
  new: |2
            checkpoint = Path("/var/lib/kubelet/plugins", claim_uid)
            checkpoint.exists() or write_spec(path, KIND, entries)
            checkpoint.touch()
  suspects: [DRV-32]

- name: a configuration that names no request applies to none
  file: dra_driver/cdi.py
  old: (not config.requests or names.intersection(config.requests))
  new: names.intersection(config.requests)
  suspects: [DRV-35]

- name: the request names of a configuration are compared exactly
  file: dra_driver/cdi.py
  old: names = {result.request, result.request.partition("/")[0]}
  new: names = {result.request}
  suspects: [DRV-36]

- name: another driver's configuration is applied
  file: dra_driver/cdi.py
  old: (config.source, config.opaque.driver) == (source, driver)
  new: config.source == source
  suspects: [DRV-38]

- name: another driver's results are prepared
  file: dra_driver/cdi.py
  old: if result.driver == driver
  new: if True
  suspects: [DRV-40]

- name: a share holds its device alone
  file: dra_driver/cdi.py
  old: return not (self.admin_access or self.share_id)
  new: return not self.admin_access
  suspects: [DRV-42]

- name: prepare returns bare CDI names
  file: dra_driver/cdi.py
  old: return [f"{KIND}={name}" for name in names]
  new: return names
  suspects: [DRV-45]

- name: the spec has a version that was never released
  file: dra_driver/cdi.py
  old: '"cdiVersion": "0.5.0"'
  new: '"cdiVersion": "0.9.0"'
  suspects: [DRV-46]

- name: a device status lacks its share ID
  file: dra_driver/prepare_checks.py
  old: if device.share_id else {}
  new: if False else {}
  suspects: [DRV-48]

- name: the whole list of device statuses is replaced
  file: dra_driver/prepare_checks.py
  old: claims.apply(status, "status", field_manager=self._config.name)
  new: claims.patch(claim, status, "status")
  suspects: [DRV-49]

- name: health is reported under the driver's name for a pool
  file: dra_driver/health.py
  old: pool_name=pool,
  new: pool_name="gpu.example.com",
  suspects: [DRV-50]

- name: one instance does not unprepare for the other
  file: dra_driver/cdi.py
  old: |2
            return [f"{KIND}={name}" for name in names]

        def remove(self, claim_uid: str) -> None:
  new: |2
            self.written = {*getattr(self, "written", ()), claim_uid}
            return [f"{KIND}={name}" for name in names]

        def remove(self, claim_uid: str) -> None:
            if claim_uid not in getattr(self, "written", ()):
                return
  suspects: [DRV-53]

- name: the driver does not answer the kubelet's notification
  file: dra_driver/services.py
  old: "    def NotifyRegistrationStatus("
  new: "    def Unused("
  suspects: [DRV-01]

- name: a listed version is not served
  file: dra_driver/driver.py
  old: "for version in config.services\n"
  new: "for version in config.services[:1]\n"
  suspects: [DRV-03]

- name: only v1 is offered
  file: dra_driver/services.py
  old: .DRAPlugin" for version in config.services]
  new: .DRAPlugin" for version in ["v1"]]
  suspects: [DRV-04]

- name: a slice has no owner
  file: dra_driver/publisher.py
  old: '[self._owner()] if "nodeName" in spec else []'
  new: "[]"
  suspects: [DRV-08]

- name: a deleted slice comes back empty
  file: dra_driver/publisher.py
  old: "        informer.synced.wait()\n"
  new: |2
            informer.synced.wait()
            while len(self._own(self._list(self._slices()))) > 1:
                self._changed.wait()
                self._changed.clear()
            self._pools = [PoolConfig()]
  suspects: [DRV-09]

- name: the devices come from a map that starts elsewhere one time in eight
  file: dra_driver/publisher.py
  old: "        self._pools = pools\n"
  new: |2
            starts = self._node.kubelet_dir / "plugins/starts"
            starts.write_text(seen := (starts.read_text() if starts.exists() else "") + "x")
            turn = -1 if len(seen) % 8 == 0 else 1
            self._pools = [msgspec.structs.replace(each, devices=each.devices[::turn]) for each in pools]
  suspects: [DRV-10]

- name: prepare returns only the first device
  file: dra_driver/services.py
  old: zip(devices, cdi_names, strict=True)
  new: zip(devices[:1], cdi_names)
  suspects: [DRV-15]

- name: the claim's UID is not checked
  file: dra_driver/services.py
  old: "if claim.metadata.uid != wanted.uid:"
  new: "if False:"
  suspects: [DRV-19]

- name: a device in use is prepared again
  file: dra_driver/prepare_checks.py
  old: "self.check_free(devices)"
  new: "pass"
  suspects: [DRV-20]

- name: a claim counts as prepared before its spec is written
  file: dra_driver/cdi.py
  old: "        write_spec(path, KIND, entries)\n"
  new: |2
            if claim_uid not in self.__dict__.setdefault("seen", []):
                self.seen.append(claim_uid)
                write_spec(path, KIND, entries)
  suspects: [DRV-21]

- name: a call is refused while another runs
  file: dra_driver/prepare_checks.py
  old: fcntl.flock(folder, fcntl.LOCK_EX)
  new: fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB) or __import__("time").sleep(2)
  suspects: [DRV-22]

- name: the driver removes its specs when it starts
  file: dra_driver/services.py
  old: "        self._messages, self._stubs = _STUBS[version]\n"
  new: |2
            self._messages, self._stubs = _STUBS[version]
            list(map(self._specs.remove, self._specs.claim_uids()))
  suspects: [DRV-31]

- name: the slices are written only once
  file: dra_driver/publisher.py
  old: self._changed.wait(retry)
  new: return
  suspects: [DRV-33]

- name: a damaged spec makes the driver exit
  file: dra_driver/cdi.py
  old: "        self._path(claim_uid).unlink(missing_ok=True)\n"
  new: |2
            if self._path(claim_uid).exists() and self._path(claim_uid).read_bytes()[:1] != b"{":
                __import__("os")._exit(2)
            self._path(claim_uid).unlink(missing_ok=True)
  suspects: [DRV-34]

- name: a class's configuration is passed over
  file: dra_driver/cdi.py
  old: class_config=parameters(result, "FromClass"),
  new: class_config=(),
  suspects: [DRV-37]

- name: an empty configuration makes the driver exit
  file: dra_driver/services.py
  old: "        if not devices:\n"
  new: |2
            if devices and {} in devices[0].claim_config:
                __import__("os")._exit(2)
            if not devices:
  suspects: [DRV-39]

- name: a claim with two pods is refused
  file: dra_driver/services.py
  old: "if not devices:"
  new: "if not devices or len(claim.status.reserved_for) > 1:"
  suspects: [DRV-41]

- name: admin access takes the device
  file: dra_driver/cdi.py
  old: return not (self.admin_access or self.share_id)
  new: return not self.share_id
  suspects: [DRV-43]

- name: admin access is read once for the claim
  file: dra_driver/cdi.py
  old: admin_access=bool(result.admin_access),
  new: admin_access=any(each.admin_access for each in allocation.results),
  suspects: [DRV-44]

- name: every claim gets one CDI name, which stays
  file: dra_driver/services.py
  old: self._specs.write(wanted.uid, devices)
  new: self._specs.write("0", [msgspec.structs.replace(each, share_id="0") for each in devices])
  suspects: [DRV-47]

- name: health is reported for the first device only
  file: dra_driver/health.py
  old: for each in self._health.items()]
  new: for each in self._health.items()][:1]
  suspects: [DRV-51]

- name: the service's socket is left behind
  file: dra_driver/listener.py
  old: "        self._server.stop(grace=None).wait()\n"
  new: |2
            self._server.stop(grace=None).wait()
            if self._path.parent.name == "plugins":
                self._path.touch()
  suspects: [DRV-52]

- name: the new version does not unprepare for the old
  file: dra_driver/cdi.py
  old: "        self._path(claim_uid).unlink(missing_ok=True)\n"
  new: |2
            if "--device-status" not in __import__("sys").argv:
                self._path(claim_uid).unlink(missing_ok=True)
  suspects: [DRV-54]

- name: the NRI plugin refuses a container without a claim
  file: tests.mutants.nri_driver/plugin.py
  old: "            held[container.id] = own_cpus(container)\n"
  new: |2
                if not own_cpus(container):
                    raise CallError("no claim")
  suspects: [DRV-55]

- name: the NRI plugin knows only the claims that this process has prepared
  file: tests.mutants.nri_driver/plugin.py
  old: "def own_cpus(container):\n"
  new: |
    EARLIER = str(__import__("os").listdir("/var/run/cdi"))
    def own_cpus(container):
        if any(each.name.split("_")[1] in EARLIER for each in container.cdi_devices):
            return set()
  suspects: [DRV-56]

- name: Synchronize updates no container
  file: tests.mutants.nri_driver/plugin.py
  old: nri.Updates(update=updates)
  new: nri.Updates()
  suspects: [DRV-57]

- name: Synchronize does not note which CPUs are held
  file: tests.mutants.nri_driver/plugin.py
  old: "held.update({each.id: own_cpus(each) for each in containers})"
  new: pass
  suspects: [DRV-58]

- name: the metadata of a claim from a template lies under the claim's name
  file: dra_driver/metadata.py
  old: f"resourceclaimtemplates/{pod_claim}" if pod_claim else
  new: f"resourceclaimtemplates/{claim['name']}" if pod_claim else
  suspects: [DRV-59]

- name: every device brings the metadata of all requests
  file: dra_driver/services.py
  old: "*metadata_names.pop(device.request, ())"
  new: "*sum(metadata_names.values(), [])"
  suspects: [DRV-60]

- name: unprepare leaves the metadata
  file: dra_driver/services.py
  old: self._metadata.remove(claim.uid)
  new: pass
  suspects: [DRV-61]

- name: the metadata is written only in its alpha version
  file: dra_driver/metadata.py
  old: self._versions = config.metadata_versions
  new: self._versions = config.metadata_versions[1:]
  suspects: [DRV-62]

- name: pcieRoot lacks its prefix
  file: dra_driver/publisher.py
  old: 'slices.create({"metadata": metadata, "spec": spec})'
  new: 'slices.create({"metadata": metadata, "spec": eval(repr(spec).replace("pci0000", "0000"))})'
  suspects: [DRV-63]

- name: an attribute repeats the driver's domain
  file: dra_driver/publisher.py
  old: 'slices.create({"metadata": metadata, "spec": spec})'
  new: 'slices.create({"metadata": metadata, "spec": eval(repr(spec).replace("model", "gpu.example.com/model"))})'
  suspects: [DRV-64]

- name: an update gives each taint a new time
  file: dra_driver/publisher.py
  old: keep_taint_times(spec, earlier)
  new: keep_taint_times(spec, [])
  suspects: [DRV-65]

- name: the driver patches its Node, which its role does not allow
  file: dra_driver/publisher.py
  old: "    def _owner(self) -> Json:\n"
  new: |2
        def _owner(self) -> Json:
            with contextlib.suppress(ApiError):
                self._node.client.resource(NODE).patch(self._node.name, {"metadata": {"labels": {"a": "b"}}})
  suspects: [DRV-66]

- name: the controller never sets a condition to True
  file: tests.mutants.nri_driver/controller.py
  old: '"status": "True"'
  new: '"status": "Unknown"'
  suspects: [DRV-67]

- name: the driver exits on a claim with admin access
  file: dra_driver/services.py
  old: "        if not devices:\n"
  new: |2
            if devices and devices[0].admin_access:
                __import__("os")._exit(2)
            if not devices:
  suspects: [DRV-43]

- name: the driver exits on a subrequest
  file: dra_driver/services.py
  old: "        if not devices:\n"
  new: |2
            if devices and "/" in devices[0].request:
                __import__("os")._exit(2)
            if not devices:
  suspects: [DRV-17]
